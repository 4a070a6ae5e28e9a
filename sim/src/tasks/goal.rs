//! What the tasks that steer past obstacles to a goal share: how their episodes end, and what that pays.

use fearless_simd::prelude::*;
use serde::{Deserialize, Serialize};

use super::REWARD_WEIGHTS;
use crate::config::{Keys, within};
use crate::lanes::{Lanes, Mask, Row, splat};
use crate::layout::named_rows;
use crate::readout::Readout;
use crate::world::EXTENT;
use crate::{Error, InfoKey};

#[derive(Serialize, Deserialize)]
pub struct GoalRewards {
    pub goal_reward: f64,
    pub collision_reward: f64,
    pub out_of_bounds_reward: f64,
    /// For each metre gained on the goal.
    pub progress_reward: f64,
    pub step_penalty: f64,
    pub proximity_penalty: f64,
    pub safe_distance: f64,
}

/// How a step ended each lane's episode. At most one of these holds.
pub struct Ending<S: Simd> {
    pub arrived: Mask<S>,
    pub collided: Mask<S>,
    pub left: Mask<S>,
}

named_rows! {
    /// The last step's [`Ending`], as flags.
    pub struct EndingFlags {
        is_success: Row,
        collision: Row,
        out_of_bounds: Row,
    }
}

impl GoalRewards {
    /// Reads the config's keys over these defaults.
    pub fn read(self, keys: &mut Keys) -> Result<Self, Error> {
        let rewards = keys.read(self)?;
        within("goal_reward", rewards.goal_reward, REWARD_WEIGHTS)?;
        within("collision_reward", rewards.collision_reward, REWARD_WEIGHTS)?;
        within("out_of_bounds_reward", rewards.out_of_bounds_reward, REWARD_WEIGHTS)?;
        within("progress_reward", rewards.progress_reward, REWARD_WEIGHTS)?;
        within("step_penalty", rewards.step_penalty, REWARD_WEIGHTS)?;
        within("proximity_penalty", rewards.proximity_penalty, REWARD_WEIGHTS)?;
        within("safe_distance", rewards.safe_distance, 0.001..=EXTENT)?;
        Ok(rewards)
    }

    /// Charges in proportion to how far an obstacle at this distance is inside the safe one.
    #[inline(always)]
    pub fn proximity<S: Simd>(&self, distance: Lanes<S>) -> Lanes<S> {
        (1.0 - distance * self.safe_distance.recip()).max(0.0) * -self.proximity_penalty
    }

    #[inline(always)]
    pub fn ending<S: Simd>(&self, simd: S, ending: &Ending<S>) -> Lanes<S> {
        ending.reward(simd, [self.goal_reward, self.collision_reward, self.out_of_bounds_reward])
    }
}

impl<S: Simd> Ending<S> {
    #[inline(always)]
    pub fn any(&self) -> Mask<S> {
        self.arrived | self.collided | self.left
    }

    /// Takes what arriving, colliding and leaving each pay.
    #[inline(always)]
    pub fn reward(&self, simd: S, [arrived, collided, left]: [f64; 3]) -> Lanes<S> {
        let otherwise = self.left.select(splat(simd, left), splat(simd, 0.0));
        let otherwise = self.collided.select(splat(simd, collided), otherwise);
        self.arrived.select(splat(simd, arrived), otherwise)
    }
}

impl EndingFlags {
    #[inline(always)]
    pub fn store<S: Simd>(&mut self, simd: S, ending: &Ending<S>) {
        self.is_success = Row::of_flags(simd, ending.arrived);
        self.collision = Row::of_flags(simd, ending.collided);
        self.out_of_bounds = Row::of_flags(simd, ending.left);
    }

    #[inline(always)]
    pub fn report(&self, out: &mut Readout<InfoKey>) {
        out.flag("is_success", self.is_success);
        out.flag("collision", self.collision);
        out.flag("out_of_bounds", self.out_of_bounds);
    }
}

/// The least of the beams' distances, and at most the sonar's range.
#[inline(always)]
pub fn nearest_echo<S: Simd>(simd: S, distances: &[Row], range: f64) -> Lanes<S> {
    let mut nearest = splat(simd, range);
    for distance in distances {
        nearest = nearest.min(distance.load(simd));
    }
    nearest
}
