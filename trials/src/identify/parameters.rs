//! Which of a vehicle's numbers are fitted, and what is believed of each beforehand.

use anyhow::{Result, ensure};
use auv_client::v1::Role;

use crate::vehicle::{Table, Vehicle};

const FORCES: [char; 6] = ['X', 'Y', 'Z', 'K', 'M', 'N'];
const VELOCITIES: [char; 6] = ['u', 'v', 'w', 'p', 'q', 'r'];
/// Before any log is seen, each coordinate is taken to be normal about zero, with this standard deviation.
pub const PRIOR_DEVIATION: f64 = 0.5;
const MAX_DELAY: f64 = 1.0;
/// As a vehicle file takes it when it gives no weight.
const GRAVITY: f64 = 9.81;

/// How a number follows from its coordinate, which is zero at the base's value and has no unit.
#[derive(Clone, Copy)]
enum Scale {
    /// It grows by a factor, and so keeps its sign: an added mass, a drag or a lag.
    Logarithmic,
    Linear {
        unit: f64,
        low: f64,
        high: f64,
    },
}

impl Scale {
    fn unbounded(unit: f64) -> Self {
        Self::Linear { unit, low: f64::NEG_INFINITY, high: f64::INFINITY }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Inclusion {
    Always,
    /// A term that the base lacks, but that most vehicles have. It stays only if the logs call for it.
    Likely,
    /// A term that the base lacks. It is added only if the logs call for it.
    Unlikely,
}

pub struct Parameter {
    pub name: String,
    pub base: f64,
    /// The value at which it has no effect, from which its size is measured: zero, or for the buoyancy the weight.
    pub neutral: f64,
    pub inclusion: Inclusion,
    /// For a drag that couples two axes, the names of those axes' own, without which it cannot be passive.
    pub needs: Vec<String>,
    scale: Scale,
    /// The entries of the table that move with it.
    keys: Vec<String>,
}

impl Parameter {
    pub fn value(&self, coordinate: f64) -> f64 {
        match self.scale {
            Scale::Logarithmic => self.base * coordinate.exp(),
            Scale::Linear { unit, low, high } => (self.base + unit * coordinate).clamp(low, high),
        }
    }

    /// The lowest and the highest coordinate.
    pub fn bounds(&self) -> [f64; 2] {
        match self.scale {
            Scale::Logarithmic => [f64::NEG_INFINITY, f64::INFINITY],
            Scale::Linear { unit, low, high } => [low, high].map(|value| (value - self.base) / unit),
        }
    }

    pub fn apply(&self, coordinate: f64, base: &Table, table: &mut Table) -> bool {
        let value = self.value(coordinate);
        self.keys.iter().all(|key| match self.scale {
            Scale::Logarithmic => table.set(key, base.number(key) * coordinate.exp()),
            Scale::Linear { .. } if base.number(key) == self.base => table.set(key, value),
            Scale::Linear { .. } => table.set(key, base.number(key) + value - self.base),
        })
    }
}

/// The base, with each parameter at its coordinate.
pub fn table_at(base: &Table, parameters: &[Parameter], coordinates: &[f64]) -> Table {
    let mut table = base.clone();
    for (parameter, &coordinate) in parameters.iter().zip(coordinates).filter(|(_, coordinate)| **coordinate != 0.0) {
        parameter.apply(coordinate, base, &mut table);
    }
    table
}

/// The thrust and the rigid body are left as they are: logs of motion cannot tell a strong, heavy vehicle from a weak,
/// light one, nor the body's inertia from the water's.
pub fn choose(vehicle: &Vehicle, also: &[String], held: &[String]) -> Result<Vec<Parameter>> {
    let mut list = List { table: &vehicle.table, parameters: Vec::new() };
    list.add_hull();
    list.add_statics();
    list.add_actuators(vehicle);
    for name in also {
        list.insist_on(name)?;
    }
    let mut parameters = list.parameters;
    for name in held {
        let names: Vec<_> = parameters.iter().map(|parameter| parameter.name.as_str()).collect();
        ensure!(names.contains(&name.as_str()), "--hold names {name:?}, which is none of {}", names.join(", "));
    }
    parameters.retain(|parameter| !held.contains(&parameter.name));
    Ok(parameters)
}

pub fn derivative_key(name: &str) -> String {
    format!("/derivatives/{name}")
}

pub fn linear_drag(force: usize, velocity: usize) -> String {
    format!("{}{}", FORCES[force], VELOCITIES[velocity])
}

/// The name of a force's term in x |x|. A doubled letter means that only within a plane: `Muu` is of the square of u.
pub fn quadratic_drag(force: usize, velocity: usize) -> String {
    let planes = ["along", "lateral", "vertical", "lateral", "vertical", "lateral"];
    let letter = VELOCITIES[velocity];
    match planes[force] == planes[velocity] {
        true => format!("{}{letter}{letter}", FORCES[force]),
        false => format!("{}{letter}|{letter}|", FORCES[force]),
    }
}

struct List<'a> {
    table: &'a Table,
    parameters: Vec<Parameter>,
}

impl List<'_> {
    fn add(&mut self, name: &str, keys: Vec<String>, scale: Scale, inclusion: Inclusion) -> &mut Parameter {
        let base = self.table.number(&keys[0]);
        self.parameters.push_mut(Parameter {
            name: name.into(),
            base,
            neutral: 0.0,
            inclusion,
            needs: Vec::new(),
            scale,
            keys,
        })
    }

