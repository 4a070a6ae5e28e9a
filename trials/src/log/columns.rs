//! Which of a log's columns holds what, and in which unit.

use std::f64::consts::PI;
use std::str::FromStr;

use auv_sheet::{Heading, Sheet};

use crate::state::{AXES, STATE_SIZE};

const DEGREE: f64 = PI / 180.0;

/// The names of one quantity, its own first, and its units with their sizes. The first unit is the one assumed.
struct Quantity {
    names: &'static str,
    units: &'static [(&'static str, f64)],
}

const SECONDS: &[(&str, f64)] =
    &[("s sec secs seconds", 1.0), ("ms msec", 1e-3), ("us µs μs usec", 1e-6), ("ns", 1e-9)];
const METRES: &[(&str, f64)] = &[("m meters metres", 1.0), ("cm", 0.01), ("mm", 0.001), ("ft feet", 0.3048)];
const RADIANS: &[(&str, f64)] = &[("rad radians", 1.0), ("deg ° degrees", DEGREE)];
const SPEEDS: &[(&str, f64)] = &[("m/s mps", 1.0), ("cm/s", 0.01), ("mm/s", 0.001), ("kn kt knots", 1852.0 / 3600.0)];
const RATES: &[(&str, f64)] = &[("rad/s", 1.0), ("deg/s °/s dps", DEGREE)];
const PULSES: &str = "us µs μs usec pwm";

const TIME: Quantity = Quantity { names: "t time timestamp time_stamp seconds elapsed elapsed_time", units: SECONDS };
/// `vx` is left out, because loggers use it for the body's axes and for the world's.
const STATE: [Quantity; STATE_SIZE] = [
    Quantity { names: "x north northing pos_x position_x", units: METRES },
    Quantity { names: "y east easting pos_y position_y", units: METRES },
    Quantity { names: "z depth down pos_z position_z", units: METRES },
    Quantity { names: "roll phi", units: RADIANS },
    Quantity { names: "pitch theta", units: RADIANS },
    Quantity { names: "yaw psi heading hdg", units: RADIANS },
    Quantity { names: "u surge_velocity surge_speed surge_vel", units: SPEEDS },
    Quantity { names: "v sway_velocity sway_speed sway_vel", units: SPEEDS },
    Quantity { names: "w heave_velocity heave_speed heave_vel", units: SPEEDS },
    Quantity { names: "p roll_rate rollspeed gyro_x", units: RATES },
    Quantity { names: "q pitch_rate pitchspeed gyro_y", units: RATES },
    Quantity { names: "r yaw_rate yawspeed gyro_z", units: RATES },
];

/// `NAME=HEADING` from the command line. The name may carry a unit, and the heading may be negated or be a constant.
#[derive(Clone, Debug)]
pub struct Assignment {
    name: String,
    unit: String,
    source: String,
}

impl FromStr for Assignment {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (name, source) = text.split_once('=').ok_or("write NAME=HEADING, as in yaw_deg=Compass")?;
        let Heading { name, unit, .. } = Heading::new(name.trim().into());
        Ok(Self { name, unit, source: source.trim().into() })
    }
}

/// A command that a log may hold for one actuator.
#[derive(Clone)]
pub struct CommandColumn {
    pub name: String,
    /// Whether the axis commands stand in for it, as they do for a thruster.
    pub is_mixed: bool,
    /// A fin's command may be logged as an angle. This is its largest, in radians.
    pub fin_limit: Option<f64>,
    /// The command of a log that has no such column, if it may be left out.
    pub default: Option<f64>,
}

/// What to look for in a log.
pub struct Layout {
    pub actuators: Vec<CommandColumn>,
    /// For each axis, whether the vehicle's mixer takes a command for it.
    pub mixed_axes: [bool; AXES.len()],
    pub assignments: Vec<Assignment>,
    /// Whether angles and rates whose headings give no unit are in degrees.
    pub in_degrees: bool,
}

