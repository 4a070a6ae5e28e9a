//! Users' maps and seabeds. The samples are those of the manual.

use serde_json::json;

use crate::files::{file, resolved};
use crate::support::*;

const HARBOUR: &str = include_str!("../../../docs/examples/harbour.csv");
const RIDGE: &str = include_str!("../../../docs/examples/ridge.csv");
const SEA: &str = "AuvSonarSea-v0";
const TERRAIN: &str = "AuvTerrain-v0";

#[test]
fn sheets_read_the_same_however_they_were_saved() {
    for (id, key, clean) in [("AuvSonarSea-v0", "obstacles", HARBOUR), ("AuvTerrain-v0", "seabed", RIDGE)] {
        let (expected, (header, body)) = (resolved(id, key, clean), clean.split_once('\n').unwrap());
        assert_eq!(environment(id, json!({key: expected})).unwrap().config[key], expected);
        for variant in [
            clean.replace(',', ";").replace('.', ","),
            clean.replace(',', "\t"),
            clean.replace(',', " , "),
            format!("\u{feff}{}", clean.to_uppercase().replace('\n', "\r\n")),
            clean.replace('\n', "\r"),
            format!("Survey of 4 May, \"north\nx marks the spot\n\n{}", clean.replace('\n', "\n\n,,\n")),
            format!(
                "note,{}\n{}",
                header.replace("x,y", "X (m),Y [m]").replace("depth", "Depth_m"),
                body.lines().map(|line| format!("\"a, b\",{line}\n")).collect::<String>()
            ),
            clean.replace("1250.5", "\"1,250.5\""),
        ] {
            assert_eq!(resolved(id, key, &variant), expected, "{variant}");
        }
    }
    assert_eq!(resolved("AuvSonarSea-v0", "obstacles", HARBOUR)[3]["polygon"][1], json!([62.5, 52.0]));
    assert_eq!(
        resolved("AuvTerrain-v0", "seabed", "depth (m)  distance [m]\n20   9.5\n30   0\n"),
        json!([[0.0, 30.0], [9.5, 20.0]])
    );
}

#[test]
fn a_wrong_or_ambiguous_sheet_is_refused_with_its_line() {
    for (id, key, text, expected) in [
        ("AuvTerrain-v0", "seabed", "0,30\n5,31\n", "no header line that names the columns distance and depth"),
        ("AuvTerrain-v0", "seabed", "title\ndistance,depth (ft)\n0,30\n", "line 2: \"depth (ft)\" must be in m"),
        ("AuvTerrain-v0", "seabed", "distance,depth\n0,30\n\n\n5,deep\n", "line 5: depth is \"deep\""),
        ("AuvTerrain-v0", "seabed", "distance,depth\n0,30\n5,30,5\n", "line 3: has 3 cells"),
        ("AuvTerrain-v0", "seabed", "distance;depth\n0;30,5\n1.250;31\n", "line 3: distance is \"1.250\", which could"),
        ("AuvTerrain-v0", "seabed", "distance,depth\n0,-30\n5,-31\n", "line 2: the depth is -30"),
        ("AuvTerrain-v0", "seabed", "distance,depth\n0,30\n9,30\n5,31\n", "line 4: the distance 5 follows 9"),
        ("AuvSonarSea-v0", "obstacles", "x,y,radius\n30,30,\n", "line 2: needs a \"radius\""),
        ("AuvSonarSea-v0", "obstacles", "x,y,radius,to_x\n30,30,2,50\n", "line 2: a moving obstacle needs"),
        ("AuvSonarSea-v0", "obstacles", "x,y,radius\n# rocks\n#N/A,30,2\n", "line 3: x is \"#N/A\""),
        ("AuvSonarSea-v0", "obstacles", "x,y,radius\n", "has no rows"),
        ("AuvSonar-v0", "obstacles", "x,y,radius,note\n50,50,5,\"big\n60,20,4,b\n", "line 2: has a cell that runs on"),
        ("AuvSonar-v0", "obstacles", HARBOUR, "line 4: moves"),
        ("AuvNavigate3d-v0", "obstacles", HARBOUR, "line 2: needs a \"depth\""),
    ] {
        let message = refusal(id, file(key, text));
        assert!(message.contains(expected), "{message}");
    }
}

/// Corners under a name that was not UTF-8.
fn garbled(corners: &[&str]) -> String {
    corners.iter().fold("x,y,polygon\n".into(), |text: String, corner| text + corner + ",M\u{fffd}le\n")
}

/// Two squares, one after the other.
fn quays(first: &str, second: &str) -> String {
    let square = |x: i32, y: i32, name: &str| {
        [(0, 0), (10, 0), (10, 10), (0, 10)]
            .map(|(east, north)| format!("{},{},{name}\n", x + east, y + north))
            .concat()
    };
    format!("x,y,polygon\n{}{}", square(10, 60, first), square(70, 20, second))
}

