//! The vehicles that a pool's episodes fly: one for all, one of a list, or one drawn around either for each episode.

use rand::RngExt;

use super::description::{Actuator, ActuatorKind, Term, Vehicle};
use super::file::{self, Motions};
use super::variation::Variation;
use crate::Error;
use crate::config::{Keys, invalid};
use crate::random::{EpisodeKey, Stream};

const CRUISE_SPEEDS: std::ops::RangeInclusive<f64> = 0.01..=50.0;

pub struct Population {
    /// As their files have them. There is one, unless the config lists `vehicles`.
    members: Vec<Vehicle>,
    is_listed: bool,
    pub(super) variation: Variation,
}

impl Population {
    /// Around the config's `vehicle`.
    pub fn new(keys: &mut Keys, motions: Motions) -> Result<Self, Error> {
        let vehicle = file::read(keys, motions)?;
        Self::around(keys, vec![vehicle], false)
    }

    /// Around each of the config's `vehicles`, or else its `vehicle`.
    pub fn listed_or_single(keys: &mut Keys) -> Result<Self, Error> {
        let Some(members) = file::read_list(keys)? else { return Self::new(keys, Motions::All) };
        if let Some(index) = members.iter().position(|member| !have_one_action_space(member, &members[0])) {
            let problem = "must have the first vehicle's actuators, with the same curves, mixes and fin limits";
            return Err(invalid(format!("vehicles[{index}]"), problem));
        }
        Self::around(keys, members, true)
    }

    fn around(keys: &mut Keys, members: Vec<Vehicle>, is_listed: bool) -> Result<Self, Error> {
        let variation = Variation::read(keys, &members)?;
        Ok(Self { members, is_listed, variation })
    }

    /// Finds the fin with which a task steers about `axis`, and refuses a vehicle that it cannot steer.
    pub fn require_fin(&self, name: &str, axis: usize) -> Result<usize, Error> {
        let vehicle = self.nominal();
        let Some(fin) = vehicle.actuator_named(name).filter(|&index| vehicle.actuators[index].is_fin()) else {
            let names: Vec<_> = vehicle.actuators.iter().map(|actuator| &*actuator.name).collect();
            let problem = format!(
                "this task steers with a fin named {name}, and the vehicle has only {}. AuvNavigate3d-v0 and AuvFree-v0 fly any vehicle",
                names.join(", ")
            );
            return Err(invalid("vehicle", problem));
        };
        if vehicle.derivative(Term::fin(axis, fin)) >= 0.0 {
            let rule = "a positive stern plane pitches the nose down, and a positive rudder turns to port";
            return Err(invalid("vehicle", format!("the moment of {name} must be negative: {rule}")));
        }
        if !CRUISE_SPEEDS.contains(&vehicle.cruise_speed()) {
            let problem = format!(
                "fins need a propeller and a drag (Xuu or Xu) that balance at {} to {} m/s, and these give {:.3}",
                CRUISE_SPEEDS.start(),
                CRUISE_SPEEDS.end(),
                vehicle.cruise_speed()
            );
            return Err(invalid("vehicle", problem));
        }
        Ok(fin)
    }

    /// The vehicle that sets the task's spaces.
    pub fn nominal(&self) -> &Vehicle {
        &self.members[0]
    }

    pub fn members(&self) -> &[Vehicle] {
        &self.members
    }

    pub fn is_listed(&self) -> bool {
        self.is_listed
    }

    /// The one vehicle that every episode flies, unless they differ.
    pub fn only_vehicle(&self) -> Option<Vehicle> {
        (self.variation.is_fixed() && !self.is_listed).then(|| self.draw(0, EpisodeKey::example(0)))
    }

    /// One draw around each member. A model evaluates only the terms that these have, and a draw has them all, even
    /// where two of a member's own happen to cancel.
    pub fn samples(&self) -> impl Iterator<Item = Vehicle> {
        (0..self.members.len()).map(|member| self.draw(member, EpisodeKey::example(0)))
    }

    /// The member that an episode flies when its start state names none.
    pub fn choose(&self, key: EpisodeKey) -> usize {
        if self.is_listed { key.rng(Stream::Member).random_range(0..self.members.len()) } else { 0 }
    }

    /// An index past the end gives the last.
    pub fn member(&self, index: usize) -> &Vehicle {
        &self.members[index.min(self.members.len() - 1)]
    }

    pub fn draw(&self, member: usize, key: EpisodeKey) -> Vehicle {
        self.variation.draw(self.member(member), key)
    }
}

/// Whether each command means the same to both.
fn have_one_action_space(first: &Vehicle, second: &Vehicle) -> bool {
    let are_alike = |(a, b): (&Actuator, &Actuator)| {
        a.name == b.name
            && match (&a.kind, &b.kind) {
                (ActuatorKind::Fin { limit }, ActuatorKind::Fin { limit: other }) => limit == other,
                (ActuatorKind::Propeller { .. }, ActuatorKind::Propeller { .. }) => true,
                (
                    ActuatorKind::Thruster { curve, mix, .. },
                    ActuatorKind::Thruster { curve: other_curve, mix: other_mix, .. },
                ) => curve == other_curve && mix == other_mix,
                _ => false,
            }
    };
    first.actuators.len() == second.actuators.len() && first.actuators.iter().zip(&second.actuators).all(are_alike)
}