impl Layout {
    pub(super) fn open(&self, text: &str) -> Result<Sheet, String> {
        let assigned = self.assignment("t").map(|time| Heading::new(time.source.clone()).name);
        let names: Vec<&str> = assigned.as_deref().map_or_else(|| TIME.names.split(' ').collect(), |name| vec![name]);
        Sheet::new(text, &[&names]).map_err(|problem| format!("{problem}. Name the time's with --column t=HEADING"))
    }

    fn assignment(&self, name: &str) -> Option<&Assignment> {
        self.assignments.iter().rfind(|assignment| assignment.name == name.to_lowercase())
    }

    /// Where the quantity with these names is, by the user's word or else by the headings.
    fn locate(&self, sheet: &Sheet, names: &[&str]) -> Result<Option<Found>, String> {
        let Some(Assignment { name, unit, source }) = self.assignment(names[0]) else {
            let place = sheet.column(names, &[]).map_err(|problem| format!("{problem}. Choose one with --column"))?;
            let is_free = |&place: &usize| !self.assignments.iter().any(|it| it.place(sheet) == Some(place));
            return Ok(place.filter(is_free).map(|place| Found::at(sheet, place, 1.0, "")));
        };
        let sign = if source.starts_with('-') { -1.0 } else { 1.0 };
        match (self.assignment(name).and_then(|assignment| assignment.place(sheet)), source.parse::<f64>()) {
            (Some(place), _) => Ok(Some(Found::at(sheet, place, sign, unit))),
            (None, Ok(value)) if value.is_finite() => {
                Ok(Some(Found { source: Source::Constant(value), label: name.clone(), unit: unit.clone() }))
            }
            _ => Err(format!("has no column {source:?}, which --column gives for {name}")),
        }
    }
}

impl Assignment {
    fn place(&self, sheet: &Sheet) -> Option<usize> {
        let wanted = self.source.trim_start_matches('-').to_lowercase();
        let place_by = |text: fn(&Heading) -> String| sheet.headings.iter().position(|heading| text(heading) == wanted);
        place_by(|heading| heading.text.to_lowercase()).or_else(|| place_by(|heading| heading.name.clone()))
    }
}

#[derive(Clone, Copy)]
pub enum Source {
    Column { place: usize, factor: f64 },
    Constant(f64),
}

impl Source {
    pub fn place(self) -> Option<usize> {
        if let Self::Column { place, .. } = self { Some(place) } else { None }
    }

    /// NaN for an empty cell.
    pub fn value(self, cell: Option<f64>) -> f64 {
        match self {
            Self::Column { factor, .. } => cell.map_or(f64::NAN, |number| number * factor),
            Self::Constant(value) => value,
        }
    }
}

pub struct Found {
    source: Source,
    /// What to call it in a message.
    label: String,
    /// Empty if none was stated.
    unit: String,
}

impl Found {
    fn at(sheet: &Sheet, place: usize, factor: f64, unit: &str) -> Self {
        let heading = &sheet.headings[place];
        Self {
            source: Source::Column { place, factor },
            label: format!("\"{:.60}\"", heading.text),
            unit: if unit.is_empty() { heading.unit.clone() } else { unit.into() },
        }
    }

    fn converted(mut self, units: &[(&str, f64)]) -> Result<Self, String> {
        let known = units.iter().find(|(names, _)| self.unit.is_empty() || names.split(' ').any(|it| it == self.unit));
        let Some((_, size)) = known else {
            let usual: Vec<_> = units.iter().filter_map(|(names, _)| names.split(' ').next()).collect();
            return Err(format!("{} is in {:.60}, and must be in one of: {}", self.label, self.unit, usual.join(", ")));
        };
        let (Source::Column { factor: number, .. } | Source::Constant(number)) = &mut self.source;
        *number *= size;
        Ok(self)
    }

