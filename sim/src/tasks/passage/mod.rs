//! Fly a real vehicle past obstacles by sonar: at one depth to a goal, or in three dimensions through waypoints.

mod config;
mod readings;
mod route;

use std::f64::consts::TAU;

use bytemuck::{Pod, Zeroable};
use fearless_simd::prelude::*;

use self::config::{Action, LevelConfig, PassageConfig, SpatialConfig};
use self::route::Route;
use crate::config::Keys;
use crate::files::obstacles::Arena;
use crate::lanes::{
    Mask, Row, Vector, clear_lane, dot, load, minus, rows_in, set_lane, splat, split, split_mut, store,
};
use crate::random::Clock;
use crate::scene::{Beam, Rectangle, Scene};
use crate::task::{Beginning, Details, Outcome, Task};
use crate::vehicle::spatial_flight::{self, Pose, SpatialFlight};
use crate::world::cones::{Cones, fan};
use crate::world::obstacles::{Hull, Obstacles};
use crate::world::stride::Stride;
use crate::{Error, InfoKey, Spec};

/// A block is the flight's rows, these, each beam's distance, x, y and z of each waypoint, and the obstacles' rows.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct State {
    /// At the last waypoint, collided, out of bounds.
    endings: [Row; 3],
    path: Row,
    reached: Row,
    /// The waypoint to reach next.
    goal: [Row; 3],
}

enum Kind {
    Level(LevelConfig),
    Spatial(SpatialConfig),
}

pub struct Passage {
    config: PassageConfig,
    kind: Kind,
    flight: SpatialFlight,
    route: Route,
    obstacles: Obstacles,
    cones: Cones,
}

impl Passage {
    pub fn level(keys: &mut Keys) -> Result<Self, Error> {
        let (config, level) = (keys.read(PassageConfig::default())?, keys.read(LevelConfig::default())?);
        config.check()?;
        level.check(&config)?;
        let route = Route::Fixed(vec![[level.goal[0], level.goal[1], -config.start_depth]]);
        Self::new(keys, config, Kind::Level(level), route)
    }

    pub fn spatial(keys: &mut Keys) -> Result<Self, Error> {
        let (config, spatial) = (keys.read(PassageConfig::default())?, keys.read(SpatialConfig::default())?);
        config.check()?;
        spatial.check(&config)?;
        let route = Route::new(keys, &config, &spatial)?;
        Self::new(keys, config, Kind::Spatial(spatial), route)
    }

    fn new(keys: &mut Keys, config: PassageConfig, kind: Kind, route: Route) -> Result<Self, Error> {
        let (rows, depths) = match &kind {
            Kind::Level(_) => (fan(1, 0.0), None),
            Kind::Spatial(spatial) => {
                (fan(spatial.beam_rows, spatial.vertical_field_of_view_deg), Some(spatial.depths))
            }
        };
        let angles = rows.flat_map(|up| {
            fan(config.beams, config.field_of_view_deg).map(move |port| [port, up].map(f64::to_radians))
        });
        let cones = Cones::new(angles.collect(), config.beam_width_deg.to_radians(), config.sonar_range);
        let flight = SpatialFlight::new(keys, config.step_seconds, depths.is_none())?;

        // Waypoints that are not yet drawn count as lying in the middle of the obstacles.
        let middle = [(config.obstacle_area[0] + config.obstacle_area[1]) / 2.0; 3];
        let known = if let Route::Fixed(waypoints) = &route { waypoints.clone() } else { vec![middle; route.count()] };
        let start = [config.start[0], config.start[1], -config.start_depth];
        let floor_depth = if let Kind::Spatial(spatial) = &kind { Some(spatial.floor_depth) } else { None };
        let arena = Arena { sides: config.arena, floor_depth };
        let obstacles =
            Obstacles::new(keys, arena, config.obstacle_area, depths, &clearings(&config, start, &known), cones.range)?;
        let room = flight.vehicle().body.length;
        obstacles.check_clear("start", start, room)?;
        if let Route::Fixed(waypoints) = &route {
            let key = if depths.is_none() { "goal" } else { "waypoints" };
            waypoints.iter().try_for_each(|&waypoint| obstacles.check_clear(key, waypoint, room))?;
        }
        route.check_fits(start, |point| obstacles.is_clear(point, config.goal_radius + config.safe_distance))?;
        Ok(Self { config, kind, flight, route, obstacles, cones })
    }