#[test]
fn a_sheet_that_cannot_be_what_was_meant_is_refused() {
    for (id, text, expected) in [
        (
            TERRAIN,
            "Distance  Water depth  Temp\n0  30  8.1\n40  22  8.2\n",
            "line 2: has 3 cells, but the header has 4",
        ),
        (TERRAIN, "distance depth feet\n0 30\n40 22\n", "line 2: has 2 cells"),
        (TERRAIN, "distance,depth feet\n0,30\n40,22\n", "must be in m, not feet"),
        (TERRAIN, "distance,depth\nm,ft\n0,30\n40,22\n", "must be in m, not ft"),
        (TERRAIN, "distance,temp,depth\n0,8.1,30\n40,8.2\n", "line 3: depth has no value"),
        (TERRAIN, "distance,depth\n0,30\n1.2,35\n3.5,28\n", "under 5 hull lengths"),
        (TERRAIN, "distance\tdepth\n1.000\t30\n1.250\t22\n", "under 5 hull lengths"),
        (TERRAIN, "distance,depth\n1.000,30\n1.250,22\n", "under 5 hull lengths"),
        (TERRAIN, "x,y,depth\n0,0,30\n10,100,20\n", "line 3: y changes too"),
        (SEA, "Buoy name  x  y  radius  height\nA  50  55  5  2\n", "line 2: has 5 cells, but the header has 6"),
        (SEA, "id,x,y,radius\n50,55,5\n", "line 2: needs a \"radius\""),
        (SEA, "x,y,radius\n4.51,52.31,3\n4.65,52.35,3\n4.55,52.38,5\n", "looks like degrees"),
        (SEA, &garbled(&["25,60", "20,55", "25,50", "70,50", "75,55", "70,60"]), "Save the file as UTF-8"),
        (SEA, &quays("Kai \u{fffd}", "Kai \u{fffd}"), "Save the file as UTF-8"),
        (SEA, &quays("A", "a"), "differs only in letter case"),
        (SEA, &quays("???", "???"), "crosses itself"),
        (SEA, "x,y,polygon\n20,20,p\n30,20,p\n20,30,p\n30,30,p\n", "sides that begin at lines 3 and 5"),
        (SEA, "easting,northing,radius\n447050,104050,20\n", "no obstacle is in the \"arena\""),
        ("AuvSonar-v0", "x,y,radius\n-122.4,37.8,5\n", "no obstacle is in the \"arena\""),
        ("AuvSonar-v0", "x,y,radius\n10.401,63.44,5\n10.402,63.441,5\n", "looks like degrees"),
        ("AuvNavigate3d-v0", "x,y,depth,radius\n50,50,300,5\n", "\"floor_depth\" of 30"),
    ] {
        let message = refusal(id, file(if id == TERRAIN { "seabed" } else { "obstacles" }, text));
        assert!(message.contains(expected), "{text}: {message}");
    }
}

#[test]
fn what_only_looks_like_those_is_read() {
    for text in [
        "Distance / m,Depth / m\n0,30\n40,22\n",
        "distance;depth\n[m];[m]\n0;30\n40;22\n",
        "x,y,depth\n0,7,30\n40,7,22\n",
        "distance,depth,note\n0,30,start\n40,22\n",
        "x,y,distance,depth\n3,1,0,30\n5,7,40,22\n",
        "distance (m),depth (m)\nmetres,metres\n0,30\n40,22\n",
        "distance,depth\nmetre,metre\n0,30\n40,22\n",
        "distance_meter,depth_meter\n0,30\n40,22\n",
        "distance,depth,depth_fathoms\n0,30,16\n40,22,12\n",
        "distance\tdepth\n0\t30.000\n40\t22.000\n",
        "distance,y,depth\n0,0,30\n40,7,22\n",
        "Kai \u{fffd}, 4. M\u{fffd}rz\ndistance,depth\n0,30\n40,22\n",
    ] {
        assert_eq!(resolved(TERRAIN, "seabed", text), json!([[0.0, 30.0], [40.0, 22.0]]), "{text}");
    }
    for text in ["x y radius\n20.125 20.500 3.000\n", "x,y,r,radius,note\n20.125,20.5,28,3\n"] {
        assert_eq!(resolved(SEA, "obstacles", text), json!([[20.125, 20.5, 3.0]]), "{text}");
    }
    let mole = garbled(&["20,50", "70,50", "75,55", "70,60", "20,60", "15,55"]);
    assert_eq!(resolved(SEA, "obstacles", &mole)[0]["polygon"].as_array().unwrap().len(), 6);
    let harbour = resolved(SEA, "obstacles", HARBOUR);
    for text in
        [HARBOUR.replace(",,,,\n", "\n"), HARBOUR.replacen("pier", "Pier", 1), HARBOUR.replace("pier", "\u{fffd}")]
    {
        assert_eq!(resolved(SEA, "obstacles", &text), harbour, "{text}");
    }
    assert_eq!(resolved(SEA, "obstacles", &quays("Kai Ä", "Kai Ö")).as_array().unwrap().len(), 2);
    assert_eq!(resolved(SEA, "obstacles", "x,y,radius\n900,50,5\n122,50,5\n").as_array().unwrap().len(), 2);
}
