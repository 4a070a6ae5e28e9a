//! Reach a target depth and hold it, with the stern plane.

mod config;
mod set_points;

use fearless_simd::prelude::*;

use self::config::{DepthConfig, MAX_DEPTH, Observation};
use self::set_points::{MAX_TARGET_DEPTH, SetPoints};
use crate::config::Keys;
use crate::lanes::{Lanes, Mask, Row, splat};
use crate::layout::{Layout, Slot, named_rows};
use crate::random::{EpisodeClock, EpisodeKey, Rng, uniform};
use crate::readout::Readout;
use crate::scene::{DepthTarget, Scene};
use crate::task::{Outcome, ResetContext, Task, TaskSpec, reward_terms};
use crate::vehicle::{VerticalFlight, VerticalStart};
use crate::world::water::Exposure;
use crate::{ActionSpace, Component, Error, InfoKey, Role};

named_rows! {
    struct State {
        target_depth: Row,
        steps_in_band: Row,
    }
}

reward_terms!(depth, pitch, pitch_rate, band);

pub struct Depth {
    config: DepthConfig,
    set_points: SetPoints,
    flight: VerticalFlight,
    state: Slot<State>,
    /// How long the vehicle must stay in the band to succeed.
    hold_steps: f64,
}

impl Depth {
    pub fn new(keys: &mut Keys, layout: &mut Layout) -> Result<Self, Error> {
        let config = keys.read(DepthConfig::default())?;
        config.check()?;
        Ok(Self {
            set_points: SetPoints::new(keys, config.step_seconds)?,
            flight: VerticalFlight::new(keys, layout, Exposure::Full, config.step_seconds)?,
            state: layout.slot("depth"),
            hold_steps: (config.hold_seconds / config.step_seconds).round().max(1.0),
            config,
        })
    }

    fn draw_start(&self, rng: &mut Rng, target_depth: f64, cruise_speed: f64) -> VerticalStart<'static> {
        let config = &self.config;
        let top = if config.start_at_target { -target_depth } else { 0.0 };
        let y = top - config.start_noise * uniform(rng, [0.0, config.start_depth_spread]);
        let mut either_way = |spread: f64| uniform(rng, [-spread, spread].map(|end| end * config.start_noise));
        VerticalStart {
            y,
            pitch: either_way(config.start_pitch_spread_deg.to_radians()),
            vx: cruise_speed * (1.0 + either_way(config.start_speed_spread)),
            pitch_rate: either_way(config.start_pitch_rate_spread),
            ..VerticalStart::default()
        }
    }

    /// y - y_d, which is positive above the target.
    #[inline(always)]
    fn depth_error<S: Simd>(&self, simd: S, block: &[Row]) -> Lanes<S> {
        let [_, y, ..] = self.flight.motion(simd, block);
        y + self.state.get(block).target_depth.load(simd)
    }
}

fn x_component() -> Component {
    Component::symmetric("x", "m", 1e5, 100.0)
}

fn y_component(highest: f64) -> Component {
    Component::new("y", "m", [-MAX_DEPTH, highest], 5.0)
}

fn error_component(scale: f64) -> Component {
    Component::symmetric("depth_error", "m", MAX_DEPTH, scale)
        .with_role(Role::TrackedError)
        .with_meaning("the target depth less the depth, so positive above the set point")
}

impl Task for Depth {
    const REWARD_TERMS: &[&str] = REWARD_NAMES;

    fn spec(&self) -> TaskSpec {
        let position = vec![x_component(), y_component(self.flight.vehicle().body.length)];
        TaskSpec {
            actions: ActionSpace::Box(self.flight.actions()),
            idle_action: vec![0.0; self.flight.actuators.len()],
            start: [position, self.flight.start_space()].concat(),
            step_seconds: self.config.step_seconds,
            cost: self.flight.cost(),
        }
    }

