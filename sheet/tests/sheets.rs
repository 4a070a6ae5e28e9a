use auv_sheet::{Heading, Sheet};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

fn read(text: &str) -> Result<Vec<Vec<Option<f64>>>, String> {
    let sheet = Sheet::new(text, &[&["a"], &["b"]])?;
    let mut rows = Vec::new();
    sheet.read(&[sheet.column(&["a"], &["m"])?, sheet.column(&["b"], &["m"])?], |_, numbers, _| {
        rows.push(numbers.to_vec());
        Ok(())
    })?;
    Ok(rows)
}

#[test]
fn a_heading_gives_a_name_and_a_unit() {
    for (text, name, unit) in [
        ("To X (m)", "to_x", "m"),
        ("Distance / m", "distance", "m"),
        ("depth/fathoms", "depth", "fathoms"),
        ("Depth in feet", "depth", "feet"),
        ("depth_in", "depth_in", ""),
        ("Depth, m", "depth", "m"),
        ("speed m/s", "speed", "m/s"),
        ("Speed / m/s", "speed", "m/s"),
        ("r_deg_s", "r", "deg/s"),
        ("Thruster 1 [us]", "thruster_1", "us"),
        ("cmd [-]", "cmd", ""),
        ("s", "s", ""),
    ] {
        let heading = Heading::new(text.into());
        assert_eq!((&*heading.name, &*heading.unit), (name, unit), "{text}");
    }
}

#[test]
fn ordinary_forms_read_alike() {
    for text in [
        "a,b\n1250,2.5\n",
        "\u{feff}A;B\r\n1.250,0;2,5\r\n",
        "a\tb\r1 250\t2,500\r\t\r1250\t2,5",
        "title, \"open\n\n# a b\n1.25e3   2.5",
        "a / m  b (m)\n1'250 2.500 \n1250 2.5",
        "a,b\nm,[m]\n1250,2.500\na,b\nm,[m]\n",
        "a b\n# line s\n1250 2.500\n",
        "a;b\n1250;2,500\n",
        "a,b\n-,-\n1250,2.5\n",
        "b|note|a|\n(m)||m|\n2.5|4.5.2024|1250\n",
    ] {
        let rows = read(text).unwrap_or_else(|error| panic!("{error} in {text}"));
        assert!(!rows.is_empty() && rows.iter().all(|row| *row == [Some(1250.0), Some(2.5)]), "{text}: {rows:?}");
    }
    for text in ["a,b,size\n1,1,m\n", "a,b,note\n1,1,-\n", "note,a,b\n-,1,1\n"] {
        assert_eq!(read(text).unwrap(), [[Some(1.0); 2]], "{text}");
    }
    assert_eq!(read("a,b\n,NaN\n−1,NA\n").unwrap(), [[None, None], [Some(-1.0), None]]);
}

#[test]
fn what_could_be_misread_is_refused_with_its_line() {
    for (text, expected) in [
        ("1,2\n", "no header line that names the columns a and b"),
        ("a,b,A\n", "line 1: \"a\" and \"A\" are both a"),
        ("a,b\nm,ft\n1,2\n", "line 1: \"b\" must be in m, not ft"),
        ("# a b\n# m ft\n1 2\n", "must be in m, not ft"),
        ("a,b (ft)\nm,m\n1,2\n", "must be in m, not ft m"),
        ("a,b\nn/a,n/a\n1,2\n", "line 2: a is \"n/a\""),
        ("a b feet\n1 2\n", "line 2: has 2 cells, but the header has 3"),
        ("name a b\nred buoy 1 2\n", "line 2: has 4 cells"),
        ("a,b,c\n\n1,2\n", "line 3: has 2 cells"),
        ("a,b\n1,2,5\n", "line 2: has 3 cells"),
        ("a\tb\n0\t1,5\n1.250\t2\n", "line 3: a is \"1.250\", which could"),
        ("a\tb\n1,250\t2\n", "line 2: a is \"1,250\", which could"),
        ("a;b\n1.250;2,5\n", "line 2: a is \"1.250\", which could"),
        ("a,b\n\"1,250\",2\n", "which could"),
        ("a;b;day\n1.250;2;4.5\n", "which could"),
        ("# a,b\n# nmi,fathoms\n1,2\n", "must be in m, not nmi"),
        ("a;b\n12 5;2\n", "is not a finite number"),
        ("a;b\n1.2.3;2\n", "is not a finite number"),
        ("a,b\ninf,2\n", "is not a finite number"),
    ] {
        let message = read(text).unwrap_err();
        assert!(message.contains(expected), "{text}: {message}");
    }
}

proptest! {
    #![proptest_config(Config { cases: 2000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn a_number_in_any_convention_is_read_rightly_or_refused(
        thousandths in prop::collection::vec(0..3_000_000u32, 2),
        decimals in 0..=3usize,
        (point, grouping) in prop::sample::select(vec![(".", ""), (",", ""), (".", ","), (",", "."), (",", "\u{a0}"), (".", "'")]),
        separator in prop::sample::select(vec![";", "\t", "|", " "]),
    ) {
        // Whole numbers grouped by the usual decimal mark look just like decimals.
        prop_assume!(decimals > 0 || grouping != if separator == ";" { "," } else { "." });
        let plain: Vec<_> = thousandths.iter().map(|&number| format!("{:.decimals$}", f64::from(number) / 1000.0)).collect();
        let cells: Vec<_> = plain.iter().map(|text| {
            let mut cell = text.replace('.', point);
            if text.split('.').next().unwrap().len() > 3 {
                cell.insert_str(1, grouping);
            }
            cell
        }).collect();
        match read(&format!("a{separator}b\n{}", cells.join(separator))) {
            Ok(rows) => prop_assert_eq!(&rows[0], &plain.iter().map(|text| text.parse().ok()).collect::<Vec<_>>()),
            Err(message) => prop_assert!([0, 3].contains(&decimals) && message.contains("decimals or thousands"), "{message}"),
        }
    }
}