    #[inline(always)]
    fn is_level(&self) -> bool {
        matches!(self.kind, Kind::Level(_))
    }

    /// The state, the distances, the waypoints and the obstacles.
    #[inline(always)]
    fn split<'a>(&self, block: &'a [Row]) -> (&'a State, &'a [Row], &'a [Row], &'a [Row]) {
        let (state, rest) = split(&block[self.flight.rows()..]);
        let (distances, rest) = rest.split_at(self.cones.angles.len());
        let (waypoints, obstacles) = rest.split_at(3 * self.route.count());
        (state, distances, waypoints, obstacles)
    }

    #[inline(always)]
    fn split_mut<'a>(&self, block: &'a mut [Row]) -> (&'a mut State, &'a mut [Row], &'a mut [Row], &'a mut [Row]) {
        let (state, rest) = split_mut(&mut block[self.flight.rows()..]);
        let (distances, rest) = rest.split_at_mut(self.cones.angles.len());
        let (waypoints, obstacles) = rest.split_at_mut(3 * self.route.count());
        (state, distances, waypoints, obstacles)
    }

    /// The stern plane, the rudder, and the thrust as a multiple of the vehicle's own.
    #[inline(always)]
    fn commands<S: Simd>(&self, simd: S, actions: &[Row]) -> Vector<S> {
        match &self.kind {
            Kind::Spatial(spatial) => {
                [actions[0].load(simd), actions[1].load(simd), actions[2].load(simd) * spatial.thrust_range + 1.0]
            }
            Kind::Level(LevelConfig { action, rudder_levels: levels, .. }) => {
                let rudder = match action {
                    Action::Continuous => actions[0],
                    Action::Discrete => Row(actions[0].0.map(|index| levels[(index as usize).min(levels.len() - 1)])),
                };
                [splat(simd, 0.0), rudder.load(simd), splat(simd, 1.0)]
            }
        }
    }

    /// Measures every beam. Returns the lanes that touched an obstacle during the `stride` that ended at the pose.
    #[inline(always)]
    fn sense<S: Simd>(&self, block: &mut [Row], clock: &Clock, pose: &Pose<S>, stride: &Stride<S>) -> Mask<S> {
        let (_, distances, _, obstacles) = self.split_mut(block);
        let time = clock.steps.load(stride.reach.simd) * self.config.step_seconds;
        let hull = Hull { pose, stride, radius: self.flight.vehicle().body.length / 2.0, time };
        self.obstacles.sense(obstacles, &hull, &self.cones, distances)
    }

    #[inline(always)]
    fn is_in_bounds<S: Simd>(&self, position: Vector<S>, offset: Vector<S>) -> Mask<S> {
        let [x, y, z] = [position[0] + offset[0], position[1] + offset[1], position[2] + offset[2]];
        let [low, high] = self.config.arena;
        let on_map = x.simd_ge(low) & x.simd_le(high) & y.simd_ge(low) & y.simd_le(high);
        match &self.kind {
            Kind::Level(_) => on_map,
            Kind::Spatial(spatial) => on_map & z.simd_le(0.0) & z.simd_ge(-spatial.floor_depth),
        }
    }
}

/// x, y and the radius of each circle that random obstacles stay out of.
fn clearings(config: &PassageConfig, start: [f64; 3], waypoints: &[[f64; 3]]) -> Vec<[f64; 3]> {
    let waypoints = waypoints.iter().map(|&[x, y, _]| [x, y, config.goal_radius + config.safe_distance]);
    waypoints.chain([[start[0], start[1], config.start_clearance]]).collect()
}