    /// Brings this command's values within -1 to 1. Returns a note if they were pulses.
    pub fn normalize(&self, commands: &mut [f64], lines: &[usize]) -> Result<Option<String>, String> {
        let label = &self.label;
        let first = commands.iter().find(|command| !command.is_nan()).ok_or(format!("{label} has no values"))?;
        let pulses = 800.0..=2200.0;
        let is_stated_pulse = PULSES.split(' ').any(|unit| unit == self.unit);
        let are_pulses = is_stated_pulse || self.unit.is_empty() && pulses.contains(&first.abs());
        for (command, line) in commands.iter_mut().zip(lines).filter(|(command, _)| !command.is_nan()) {
            if are_pulses && pulses.contains(&command.abs()) {
                *command = command.signum() * (command.abs() - 1500.0) / 400.0;
            } else if are_pulses {
                return Err(format!(
                    "line {line}: {label} is {command:?}, which is no pulse of 800 to 2200 microseconds"
                ));
            } else if command.abs() > 1.05 {
                return Err(format!(
                    "line {line}: {label} is {command:?} times a full command. Give commands from -1 to 1, or their unit \
                     in the heading: us, % or, for a fin, deg or rad"
                ));
            }
            *command = command.clamp(-1.0, 1.0);
        }
        Ok((are_pulses && !is_stated_pulse).then(|| format!("{label} is read as pulses of 1500 + 400 c microseconds")))
    }
}

pub struct Columns {
    time: Found,
    state: Vec<Option<Found>>,
    pub commands: Vec<Found>,
    pub are_axes: bool,
    /// The actuators that have no column, and are taken to run at their defaults.
    assumed: Vec<String>,
}

impl Columns {
    pub fn find(sheet: &Sheet, layout: &Layout) -> Result<Self, String> {
        let axes = AXES.iter().zip(layout.mixed_axes).map(|(axis, is_mixed)| CommandColumn {
            name: format!("cmd_{axis}"),
            is_mixed: false,
            fin_limit: None,
            default: (!is_mixed).then_some(0.0),
        });
        // As in the simulator's action, fins and propellers keep commands of their own.
        let axes: Vec<_> = axes.chain(layout.actuators.iter().filter(|it| !it.is_mixed).cloned()).collect();
        check_assigned_names(layout, &axes)?;

        let measure = |quantity: &Quantity| -> Result<Option<Found>, String> {
            let found = layout.locate(sheet, &quantity.names.split(' ').collect::<Vec<_>>())?;
            let Some(mut found) = found else { return Ok(None) };
            if layout.in_degrees && found.unit.is_empty() {
                let degrees = quantity.units.iter().find(|&&(_, size)| size == DEGREE);
                found.unit = degrees.and_then(|(names, _)| names.split(' ').next()).unwrap_or("").into();
            }
            found.converted(quantity.units).map(Some)
        };
        let locate_all = |wanted: &[CommandColumn]| -> Result<Vec<_>, String> {
            wanted.iter().map(|command| locate_command(sheet, layout, command)).collect()
        };
        let by_actuator = locate_all(&layout.actuators)?;
        let by_axis = locate_all(&axes)?;
        // The actuators' own commands are nearer to what happened, so they win if all are there.
        let are_axes = layout.mixed_axes.contains(&true)
            && by_axis[..AXES.len()].iter().any(Option::is_some)
            && by_actuator.iter().zip(&layout.actuators).any(|(found, wanted)| wanted.is_mixed && found.is_none());
        let (wanted, found) = if are_axes { (&axes, by_axis) } else { (&layout.actuators, by_actuator) };

        let lacking = || wanted.iter().zip(&found).filter(|(_, found)| found.is_none()).map(|(wanted, _)| wanted);
        let missing: Vec<&str> = lacking().filter(|it| it.default.is_none()).map(|it| it.name.as_str()).collect();
        if let Some(first) = missing.first() {
            let or_axes =
                if !are_axes && layout.mixed_axes.contains(&true) { ", nor cmd_surge to cmd_yaw" } else { "" };
            return Err(format!(
                "has no column for {}{or_axes}. Name one with --column {first}=HEADING or, if it was never used, give \
                 --column {first}=0",
                missing.join(", ")
            ));
        }
        let assumed =
            lacking().filter(|command| command.default == Some(1.0)).map(|command| command.name.clone()).collect();
        let constant = |command: &CommandColumn| Found {
            source: Source::Constant(command.default.unwrap_or(0.0)),
            label: command.name.clone(),
            unit: String::new(),
        };
        Ok(Self {
            time: measure(&TIME)?.ok_or("has no column for the time")?,
            state: STATE.iter().map(measure).collect::<Result<_, _>>()?,
            commands: wanted.iter().zip(found).map(|(wanted, found)| found.unwrap_or(constant(wanted))).collect(),
            are_axes,
            assumed,
        })
    }

