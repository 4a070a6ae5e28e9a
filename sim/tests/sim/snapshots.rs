//! A snapshot's numbers are restored by their names.

use auv_sim::{Autoreset, Pool, PoolState, Section};
use serde_json::json;

use crate::support::*;

fn flown() -> Pool {
    let vehicle = json!({"base": "bluerov2-heavy", "delay": 0.25});
    let config = json!({"vehicles": [vehicle, "bluerov2-heavy"], "hydrodynamic_spread": 0.3, "wave_height": 1});
    let mut pool = pool("AuvFree-v0", config, 5, Autoreset::NextStep);
    reset(&mut pool, &[1, 2, 3, 4, 5]);
    (0..7).for_each(|tick| _ = step(&mut pool, &[0.1 * f64::from(tick); 40]));
    pool
}

#[test]
fn sections_restore_in_any_order() {
    let mut original = flown();
    let mut state = original.snapshot().unwrap();
    let size = state.values.len() / 5;
    let moved: usize = state.layout[..20].iter().map(|section| section.size).sum();
    state.layout.rotate_left(20);
    state.values.chunks_mut(size).for_each(|values| values.rotate_left(moved));

    let mut restored = flown();
    reset(&mut restored, &[9; 5]);
    restored.restore(&state).unwrap();
    for _ in 0..5 {
        assert_eq!(step(&mut restored, &[-0.5; 40]), step(&mut original, &[-0.5; 40]));
    }
}

#[test]
fn a_layout_of_the_right_length_but_other_names_is_refused() {
    let mut pool = flown();
    let state = pool.snapshot().unwrap();
    let mut renamed = state.clone();
    renamed.layout[0].name = "vehicle.south".into();
    assert!(pool.restore(&renamed).unwrap_err().to_string().contains("vehicle.north"));

    let size = state.values.len() / 5;
    let longer = PoolState {
        layout: [&state.layout[..], &[Section { name: "battery".into(), size: 1 }]].concat(),
        values: state.values.chunks(size).flat_map(|values| [values, &[0.0]].concat()).collect(),
        ..state.clone()
    };
    assert!(pool.restore(&longer).unwrap_err().to_string().contains("does not have"));
    assert_eq!(pool.snapshot().unwrap(), state);
}
