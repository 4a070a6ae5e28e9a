//! How the tasks that any vehicle can fly draw it, unless the user says.

use serde_json::json;

use crate::config::Keys;

/// Call it before the vehicle is read.
pub fn adapt_to_vehicle(keys: &mut Keys) {
    keys.adapt_preset(json!({
        "hydrodynamic_spread": 0.3, "buoyancy_share": [-0.005, 0.012], "thrust_scale": [0.8, 1.25],
        "stability_scale": [0.7, 1.4], "trim_deg": [-2, 2],
    }));
    // A fit to a real BlueROV2's logs is far from the published numbers, and these ranges hold both. Around any other
    // vehicle, such as that fit itself, they would be far too wide.
    if keys.value("vehicle").is_some_and(|vehicle| vehicle == "bluerov2-heavy") {
        keys.adapt_preset(json!({
            "hydrodynamic_spread": 0, "buoyancy_share": [-0.012, 0.005], "thrust_scale": [0.8, 1.1],
            "stability_scale": [0.8, 6], "trim_deg": [-5, 5], "added_mass_scale": [0.8, 6], "drag_scale": [0.35, 1.5],
            "linear_drag_speed": [0, 0.3], "thruster_shift_z": [-0.085, 0.01], "actuator_lag": [0.02, 0.12],
        }));
    }
}