    /// The time, the state and then the commands.
    pub fn sources(&self) -> Vec<Source> {
        let state = self.state.iter().map(|found| found.as_ref().map_or(Source::Constant(f64::NAN), |it| it.source));
        [self.time.source].into_iter().chain(state).chain(self.commands.iter().map(|found| found.source)).collect()
    }

    pub fn has(&self, column: usize) -> bool {
        self.state[column].is_some()
    }

    pub fn states_unit(&self, column: usize) -> bool {
        self.state[column].as_ref().is_some_and(|found| !found.unit.is_empty())
    }

    pub fn notes(&self, sheet: &Sheet) -> Vec<String> {
        let used: Vec<_> = self.sources().into_iter().filter_map(Source::place).collect();
        let headings = sheet.headings.iter().enumerate();
        let unused = headings.filter(|(place, heading)| !used.contains(place) && !heading.text.is_empty());
        let unused: Vec<_> = unused.map(|(_, heading)| heading.text.as_str()).collect();
        let mut notes = Vec::new();
        if !unused.is_empty() {
            notes.push(format!("these columns are not used: {:.300}", unused.join(", ")));
        }
        notes.extend(self.assumed.iter().map(|name| format!("{name} has no column, so it gives its full thrust")));
        notes
    }
}

fn check_assigned_names(layout: &Layout, axes: &[CommandColumn]) -> Result<(), String> {
    let measured = [&TIME].into_iter().chain(&STATE).filter_map(|quantity| quantity.names.split(' ').next());
    let names: Vec<&str> =
        measured.chain(layout.actuators.iter().chain(&axes[..AXES.len()]).map(|it| it.name.as_str())).collect();
    match layout.assignments.iter().find(|it| !names.iter().any(|name| name.to_lowercase() == it.name)) {
        Some(unknown) => Err(format!("--column names {:?}, which is none of {}", unknown.name, names.join(", "))),
        None => Ok(()),
    }
}

fn locate_command(sheet: &Sheet, layout: &Layout, command: &CommandColumn) -> Result<Option<Found>, String> {
    let own = command.name.to_lowercase();
    let stem = own.strip_prefix("cmd_").unwrap_or(&own);
    let mut names = vec![own.clone(), own.replace('_', "")];
    names
        .extend(["cmd", "command", "pwm"].iter().flat_map(|word| [format!("{word}_{stem}"), format!("{stem}_{word}")]));
    names.extend(match stem {
        "stern_plane" => Some("elevator".into()),
        "thrust" => Some("propeller".into()),
        _ => None,
    });
    // Another actuator may have one of those names for its own.
    names.retain(|name| *name == own || layout.actuators.iter().all(|other| other.name.to_lowercase() != *name));

    let mut units = vec![("1", 1.0), (PULSES, 1.0), ("% percent", 0.01)];
    units.extend(
        command.fin_limit.iter().flat_map(|limit| RADIANS.iter().map(move |&(name, size)| (name, size / limit))),
    );
    let found = layout.locate(sheet, &names.iter().map(String::as_str).collect::<Vec<_>>())?;
    found.map(|found| found.converted(&units)).transpose()
}
