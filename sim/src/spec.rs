//! What a task shows to its users: its spaces and infos.

/// What a number means to a controller or a metric, whatever its name. `gym.proto` describes each.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Role {
    TrackedError,
    SetPoint,
    Beam,
    Fin,
    Propeller,
    Thruster,
    Axis,
    ErrorIntegral,
    PastAction,
    Privileged,
    RewardTerm,
}

/// One number of an observation, an action or a start state.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Component {
    pub name: String,
    pub unit: &'static str,
    pub low: f64,
    pub high: f64,
    /// A size that matters in ordinary flight.
    pub scale: f64,
    pub role: Option<Role>,
    /// In words for a person: which way is positive, and for an action what 1 does.
    pub meaning: String,
    /// The name of what it repeats or integrates, or of the actuator that it reads.
    pub source: String,
    pub steps_ago: usize,
    /// Where a beam points, in radians to port of the nose.
    pub bearing: f64,
    /// Where a beam points, in radians above the nose.
    pub elevation: f64,
    /// It is an angle whose two bounds are one direction, so a sensor's error can take it past them.
    pub is_circular: bool,
    /// The sensor of which it is one part, such as an acoustic fix, or else empty.
    pub group: &'static str,
    /// It is the age of its group's reading.
    pub is_age: bool,
}

impl Component {
    pub(crate) fn new(name: impl Into<String>, unit: &'static str, [low, high]: [f64; 2], scale: f64) -> Self {
        Self { name: name.into(), unit, low, high, scale, ..Self::default() }
    }

    pub(crate) fn symmetric(name: impl Into<String>, unit: &'static str, bound: f64, scale: f64) -> Self {
        Self::new(name, unit, [-bound, bound], scale)
    }

    pub(crate) fn circular(name: &str, scale: f64) -> Self {
        Self { is_circular: true, ..Self::symmetric(name, "rad", std::f64::consts::PI, scale) }
    }

    /// An action from -1 to 1.
    pub(crate) fn command(name: impl Into<String>, role: Role) -> Self {
        Self::symmetric(name, "1", 1.0, 1.0).with_role(role)
    }

    pub(crate) fn beam(index: usize, [bearing, elevation]: [f64; 2], range: f64, scale: f64) -> Self {
        let reading = Self::new(format!("sonar_{index}"), "sonar_range", [0.0, 1.0], scale);
        let meaning = format!("the distance to the echo as a share of {range} m, and 1 with no echo");
        Self { bearing, elevation, meaning, ..reading.with_role(Role::Beam).in_group("sonar") }
    }

    pub(crate) fn with_role(self, role: Role) -> Self {
        Self { role: Some(role), ..self }
    }

    pub(crate) fn with_meaning(self, meaning: impl Into<String>) -> Self {
        Self { meaning: meaning.into(), ..self }
    }

    /// The parts of a group share a name in the sensors' tables, and arrive together.
    pub(crate) fn in_group(self, group: &'static str) -> Self {
        Self { group, ..self }
    }

    /// How long ago a group's reading was measured. A task puts out 0 for it, and the sensors fill it in.
    pub(crate) fn age_of(group: &'static str, usual_seconds: f64) -> Self {
        let age = Self::new(format!("{group}_age"), "s", [0.0, 100.0 * usual_seconds], usual_seconds);
        Self { is_age: true, ..age.in_group(group).with_meaning(format!("the time since the {group} was measured")) }
    }

    /// Its name in the sensors' tables.
    pub(crate) fn sensor_name(&self) -> &str {
        if self.group.is_empty() { &self.name } else { self.group }
    }

    pub(crate) fn with_source(self, source: impl Into<String>) -> Self {
        Self { source: source.into(), ..self }
    }

    /// The same quantity, some steps ago.
    pub(crate) fn lagged(&self, steps_ago: usize) -> Self {
        let name = format!("{}_lag{steps_ago}", self.name);
        Self { name, steps_ago, meaning: String::new(), ..self.clone() }.with_source(&self.name)
    }
}

#[derive(Debug, Clone, PartialEq)]
pub enum ActionSpace {
    Box(Vec<Component>),
    /// What each index does.
    Discrete(Vec<String>),
}

impl ActionSpace {
    /// How many numbers one environment's action takes.
    pub fn size(&self) -> usize {
        match self {
            Self::Box(components) => components.len(),
            Self::Discrete(_) => 1,
        }
    }
}

#[derive(Debug, Clone, PartialEq)]
pub struct InfoKey {
    pub name: String,
    pub unit: &'static str,
    /// Its values are only 0 and 1.
    pub is_flag: bool,
    pub role: Option<Role>,
}

impl InfoKey {
    pub(crate) fn flag(name: impl Into<String>) -> Self {
        Self { is_flag: true, ..Self::value(name, "1") }
    }

    pub(crate) fn value(name: impl Into<String>, unit: &'static str) -> Self {
        Self { name: name.into(), unit, is_flag: false, role: None }
    }

    pub(crate) fn with_role(self, role: Role) -> Self {
        Self { role: Some(role), ..self }
    }
}

#[derive(Debug, Clone, PartialEq)]
pub struct Spec {
    pub observations: Vec<Component>,
    pub actions: ActionSpace,
    pub start: Vec<Component>,
    pub infos: Vec<InfoKey>,
    pub step_seconds: f64,
    /// How many numbers make up one environment's state.
    pub state_size: usize,
    /// Roughly how many nanoseconds one environment's step takes, for deciding where to run it.
    pub step_cost: usize,
    /// The same for a reset.
    pub reset_cost: usize,
}
