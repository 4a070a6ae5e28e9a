//! Enter a funnel within limits on offset, angle and speed, guided by an acoustic fix. The funnel opens to the west.

mod config;
mod funnel;

use fearless_simd::prelude::*;

use self::config::{Approach, DockRewards};
use self::funnel::{Funnel, between, range};
use super::goal::{Ending, EndingFlags};
use super::instruments;
use super::transit::Transit;
use crate::config::Keys;
use crate::lanes::{Lanes, Row, Vector, atan2, dot, ln, splat};
use crate::layout::{Layout, Slot, named_rows};
use crate::pose::Pose;
use crate::random::{EpisodeClock, EpisodeKey, uniform};
use crate::readout::Readout;
use crate::scene::{Marker, Purpose, Scene};
use crate::task::{Cost, Outcome, ResetContext, Task, TaskSpec, reward_terms};
use crate::world::EXTENT;
use crate::world::stride::Stride;
use crate::{Component, Error, InfoKey, Role};

/// The sensor that gives the horizontal position.
const FIX: &str = "fix";
/// A vehicle that is this many times the furthest start away is lost.
const LOST_RANGE: f64 = 2.0;
/// At the mouth, the reward for alignment begins to fall at this share of the speed limit.
const CAUTIOUS_SHARE: f64 = 0.7;

named_rows! {
    /// How the vehicle stood at its contact with the dock.
    struct Arrival {
        /// Over the ground. It is 0 with no contact.
        contact_speed: Row,
        contact_offset: Row,
        contact_angle: Row,
        /// The metres travelled over the ground.
        distance: Row,
    }
}

reward_terms!(progress, alignment, energy, time, ending);

pub struct Docking {
    approach: Approach,
    rewards: DockRewards,
    transit: Transit,
    funnel: Funnel,
    ending: Slot<EndingFlags>,
    arrival: Slot<Arrival>,
}

/// How a vehicle stands to the dock.
#[derive(Clone, Copy)]
struct Standing<S: Simd> {
    /// In the dock's frame.
    bow: Vector<S>,
    nose: Vector<S>,
    /// Over the ground, along the vehicle's own axes.
    velocity: Vector<S>,
}

impl<S: Simd> Standing<S> {
    #[inline(always)]
    fn towards(self, later: Self, share: Lanes<S>) -> Self {
        Self {
            bow: between(self.bow, later.bow, share),
            nose: between(self.nose, later.nose, share),
            velocity: between(self.velocity, later.velocity, share),
        }
    }

    /// Of the bow, from the dock's axis.
    #[inline(always)]
    fn offset(self) -> Lanes<S> {
        (self.bow[1] * self.bow[1] + self.bow[2] * self.bow[2]).sqrt()
    }

    /// Between the hull and the dock's axis.
    #[inline(always)]
    fn angle(self) -> Lanes<S> {
        atan2((self.nose[1] * self.nose[1] + self.nose[2] * self.nose[2]).sqrt(), self.nose[0])
    }

    #[inline(always)]
    fn speed(self) -> Lanes<S> {
        dot(self.velocity, self.velocity).sqrt()
    }
}

impl Docking {
    pub fn new(keys: &mut Keys, layout: &mut Layout) -> Result<Self, Error> {
        let transit = Transit::new(keys, layout, 0.1)?;
        let approach = Approach::read(keys, &transit)?;
        let body = transit.flight.vehicle().body;
        Ok(Self {
            funnel: Funnel::new([0.0, 0.0, -approach.dock_depth], approach.max_offset, body.length, body.height),
            rewards: DockRewards::read(keys)?,
            ending: layout.slot("ending"),
            arrival: layout.slot("dock"),
            approach,
            transit,
        })
    }

    #[inline(always)]
    fn standing<S: Simd>(&self, block: &[Row], pose: &Pose<S>) -> Standing<S> {
        Standing {
            bow: self.funnel.hull_point(pose.position, pose.axes[0], self.funnel.bow),
            nose: pose.axes[0],
            velocity: instruments::ground_motion(&self.transit.flight, block, pose)[0],
        }
    }

    /// It is 0 on the axis, pointing along it, at a cautious speed. That speed rises with the distance from the mouth.
    #[inline(always)]
    fn misalignment<S: Simd>(&self, standing: Standing<S>) -> Lanes<S> {
        let Approach { max_offset, max_angle_deg, max_speed, .. } = self.approach;
        let hull_lengths = range(standing.bow) * self.transit.flight.vehicle().body.length.recip();
        let haste = (standing.speed() * max_speed.recip() - (hull_lengths * 0.5 + 1.0) * CAUTIOUS_SHARE).max(0.0);
        let offset = standing.offset() * max_offset.recip() + 1.0;
        ln(offset * offset * (standing.angle() * max_angle_deg.to_radians().recip() + 1.0) * (haste + 1.0))
    }

    /// Puts out where the bow is and where the nose points, as the dock sees them. `convert` describes each.
    #[inline(always)]
    fn read_place<S: Simd, D>(&self, pose: &Pose<S>, out: &mut Readout<D>, convert: fn(Component) -> D) {
        let [east, north, up] = self.funnel.hull_point(pose.position, pose.axes[0], self.funnel.bow);
        let length = |name, scale, meaning| Component::symmetric(name, "m", EXTENT, scale).with_meaning(meaning);
        let offset = |name, meaning| length(name, self.approach.max_offset, meaning).with_role(Role::TrackedError);
        out.put(-east, || {
            let hull_length = self.transit.flight.vehicle().body.length;
            convert(
                length("to_go", 2.0 * hull_length, "from the bow to the mouth, along the dock's axis").in_group(FIX),
            )
        });
        out.put(-north, || convert(offset("offset_starboard", "of the bow, to starboard of the axis").in_group(FIX)));
        out.put(-up, || convert(offset("offset_down", "of the bow, below the axis")));
        out.put(atan2(-pose.axes[0][1], pose.axes[0][0]), || {
            convert(Component::circular("yaw", 0.2).with_meaning("of the nose, to starboard of the dock's axis"))
        });
    }
}

