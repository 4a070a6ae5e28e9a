use anyhow::Result;
use auv_client::Client;
use auv_client::v1::Role;
use auv_control::table::render;

use crate::vehicle::Vehicle;

/// A table of the vehicles with these built-in names.
pub fn list_vehicles<'a>(client: &Client, names: impl IntoIterator<Item = &'a str>) -> Result<String> {
    let mut rows = vec![
        ["name", "vehicle", "mass (kg)", "length (m)", "fins", "propellers", "thrusters"].map(String::from).into(),
    ];
    for name in names {
        let vehicle = Vehicle::load(client, name)?;
        let count = |role| vehicle.actuators.iter().filter(|actuator| actuator.role == role).count().to_string();
        let mut row = vec![name.into(), vehicle.name().into()];
        row.extend(["/body/mass", "/body/length"].map(|key| vehicle.table.number(key).to_string()));
        row.extend([Role::Fin, Role::Propeller, Role::Thruster].map(count));
        rows.push(row);
    }
    Ok(render(&rows))
}
