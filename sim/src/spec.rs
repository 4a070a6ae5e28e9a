//! What a task shows to its users: its spaces and infos.

/// One number of an observation, an action or a start state.
#[derive(Debug, Clone, PartialEq)]
pub struct Component {
    pub name: String,
    pub unit: &'static str,
    pub low: f64,
    pub high: f64,
    /// A size that matters in ordinary flight.
    pub scale: f64,
}

impl Component {
    pub(crate) fn new(name: impl Into<String>, unit: &'static str, [low, high]: [f64; 2], scale: f64) -> Self {
        Self { name: name.into(), unit, low, high, scale }
    }

    pub(crate) fn symmetric(name: impl Into<String>, unit: &'static str, bound: f64, scale: f64) -> Self {
        Self::new(name, unit, [-bound, bound], scale)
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
    pub name: &'static str,
    pub unit: &'static str,
    /// Its values are only 0 and 1.
    pub is_flag: bool,
}

impl InfoKey {
    pub(crate) fn flag(name: &'static str) -> Self {
        Self { name, unit: "1", is_flag: true }
    }

    pub(crate) fn value(name: &'static str, unit: &'static str) -> Self {
        Self { name, unit, is_flag: false }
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