impl Task for Passage {
    fn spec(&self) -> Spec {
        let ((step_cost, reset_cost), (sweep_cost, placing_cost)) =
            (self.flight.costs(), self.obstacles.costs(&self.cones));
        let mut infos = vec![
            InfoKey::flag("is_success"),
            InfoKey::flag("collision"),
            InfoKey::flag("out_of_bounds"),
            InfoKey::value("path_m", "m"),
            InfoKey::value("energy_j", "J"),
        ];
        infos.extend((!self.is_level()).then(|| InfoKey::value("waypoints_reached", "1")));
        let own_rows = rows_in::<State>() + self.cones.angles.len() + 3 * self.route.count();
        Spec {
            observations: self.observations(),
            actions: self.actions(),
            start: self.start_space(),
            infos,
            step_seconds: self.config.step_seconds,
            state_size: self.flight.rows() + own_rows + self.obstacles.rows(),
            step_cost: step_cost + sweep_cost + 2 * self.cones.angles.len(),
            reset_cost: reset_cost + sweep_cost + placing_cost + 200 * self.route.count(),
        }
    }

    fn details(&self) -> Details {
        let idle_action = match &self.kind {
            Kind::Level(level) if level.action == Action::Discrete => super::nearest_to_zero(&level.rudder_levels),
            _ => 0.0,
        };
        let reward_terms = vec![
            "reward_progress",
            "reward_time",
            "reward_rudder",
            "reward_energy",
            "reward_proximity",
            "reward_waypoint",
            "reward_ending",
        ];
        Details { reward_terms, true_state: Self::true_state(), idle_action }
    }

