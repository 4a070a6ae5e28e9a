//! Vehicles: the files that describe them, the equations that move them, and [`Flight`], through which tasks fly them.

mod battery;
mod delay;
mod description;
mod drawn_parameters;
mod failure;
mod file;
mod flight;
mod forces;
mod integrate;
mod kirchhoff;
mod meanings;
mod mixer;
mod passivity;
mod polynomial;
mod population;
mod scaling;
mod spatial;
mod spatial_readings;
mod stiffness;
mod thrust_curve;
mod variation;
mod vertical;
mod vertical_readings;
mod wear;

pub use self::description::{AXIS_NAMES, PITCH, RUDDER, STERN_PLANE, YAW};
pub use self::file::{Motions, built_in_vehicles};
use self::flight::Flight;
pub use self::meanings::AXIS_EFFECTS;
pub use self::mixer::Mixer;
pub use self::population::Population;
pub use self::spatial_readings::SpatialStart;
pub use self::vertical_readings::{MAX_START_PITCH_RATE, VerticalStart};

/// A vehicle that flies east in the vertical plane.
pub type VerticalFlight = Flight<vertical::VerticalModel, 6>;
/// A vehicle with six degrees of freedom, of which a task may hold some.
pub type SpatialFlight = Flight<spatial::SpatialModel, 13>;