    fn reset(
        &self,
        block: &mut [Row],
        ResetContext { lane, rng, key, start }: ResetContext,
    ) -> Result<(), &'static str> {
        let target_depth = self.set_points.first(rng);
        self.state.clear(block, lane);
        self.state.get_mut(block).target_depth.0[lane] = target_depth;
        let cruise_speed = self.flight.draw_vehicle(block, lane, key, None);
        let drawn = self.draw_start(rng, target_depth, cruise_speed);
        self.flight.start(block, lane, key, &VerticalStart::given(start).unwrap_or(drawn));
        Ok(())
    }

    fn restore(&self, block: &mut [Row], lane: usize, key: EpisodeKey) {
        self.flight.restore(block, lane, key);
    }

    #[inline(always)]
    fn refresh<S: Simd>(&self, _: S, block: &mut [Row], _: &EpisodeClock) {
        self.flight.water.refresh(block);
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
        let config = &self.config;
        let zero = splat(simd, 0.0);
        self.set_points.advance(simd, &mut self.state.get_mut(block).target_depth, clock);
        self.flight.command_fins(simd, block, actions);
        let diverged = self.flight.fly(simd, block, clock);

        let [_, _, theta, _, _, wz] = self.flight.motion(simd, block);
        let error = self.depth_error(simd, block).abs();
        let in_band = error.simd_le(config.band);
        let steps_in_band = &mut self.state.get_mut(block).steps_in_band;
        steps_in_band.store(in_band.select(steps_in_band.load(simd) + 1.0, zero));
        let reward = Reward {
            depth: error * -config.c_y,
            pitch: theta.abs() * -config.c_theta,
            pitch_rate: wz.abs() * -config.c_w,
            band: in_band.select(splat(simd, config.c_r), zero),
        };
        Outcome { reward: reward.total(terms), terminated: Mask::splat(simd, false), diverged }
    }

    #[inline(always)]
    fn observe<S: Simd>(&self, simd: S, block: &[Row], out: &mut Readout<Component>) {
        if let Observation::Paper = self.config.observation {
            let [x, y, ..] = self.flight.motion(simd, block);
            out.put(x, || x_component().with_meaning("the horizontal distance ahead of the origin"));
            out.put(y, || y_component(MAX_DEPTH).with_meaning("the height above the surface, so negative under water"));
            return self.flight.observe_motion(simd, block, out);
        }
        let is_at_sea = matches!(self.config.observation, Observation::Sea);
        out.put(self.depth_error(simd, block), || error_component(if is_at_sea { 1.0 } else { 0.5 }));
        self.flight.observe(simd, block, is_at_sea, out);
        if is_at_sea {
            out.put_row(self.state.get(block).target_depth, || {
                Component::new("target_depth", "m", [0.0, MAX_TARGET_DEPTH], 20.0)
                    .with_role(Role::SetPoint)
                    .with_meaning("the set point, positive down from the surface")
            });
        }
    }

    #[inline(always)]
    fn report<S: Simd>(&self, simd: S, block: &[Row], out: &mut Readout<InfoKey>) {
        let state = self.state.get(block);
        out.flag("is_success", Row::of_flags(simd, state.steps_in_band.load(simd).simd_ge(self.hold_steps)));
        out.put(self.depth_error(simd, block), || InfoKey::value("depth_error", "m").with_role(Role::TrackedError));
        out.value("energy_j", "J", self.flight.energy(block));
        if self.set_points.can_move() {
            out.put_row(state.target_depth, || InfoKey::value("target_depth", "m").with_role(Role::SetPoint));
        }
    }

    #[inline(always)]
    fn report_true_state<S: Simd>(&self, simd: S, block: &[Row], out: &mut Readout<InfoKey>) {
        self.flight.report_true_state(simd, block, out);
    }

    fn scene(&self, block: &[Row], _: &EpisodeClock, lane: usize) -> Scene {
        let target = DepthTarget { depth: self.state.get(block).target_depth.0[lane], band: self.config.band };
        Scene { target: Some(target), ..self.flight.scene(block, lane) }
    }
}
