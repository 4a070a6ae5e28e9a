//! Users' paths and trajectories. The sample is the manual's.

use std::f64::consts::{FRAC_PI_2, PI};

use serde_json::json;

use crate::files::{file, resolved};
use crate::support::*;

const SURVEY: &str = include_str!("../../../docs/examples/survey.csv");
const PATH: (&str, &str) = ("AuvPath-v0", "path");
const TRAJECTORY: (&str, &str) = ("AuvTrack-v0", "trajectory");

#[test]
fn a_path_reads_the_same_however_it_was_saved() {
    let (id, key) = PATH;
    let expected = resolved(id, key, SURVEY);
    assert_eq!(expected[1], json!([60.0, 0.0, 14.5]));
    assert_eq!(environment(id, json!({key: expected})).unwrap().config[key], expected);
    for variant in [
        SURVEY.replace(',', ";").replace('.', ","),
        format!(
            "Survey of 4 May\n\n{}",
            SURVEY.replace("x,y,depth", "Easting (m),Northing (m),DEPTH").replace('\n', "\r\n")
        ),
        SURVEY.lines().map(|line| format!("name,{line}\n")).collect(),
    ] {
        assert_eq!(resolved(id, key, &variant), expected, "{variant}");
    }
}

#[test]
fn angles_come_in_either_unit_and_either_sense() {
    let (id, key) = TRAJECTORY;
    let expected = json!([[0.0, 1.0, 2.0, 3.0, null, null, FRAC_PI_2], [5.0, 1.0, 2.0, 4.0, null, null, PI]]);
    for text in [
        format!("t,x,y,depth,heading\n0,1,2,3,{FRAC_PI_2}\n5,1,2,4,{PI}\n"),
        "Time (s),x,y,depth,Heading (deg)\n0,1,2,3,90\n5,1,2,4,180\n".into(),
        "t,x,y,depth,compass_deg\n0,1,2,3,0\n5,1,2,4,-90\n".into(),
    ] {
        assert_eq!(resolved(id, key, &text), expected, "{text}");
    }
    assert_eq!(environment(id, json!({key: expected})).unwrap().config[key], expected);
}

#[test]
fn a_wrong_or_ambiguous_file_is_refused_with_its_cause() {
    for ((id, key), text, expected) in [
        (PATH, "x,y,z\n0,0,5\n50,0,5\n", "z could point up or down"),
        (PATH, "lat,lon,depth\n63.4,10.4,5\n", "no header line that names the columns x and y"),
        (PATH, "x,y,depth\n10.401,63.44,5\n10.405,63.442,9\n", "looks like degrees"),
        (PATH, "x,y,depth\n0,0,5\n50,0,-5\n", "line 3: the depth is -5"),
        (PATH, "x,y,depth\n0,0,5\n\n50,,5\n", "line 4: y has no value"),
        (PATH, "x,y,depth (ft)\n0,0,5\n50,0,5\n", "must be in m"),
        (PATH, "x,y,depth\n0,0,5\n", "at least two rows"),
        (PATH, "x,y,depth\n0,0,5\n0,0,5\n", "all coincide"),
        (TRAJECTORY, "t,x,y,depth\n0,0,0,5\n2,1,0,5\n2,2,0,5\n", "line 4: the time 2 is not after"),
        (TRAJECTORY, "t (ms),x,y,depth\n0,0,0,5\n200,1,0,5\n", "must be in s"),
        (TRAJECTORY, "t,x,y,depth,heading\n0,0,0,5,0\n2,1,0,5,90\n", "line 3: heading is 90, which looks like degrees"),
        (TRAJECTORY, "t,x,y,depth,pitch\n0,0,0,5,0\n2,1,0,5,5\n", "line 3: the pitch is past the vertical"),
        (TRAJECTORY, "t,x,y,depth,yaw\n0,0,0,5,0\n2,1,0,5,1\n", "yaw could turn either way"),
    ] {
        let message = refusal(id, file(key, text));
        assert!(message.contains(expected), "{text}: {message}");
    }
    assert!(refusal(PATH.0, json!({"path": "survy"})).contains(r#"the nearest is "survey""#));
    assert!(refusal(PATH.0, json!({"path": [[0, 0, 5], [1, 1]]})).contains("path[1]"));
}