    fn fits(&self, key: &String) -> bool {
        self.parameters.iter().any(|parameter| parameter.keys.contains(key))
    }

    /// Adds an entry that may take either sign, if the base has it.
    fn add_if_given(&mut self, name: &str, keys: Vec<String>) {
        let size = self.table.number(&keys[0]).abs();
        if size > 0.0 && !self.fits(&keys[0]) {
            self.add(name, keys, Scale::unbounded(size), Inclusion::Always);
        }
    }

    /// The mass or the moment of inertia that an axis has in water.
    fn inertia(&self, axis: usize) -> f64 {
        let rigid = self.table.number(&format!("/body/{}", ["mass", "mass", "mass", "Ixx", "Iyy", "Izz"][axis]));
        rigid - self.table.number(&derivative_key(&format!("{}{}dot", FORCES[axis], VELOCITIES[axis])))
    }

    fn add_hull(&mut self) {
        let pairs = || (0..6).flat_map(|force| (0..6).map(move |velocity| (force, velocity)));
        for (force, velocity) in pairs() {
            let linear = linear_drag(force, velocity);
            let quadratic = quadratic_drag(force, velocity);
            let added_mass = format!("{linear}dot");
            // A term of this size would change the motion within a second, at 0.5 m/s or 1 rad/s.
            let unit = (self.inertia(force) * self.inertia(velocity)).sqrt();
            let quadratic_unit = if velocity < 3 { 2.0 * unit } else { unit };
            if force == velocity {
                self.add_resistance(&added_mass, unit);
                self.add_resistance(&linear, unit);
                self.add_resistance(&quadratic, quadratic_unit);
                continue;
            }
            let mirrored = format!("{}{}dot", FORCES[velocity], VELOCITIES[force]);
            let twins = [&added_mass, &mirrored].map(|name| derivative_key(name));
            let given: Vec<_> = twins.into_iter().filter(|key| self.table.number(key) != 0.0).collect();
            if !given.is_empty() {
                self.add_if_given(&added_mass, given);
            }
            // A hull with mirrored sides couples surge, heave and pitch only with each other, and so the other three.
            if force % 2 == velocity % 2 {
                self.add_coupling(&linear, unit, [force, velocity].map(|axis| linear_drag(axis, axis)));
                // A drag along the hull would not turn round with heave or pitch.
                if force != 0 {
                    self.add_coupling(
                        &quadratic,
                        quadratic_unit,
                        [force, velocity].map(|axis| quadratic_drag(axis, axis)),
                    );
                }
            }
        }
        for name in self.table.names_in("derivatives") {
            // The hull's lift and the fins' forces have signs that no log can change.
            let keeps_sign = ["Yuv", "Zuw", "Kup"].contains(&name.as_str()) || name.contains("uud");
            if keeps_sign && self.table.number(&derivative_key(name)) != 0.0 {
                self.add(name, vec![derivative_key(name)], Scale::Logarithmic, Inclusion::Always);
            }
            self.add_if_given(name, vec![derivative_key(name)]);
        }
    }

    /// An axis' own added mass or drag, which is never positive.
    fn add_resistance(&mut self, name: &str, unit: f64) {
        let key = derivative_key(name);
        let base = self.table.number(&key);
        if base < 0.0 {
            self.add(name, vec![key], Scale::Logarithmic, Inclusion::Always);
        } else if base == 0.0 {
            self.add(name, vec![key], Scale::Linear { unit, low: f64::NEG_INFINITY, high: 0.0 }, Inclusion::Likely);
        }
    }