    fn reset(&self, block: &mut [Row], Beginning { lane, rng, key, start }: Beginning) -> Result<(), &'static str> {
        let config = &self.config;
        let heading = config.start_heading_deg.draw(rng).to_radians() % TAU;
        let (position, attitude, motion) = match *start.unwrap_or_default() {
            [x, y, heading] => ([x, y, -config.start_depth], [0.0, 0.0, heading], None),
            [x, y, depth, roll, pitch, heading, u, v, w, p, q, r] => {
                ([x, y, -depth], [roll, pitch, heading], Some([[u, v, w], [p, q, r]]))
            }
            _ => ([config.start[0], config.start[1], -config.start_depth], [0.0, 0.0, heading], None),
        };
        self.flight.reset(&mut block[..self.flight.rows()], lane, key, |cruise_speed| {
            let [velocity, rates] = motion.unwrap_or([[cruise_speed, 0.0, 0.0], [0.0; 3]]);
            [position, attitude, velocity, rates]
        });
        clear_lane(&mut block[self.flight.rows()..][..rows_in::<State>()], lane);
        let (state, _, waypoint_rows, obstacles) = self.split_mut(block);
        let is_clear = |point| self.obstacles.is_clear(point, config.goal_radius + config.safe_distance);
        let waypoints = self.route.draw(rng, position, is_clear)?;
        set_lane(waypoint_rows, lane, waypoints.as_flattened().iter().copied());
        set_lane(&mut state.goal, lane, waypoints[0]);
        self.obstacles.reset(obstacles, lane, rng, &clearings(config, position, &waypoints))
    }

    #[inline(always)]
    fn refresh<S: Simd>(&self, simd: S, block: &mut [Row], clock: &Clock) {
        self.flight.refresh(simd, block);
        self.sense(block, clock, &Pose::of(simd, block), &Stride::none(simd));
    }

    #[inline(always)]
    fn step<S: Simd>(
        &self,
        simd: S,
        block: &mut [Row],
        clock: &Clock,
        actions: &[Row],
        terms: &mut [Row],
    ) -> Outcome<S> {
        let (config, zero, commands) = (&self.config, splat(simd, 0.0), self.commands(simd, actions));
        let from = Pose::of(simd, block);
        let energy_before = split::<spatial_flight::State>(block).0.energy.load(simd);
        let diverged = self.flight.fly(block, clock, commands);
        let pose = Pose::of(simd, block);
        let energy = split::<spatial_flight::State>(block).0.energy.load(simd);

        let (state, _, waypoints, _) = self.split(block);
        let goal = load(simd, &state.goal);
        let mut stride = Stride::between(&from, &pose, config.step_seconds);
        let passed = route::count_passed(
            waypoints,
            state.reached.load(simd),
            goal,
            config.goal_radius,
            pose.position,
            &mut stride,
        );
        let collided = self.sense(block, clock, &pose, &stride);
        let stayed = self.is_in_bounds(pose.position, stride.at(stride.last_share))
            & self.is_in_bounds(pose.position, stride.apex());
        let left = !collided & !stayed;
        let passed = (collided | left).select(zero, passed);

        let (state, distances, waypoints, _) = self.split_mut(block);
        let before = minus(goal, from.position);
        let after = minus(goal, pose.position);
        let is_there = passed.simd_gt(0.0);
        let reached = state.reached.load(simd) + passed;
        let arrived = is_there & reached.simd_ge(self.route.count() as f64);
        state.reached.store(reached);
        state.path.store(state.path.load(simd) + dot(stride.chord, stride.chord).sqrt());
        if is_there.any_true() {
            state.goal = route::next_waypoints(waypoints, state.reached);
        }

        let mut nearest = splat(simd, self.cones.range);
        for row in distances {
            nearest = nearest.min(row.load(simd));
        }
        let mut ending = zero;
        let endings =
            [(arrived, config.goal_reward), (collided, config.collision_reward), (left, config.out_of_bounds_reward)];
        for (row, (ended, reward)) in state.endings.iter_mut().zip(endings) {
            row.store_flags(simd, ended);
            ending = ended.select(zero + reward, ending);
        }
        let waypoint_reward = if let Kind::Spatial(spatial) = &self.kind { spatial.waypoint_reward } else { 0.0 };
        let parts = [
            (dot(before, before).sqrt() - dot(after, after).sqrt()) * config.progress_reward,
            zero - config.step_penalty,
            commands[1].abs() * -config.rudder_penalty,
            (energy_before - energy) * config.energy_penalty,
            (1.0 - nearest * config.safe_distance.recip()).max(0.0) * -config.proximity_penalty,
            arrived.select(passed - 1.0, passed) * waypoint_reward,
            ending,
        ];
        store(terms, parts);
        let mut reward = zero;
        for part in parts {
            reward += part;
        }
        Outcome { reward, terminated: arrived | collided | left, diverged }
    }

    #[inline(always)]
    fn observe<S: Simd>(&self, simd: S, block: &[Row], observations: &mut [Row]) {
        let ((state, distances, ..), pose) = (self.split(block), Pose::of(simd, block));
        let (beams, readings) = observations.split_at_mut(distances.len());
        for (beam, distance) in beams.iter_mut().zip(distances) {
            beam.store(distance.load(simd) / self.cones.range);
        }
        self.read(block, &pose, minus(load(simd, &state.goal), pose.position), readings);
    }

    #[inline(always)]
    fn report<S: Simd>(&self, simd: S, block: &[Row], infos: &mut [Row], true_state: &mut [Row]) {
        let state = self.split(block).0;
        infos[..3].copy_from_slice(&state.endings);
        (infos[3], infos[4]) = (state.path, split::<spatial_flight::State>(block).0.energy);
        if let Some(reached) = infos.get_mut(5) {
            *reached = state.reached;
        }
        if !true_state.is_empty() {
            self.read_true_state(simd, block, true_state);
        }
    }

    fn scene(&self, block: &[Row], clock: &Clock, lane: usize) -> Scene {
        let (config, (state, distances, waypoints, obstacles)) = (&self.config, self.split(block));
        let spatial = if let Kind::Spatial(spatial) = &self.kind { Some(spatial) } else { None };
        let beam = |(&[angle, elevation], row): (&[f64; 2], &Row)| Beam {
            angle,
            elevation,
            width: self.cones.width,
            distance: row.0[lane],
            echo: row.0[lane] < self.cones.range,
        };
        let waypoint = |[x, y, z]: &[Row; 3]| [x.0[lane], y.0[lane], z.0[lane], config.goal_radius];
        let mut scene = Scene {
            arena: Some(Rectangle { min: [config.arena[0]; 2], max: [config.arena[1]; 2] }),
            beams: self.cones.angles.iter().zip(distances).map(beam).collect(),
            waypoints: waypoints.as_chunks().0.iter().map(waypoint).collect(),
            waypoints_reached: state.reached.0[lane] as u32,
            floor_depth: spatial.map(|spatial| spatial.floor_depth),
            ..self.flight.scene(block, lane, 1.0 + spatial.map_or(0.0, |spatial| spatial.thrust_range))
        };
        self.obstacles.show(obstacles, lane, clock.steps.0[lane] * config.step_seconds, &mut scene);
        scene
    }
}