impl Task for Docking {
    const REWARD_TERMS: &[&str] = REWARD_NAMES;

    fn spec(&self) -> TaskSpec {
        self.transit.spec(Cost { step: 40, reset: 100 })
    }

    fn reset(
        &self,
        block: &mut [Row],
        ResetContext { lane, rng, key, start }: ResetContext,
    ) -> Result<(), &'static str> {
        let Approach { dock_depth, start_distance, start_bearing_deg, start_heading_deg, .. } = self.approach;
        let distance = start_distance.draw(rng);
        let [bearing, elevation, heading] = [start_bearing_deg, start_bearing_deg / 2.0, start_heading_deg]
            .map(|most| uniform(rng, [-most, most]).to_radians());
        let level = distance * elevation.cos();
        let depth = (dock_depth - distance * elevation.sin()).max(dock_depth / 2.0);
        self.transit.start(block, lane, key, start, [-level * bearing.cos(), level * bearing.sin(), depth, heading]);
        self.ending.clear(block, lane);
        self.arrival.clear(block, lane);
        Ok(())
    }

    fn restore(&self, block: &mut [Row], lane: usize, key: EpisodeKey) {
        self.transit.flight.restore(block, lane, key);
    }

    #[inline(always)]
    fn refresh<S: Simd>(&self, _: S, block: &mut [Row], _: &EpisodeClock) {
        self.transit.flight.water.refresh(block);
    }

    #[inline(always)]
    fn step<S: Simd>(
        &self,
        simd: S,
        block: &mut [Row],
        clock: &EpisodeClock,
        actions: &[Row],
        terms: &mut [Row],
    ) -> Outcome<S> {
        let before = self.standing(block, &self.transit.flight.pose(simd, block));
        let flown = self.transit.fly(simd, block, clock, actions);
        let stride = Stride::between(&flown.from, &flown.to, self.transit.step_seconds);
        let contact = self.funnel.contact(&flown.from, &flown.to, &stride);
        let after = before.towards(self.standing(block, &flown.to), contact.share);

        let Approach { max_angle_deg, max_speed, .. } = self.approach;
        let touched = contact.entered | contact.struck;
        let arrived =
            contact.entered & after.angle().simd_le(max_angle_deg.to_radians()) & after.speed().simd_le(max_speed);
        let left = !touched & range(after.bow).simd_gt(LOST_RANGE * self.approach.furthest_start());
        let ending = Ending { arrived, collided: touched & !arrived, left };
        self.ending.get_mut(block).store(simd, &ending);

        let zero = splat(simd, 0.0);
        let arrival = self.arrival.get_mut(block);
        arrival.contact_speed.store(touched.select(after.speed(), zero));
        arrival.contact_offset.store(touched.select(after.offset(), zero));
        arrival.contact_angle.store(touched.select(after.angle(), zero));
        arrival.distance.store(arrival.distance.load(simd) + dot(stride.chord, stride.chord).sqrt());

        let rewards = &self.rewards;
        let paid = [rewards.goal_reward, rewards.collision_reward, rewards.out_of_bounds_reward];
        let reward = Reward {
            progress: (range(before.bow) - range(after.bow))
                * (rewards.progress_reward / self.approach.furthest_start()),
            alignment: (self.misalignment(before) - self.misalignment(after)) * rewards.alignment_reward,
            energy: flown.energy * -rewards.energy_penalty,
            time: zero - rewards.step_penalty,
            ending: ending.reward(simd, paid),
        };
        Outcome { reward: reward.total(terms), terminated: ending.any(), diverged: flown.diverged }
    }

    #[inline(always)]
    fn observe<S: Simd>(&self, simd: S, block: &[Row], out: &mut Readout<Component>) {
        let pose = self.transit.flight.pose(simd, block);
        self.read_place(&pose, out, |component| component);
        out.put_row(Row::default(), || Component::age_of(FIX, 2.0));
        self.transit.observe(block, &pose, out);
    }

    #[inline(always)]
    fn report<S: Simd>(&self, _: S, block: &[Row], out: &mut Readout<InfoKey>) {
        let arrival = self.arrival.get(block);
        self.ending.get(block).report(out);
        out.value("contact_speed", "m/s", arrival.contact_speed);
        out.value("contact_offset", "m", arrival.contact_offset);
        out.value("contact_angle", "rad", arrival.contact_angle);
        out.value("path_m", "m", arrival.distance);
        out.value("energy_j", "J", self.transit.flight.energy(block));
    }

    #[inline(always)]
    fn report_true_state<S: Simd>(&self, simd: S, block: &[Row], out: &mut Readout<InfoKey>) {
        let pose = self.transit.flight.pose(simd, block);
        self.read_place(&pose, out, instruments::true_value_of);
        instruments::report_true_motion(&self.transit.flight, block, &pose, out);
    }

    fn scene(&self, block: &[Row], _: &EpisodeClock, lane: usize) -> Scene {
        let mut scene = self.transit.scene(block, lane);
        scene.polylines.extend(self.funnel.outline());
        scene.markers.push(Marker {
            purpose: Some(Purpose::ToReach),
            position: self.funnel.mouth,
            ..Marker::default()
        });
        scene
    }
}