    fn add_coupling(&mut self, name: &str, unit: f64, needs: [String; 2]) {
        if self.table.number(&derivative_key(name)) == 0.0 {
            self.add(name, vec![derivative_key(name)], Scale::unbounded(unit), Inclusion::Unlikely).needs =
                needs.into();
        }
    }

    fn add_statics(&mut self) {
        let body = |name: &str| self.table.number(&format!("/body/{name}"));
        let weight = if body("weight") > 0.0 { body("weight") } else { GRAVITY * body("mass") };
        let buoyancy_unit = 0.02 * weight;
        let centre_unit = 0.03 * body("length");
        // Only the distance between the two centres rights the hull, so one of them is fitted on each axis.
        let centres = ["x", "y", "z"].map(|axis| {
            let name = if body(&format!("{axis}g")) == 0.0 { format!("{axis}b") } else { format!("{axis}g") };
            let base = body(&name);
            (name, base)
        });
        self.add("buoyancy", vec!["/body/buoyancy".into()], Scale::unbounded(buoyancy_unit), Inclusion::Always)
            .neutral = weight;
        for (name, base) in centres {
            let inclusion = if base == 0.0 { Inclusion::Likely } else { Inclusion::Always };
            self.add(&name, vec![format!("/body/{name}")], Scale::unbounded(centre_unit.max(base.abs())), inclusion);
        }
    }

    fn add_actuators(&mut self, vehicle: &Vehicle) {
        let longest = MAX_DELAY.max(self.table.number("/delay"));
        self.add(
            "delay",
            vec!["/delay".into()],
            Scale::Linear { unit: 0.2, low: 0.0, high: longest },
            Inclusion::Always,
        );
        for (role, name) in
            [(Role::Fin, "fin_lag"), (Role::Propeller, "propeller_lag"), (Role::Thruster, "thruster_lag")]
        {
            let of_role = vehicle.actuators.iter().filter(|actuator| actuator.role == role);
            let keys: Vec<_> = of_role
                .map(|it| it.lag_key.clone())
                .filter(|key| self.table.number(key) > 0.0 && !self.fits(key))
                .collect();
            if !keys.is_empty() {
                self.add(name, keys, Scale::Logarithmic, Inclusion::Always);
            }
        }
        self.add_if_given("propeller_torque", vec!["/actuators/propeller_torque".into()]);
        for (section, entry) in [("propellers", "torque"), ("fins", "lift_slope")] {
            for name in self.table.names_in(section) {
                self.add_if_given(&format!("{section}.{name}.{entry}"), vec![format!("/{section}/{name}/{entry}")]);
            }
        }
        // Drawings place thrusters well against each other, but badly against the centre of gravity.
        let unit = 0.2 * self.table.number("/body/length");
        for (index, axis) in ["x", "y", "z"].into_iter().enumerate() {
            let keys: Vec<_> =
                self.table.names_in("thrusters").map(|name| format!("/thrusters/{name}/position/{index}")).collect();
            if !keys.is_empty() {
                self.add(&format!("thruster_shift_{axis}"), keys, Scale::unbounded(unit), Inclusion::Likely).base = 0.0;
            }
        }
    }

    /// Takes a parameter's name, a derivative's, or any entry's as in `body.zg`.
    fn insist_on(&mut self, name: &str) -> Result<()> {
        let key = if name.contains('.') { format!("/{}", name.replace('.', "/")) } else { derivative_key(name) };
        let is_it = |parameter: &&mut Parameter| parameter.name == name || parameter.keys.contains(&key);
        if let Some(parameter) = self.parameters.iter_mut().find(is_it) {
            parameter.inclusion = Inclusion::Always;
            return Ok(());
        }
        ensure!(self.table.clone().set(&key, 0.0), "--fit names {name:?}, for which the vehicle has no place");
        let axis = FORCES.iter().position(|&force| name.starts_with(force));
        let unit = match self.table.number(&key).abs() {
            0.0 => axis.map_or(0.1, |axis| self.inertia(axis)),
            size => size,
        };
        self.add(name, vec![key], Scale::unbounded(unit), Inclusion::Always);
        Ok(())
    }
}
