//! Fly a real vehicle past obstacles by sonar: at one depth to a goal, or in three dimensions through waypoints.

mod config;
mod readings;
mod route;
mod vehicles;

use std::f64::consts::{FRAC_PI_2, TAU};

use fearless_simd::prelude::*;

use self::config::{Action, DEFAULT_REWARDS, LevelConfig, NavigationConfig, SpatialConfig};
use self::readings::{Fins, Instruments};
use self::route::Route;
use super::goal::{Ending, EndingFlags, GoalRewards, nearest_echo};
use crate::config::{Keys, invalid};
use crate::files::obstacles::Arena;
use crate::lanes::{Lanes, Mask, Row, Vector, dot, load, minus, set_lane, splat};
use crate::layout::{Layout, Slot, Span, named_rows, spans_mut};
use crate::pose::Pose;
use crate::random::{EpisodeClock, EpisodeKey};
use crate::readout::Readout;
use crate::scene::{Beam, Rectangle, Scene};
use crate::task::{Cost, Outcome, ResetContext, Task, TaskSpec, reward_terms};
use crate::vehicle::{Population, RUDDER, STERN_PLANE, SpatialFlight, SpatialStart};
use crate::world::cones::{Cones, fan};
use crate::world::obstacles::{Hull, NearestMovers, Obstacles};
use crate::world::stride::Stride;
use crate::world::water::Exposure;
use crate::{ActionSpace, Component, Error, InfoKey, Role};

/// A perfect autopilot holds heave, roll and pitch, and leaves surge, sway and yaw free.
const LEVEL_FLIGHT: [bool; 6] = [true, true, false, false, false, true];

named_rows! {
    struct Progress {
        /// The distance travelled so far.
        path: Row,
        /// How many waypoints are behind it.
        reached: Row,
        /// The waypoint to reach next.
        goal: [Row; 3],
    }
}

reward_terms!(progress, time, rudder, energy, proximity, waypoint, ending);

enum Kind {
    Level(LevelConfig),
    Spatial(SpatialConfig),
}

pub struct Navigation {
    config: NavigationConfig,
    kind: Kind,
    rewards: GoalRewards,
    flight: SpatialFlight,
    fins: Fins,
    route: Route,
    obstacles: Obstacles,
    cones: Cones,
    ending: Slot<EndingFlags>,
    progress: Slot<Progress>,
    /// Seconds since the episode began.
    time: Span,
    distances: Span,
    /// x, y and z of each.
    waypoints: Span,
    obstacle_rows: Span,
}

impl Navigation {
    pub fn level(keys: &mut Keys, layout: &mut Layout) -> Result<Self, Error> {
        let population = vehicles::steered_by_rudder(keys)?;
        let config = keys.read(NavigationConfig::default())?;
        let level = keys.read(LevelConfig::default())?;
        config.check()?;
        level.check(&config)?;
        let route = Route::Fixed(vec![[level.goal[0], level.goal[1], -config.start_depth]]);
        Self::new(keys, layout, population, config, Kind::Level(level), route)
    }

    pub fn spatial(keys: &mut Keys, layout: &mut Layout) -> Result<Self, Error> {
        let population = vehicles::any(keys)?;
        let config = keys.read(NavigationConfig::default())?;
        let spatial = keys.read(SpatialConfig::default())?;
        config.check()?;
        spatial.check(&config)?;
        let route = Route::new(keys, &config, &spatial)?;
        Self::new(keys, layout, population, config, Kind::Spatial(spatial), route)
    }

    fn new(
        keys: &mut Keys,
        layout: &mut Layout,
        population: Population,
        config: NavigationConfig,
        kind: Kind,
        route: Route,
    ) -> Result<Self, Error> {
        let rewards = DEFAULT_REWARDS.read(keys)?;
        let spatial = kind.spatial();
        let elevations =
            spatial.map_or(fan(1, 0.0), |spatial| fan(spatial.beam_rows, spatial.vertical_field_of_view_deg));
        let angles = elevations.flat_map(|up| {
            fan(config.beams, config.field_of_view_deg).map(move |port| [port, up].map(f64::to_radians))
        });
        let cones = Cones::new(angles.collect(), config.beam_width_deg.to_radians(), config.sonar_range);

        let vehicle = population.nominal();
        let fin = |name| vehicle.actuator_named(name).filter(|&index| vehicle.actuators[index].is_fin());
        let fins = Fins { rudder: fin(RUDDER), stern_plane: fin(STERN_PLANE) };
        if fins.rudder.is_none() && config.rudder_penalty != 0.0 {
            return Err(invalid("rudder_penalty", "applies only to a fin named rudder, and this vehicle has none"));
        }
        let flight = if spatial.is_some() {
            SpatialFlight::new(keys, layout, population, [true; 6], Exposure::OverFloor, config.step_seconds)?
        } else {
            SpatialFlight::new(keys, layout, population, LEVEL_FLIGHT, Exposure::Horizontal, config.step_seconds)?
        };

        // Waypoints that are not yet drawn count as lying in the middle of the obstacles.
        let middle = [(config.obstacle_area[0] + config.obstacle_area[1]) / 2.0; 3];
        let known = if let Route::Fixed(waypoints) = &route { waypoints.clone() } else { vec![middle; route.count()] };
        let start = [config.start[0], config.start[1], -config.start_depth];
        let depths = spatial.map(|spatial| spatial.depths);
        let waypoint_room = config.goal_radius + rewards.safe_distance;
        let arena = Arena { sides: config.arena, floor_depth: spatial.map(|spatial| spatial.floor_depth) };
        let obstacles = Obstacles::new(
            keys,
            arena,
            config.obstacle_area,
            depths,
            &clearings(&config, waypoint_room, start, &known),
            cones.range,
        )?;
        let room = flight.vehicle().body.length;
        obstacles.check_clear("start", start, room)?;
        if let Route::Fixed(waypoints) = &route {
            let key = if depths.is_none() { "goal" } else { "waypoints" };
            waypoints.iter().try_for_each(|&waypoint| obstacles.check_clear(key, waypoint, room))?;
        }
        route.check_fits(start, |point| obstacles.is_clear(point, waypoint_room))?;
        Ok(Self {
            ending: layout.slot("ending"),
            progress: layout.slot("navigation"),
            time: layout.cache(1),
            distances: layout.section("sonar.distances", cones.angles.len()),
            waypoints: layout.section("waypoints", 3 * route.count()),
            obstacle_rows: layout.map("obstacles", obstacles.rows()),
            config,
            kind,
            rewards,
            flight,
            fins,
            route,
            obstacles,
            cones,
        })
    }

    fn instruments(&self) -> Instruments<'_> {
        Instruments {
            flight: &self.flight,
            fins: self.fins,
            config: &self.config,
            spatial: self.kind.spatial(),
            waypoint_count: self.route.count(),
        }
    }

    #[inline(always)]
    fn level_rudder(&self) -> usize {
        self.fins.rudder.expect("the tasks at one depth refuse a vehicle with no rudder")
    }

    /// Passes the action on to the actuators. Returns the rudder's command.
    #[inline(always)]
    fn command<S: Simd>(&self, simd: S, block: &mut [Row], actions: &[Row]) -> Lanes<S> {
        match &self.kind {
            Kind::Spatial(spatial) => {
                for (index, (actuator, action)) in self.flight.actuators.iter().zip(actions).enumerate() {
                    let action = action.load(simd);
                    let is_propeller = actuator.role() == Role::Propeller;
                    self.flight.command(
                        block,
                        index,
                        if is_propeller { action * spatial.thrust_range + 1.0 } else { action },
                    );
                }
                self.fins.rudder.map_or(Row::default(), |rudder| actions[rudder]).load(simd)
            }
            Kind::Level(level) => {
                let rudder = match level.action {
                    Action::Continuous => actions[0].load(simd),
                    Action::Discrete => super::chosen(&level.rudder_levels, actions[0]).load(simd),
                };
                self.flight.command(block, self.level_rudder(), rudder);
                rudder
            }
        }
    }

    /// Measures every beam. Returns the lanes that touched an obstacle during the `stride` that ended at the pose.
    #[inline(always)]
    fn sense<S: Simd>(&self, block: &mut [Row], clock: &EpisodeClock, pose: &Pose<S>, stride: &Stride<S>) -> Mask<S> {
        let time = clock.steps.load(stride.reach.simd) * self.config.step_seconds;
        block[self.time][0].store(time);
        let [distances, obstacles] = spans_mut(block, [self.distances, self.obstacle_rows]);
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

impl Kind {
    #[inline(always)]
    fn spatial(&self) -> Option<&SpatialConfig> {
        if let Self::Spatial(spatial) = self { Some(spatial) } else { None }
    }
}

/// x, y and the radius of each circle that random obstacles stay out of.
fn clearings(config: &NavigationConfig, waypoint_room: f64, start: [f64; 3], waypoints: &[[f64; 3]]) -> Vec<[f64; 3]> {
    let waypoints = waypoints.iter().map(|&[x, y, _]| [x, y, waypoint_room]);
    waypoints.chain([[start[0], start[1], config.start_clearance]]).collect()
}

impl Task for Navigation {
    const REWARD_TERMS: &[&str] = REWARD_NAMES;

    fn spec(&self) -> TaskSpec {
        let (actions, idle_action) = match &self.kind {
            Kind::Level(LevelConfig { action: Action::Discrete, rudder_levels, .. }) => {
                let choices = rudder_levels.iter().map(|level| format!("rudder {level:+}")).collect();
                (ActionSpace::Discrete(choices), super::idle_choice(rudder_levels))
            }
            Kind::Level(_) => {
                (ActionSpace::Box(vec![self.flight.actions().swap_remove(self.level_rudder())]), vec![0.0])
            }
            Kind::Spatial(spatial) => {
                let mut actions = self.flight.actions();
                for (action, actuator) in actions.iter_mut().zip(&self.flight.actuators) {
                    if actuator.role() == Role::Propeller {
                        let [least, cruise, most] =
                            [-1.0, 0.0, 1.0].map(|a| (1.0 + a * spatial.thrust_range) * actuator.gain());
                        action.meaning =
                            format!("1 asks for a thrust of {most:.2} N, 0 for {cruise:.2} N and -1 for {least:.2} N");
                    }
                }
                (ActionSpace::Box(actions), vec![0.0; self.flight.actuators.len()])
            }
        };
        let flying = self.flight.cost();
        let (sensing, placing) = self.obstacles.costs(&self.cones);
        TaskSpec {
            actions,
            idle_action,
            start: self.instruments().start_space(),
            step_seconds: self.config.step_seconds,
            cost: Cost {
                step: flying.step + sensing + 2 * self.cones.angles.len(),
                reset: flying.reset + sensing + placing + 200 * self.route.count(),
            },
        }
    }

    fn reset(
        &self,
        block: &mut [Row],
        ResetContext { lane, rng, key, start }: ResetContext,
    ) -> Result<(), &'static str> {
        let config = &self.config;
        let drawn_heading = config.start_heading_deg.draw(rng).to_radians() % TAU;
        let cruise_speed = self.flight.draw_vehicle(block, lane, key, None);
        let cruising =
            |x, y, heading| [x, y, config.start_depth, 0.0, 0.0, heading, cruise_speed, 0.0, 0.0, 0.0, 0.0, 0.0];
        let [x, y, depth, roll, pitch, heading, forward, port, up, roll_rate, pitch_rate, turn_rate] = match start {
            Some(&[x, y, heading]) => cruising(x, y, heading),
            Some(state) => *state.first_chunk().expect("the start space has three components or twelve"),
            None => cruising(config.start[0], config.start[1], drawn_heading),
        };
        let start = SpatialStart {
            position: [y, x, depth],
            attitude: [roll, pitch, FRAC_PI_2 - heading],
            velocities: [forward, -port, -up, roll_rate, pitch_rate, -turn_rate],
            commands: self.flight.cruise_commands(),
        };
        self.flight.start(block, lane, key, start);

        let position = [x, y, -depth];
        let room = config.goal_radius + self.rewards.safe_distance;
        let waypoints = self.route.draw(rng, position, |point| self.obstacles.is_clear(point, room))?;
        self.ending.clear(block, lane);
        self.progress.clear(block, lane);
        set_lane(&mut self.progress.get_mut(block).goal, lane, waypoints[0]);
        set_lane(&mut block[self.waypoints], lane, waypoints.as_flattened().iter().copied());
        self.obstacles.reset(&mut block[self.obstacle_rows], lane, rng, &clearings(config, room, position, &waypoints))
    }

    fn restore(&self, block: &mut [Row], lane: usize, key: EpisodeKey) {
        self.flight.restore(block, lane, key);
    }

    #[inline(always)]
    fn refresh<S: Simd>(&self, simd: S, block: &mut [Row], clock: &EpisodeClock) {
        match &self.kind {
            Kind::Level(_) => self.flight.water.refresh(block),
            Kind::Spatial(spatial) => self.flight.water.set_depth(block, splat(simd, spatial.floor_depth)),
        }
        self.sense(block, clock, &self.flight.pose(simd, block), &Stride::none(simd));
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
        let from = self.flight.pose(simd, block);
        let energy_before = self.flight.energy(block).load(simd);
        let rudder = self.command(simd, block, actions);
        let diverged = self.flight.fly(simd, block, clock);
        let pose = self.flight.pose(simd, block);

        let mut progress = *self.progress.get(block);
        let goal = load(simd, &progress.goal);
        let reached = progress.reached.load(simd);
        let mut stride = Stride::between(&from, &pose, config.step_seconds);
        let passed =
            route::count_passed(&block[self.waypoints], reached, goal, config.goal_radius, pose.position, &mut stride);
        let collided = self.sense(block, clock, &pose, &stride);
        let stayed = self.is_in_bounds(pose.position, stride.at(stride.last_share))
            & self.is_in_bounds(pose.position, stride.apex());
        let left = !collided & !stayed;
        let passed = (collided | left).select(zero, passed);
        let is_at_a_waypoint = passed.simd_gt(0.0);
        let arrived = is_at_a_waypoint & (reached + passed).simd_ge(self.route.count() as f64);
        let ending = Ending { arrived, collided, left };
        self.ending.get_mut(block).store(simd, &ending);

        progress.reached.store(reached + passed);
        progress.path.store(progress.path.load(simd) + dot(stride.chord, stride.chord).sqrt());
        if is_at_a_waypoint.any_true() {
            progress.goal = route::next_waypoints(&block[self.waypoints], progress.reached);
        }
        *self.progress.get_mut(block) = progress;

        let rewards = &self.rewards;
        let before = minus(goal, from.position);
        let after = minus(goal, pose.position);
        let waypoint_reward = self.kind.spatial().map_or(0.0, |spatial| spatial.waypoint_reward);
        let reward = Reward {
            progress: (dot(before, before).sqrt() - dot(after, after).sqrt()) * rewards.progress_reward,
            time: zero - rewards.step_penalty,
            rudder: rudder.abs() * -config.rudder_penalty,
            energy: (energy_before - self.flight.energy(block).load(simd)) * config.energy_penalty,
            proximity: rewards.proximity(nearest_echo(simd, &block[self.distances], self.cones.range)),
            waypoint: arrived.select(passed - 1.0, passed) * waypoint_reward,
            ending: rewards.ending(simd, &ending),
        };
        Outcome { reward: reward.total(terms), terminated: ending.any(), diverged }
    }

    #[inline(always)]
    fn observe<S: Simd>(&self, simd: S, block: &[Row], out: &mut Readout<Component>) {
        for (beam, distance) in block[self.distances].iter().enumerate() {
            out.put(distance.load(simd) / self.cones.range, || {
                Component::beam(beam, self.cones.angles[beam], self.cones.range, 0.5)
            });
        }
        let progress = self.progress.get(block);
        self.instruments().observe(block, load(simd, &progress.goal), progress.reached.load(simd), out);
    }

    #[inline(always)]
    fn report<S: Simd>(&self, _: S, block: &[Row], out: &mut Readout<InfoKey>) {
        let progress = self.progress.get(block);
        self.ending.get(block).report(out);
        out.value("path_m", "m", progress.path);
        out.value("energy_j", "J", self.flight.energy(block));
        if self.kind.spatial().is_some() {
            out.value("waypoints_reached", "1", progress.reached);
        }
    }

    #[inline(always)]
    fn report_true_state<S: Simd>(&self, simd: S, block: &[Row], out: &mut Readout<InfoKey>) {
        self.instruments().report_true_state(simd, block, out);
        if let Kind::Level(_) = self.kind {
            let mut movers = NearestMovers::none(simd, self.cones.range);
            if let Some(map) = block.get(self.obstacle_rows.range()) {
                let pose = self.flight.pose(simd, block);
                let velocity = self.instruments().ground_velocity(block, &pose);
                movers.search(&self.obstacles, map, block[self.time][0].load(simd), &pose, velocity);
            }
            movers.report(out);
        }
    }

    fn scene(&self, block: &[Row], clock: &EpisodeClock, lane: usize) -> Scene {
        let config = &self.config;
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
            beams: self.cones.angles.iter().zip(&block[self.distances]).map(beam).collect(),
            waypoints: block[self.waypoints].as_chunks().0.iter().map(waypoint).collect(),
            waypoints_reached: self.progress.get(block).reached.0[lane] as u32,
            floor_depth: self.kind.spatial().map(|spatial| spatial.floor_depth),
            ..self.flight.scene(block, lane)
        };
        match &self.kind {
            Kind::Level(_) => scene.actuators = vec![scene.actuators.swap_remove(self.level_rudder())],
            Kind::Spatial(spatial) => {
                for (shown, actuator) in scene.actuators.iter_mut().zip(&self.flight.actuators) {
                    if actuator.role() == Role::Propeller {
                        shown.limit *= 1.0 + spatial.thrust_range;
                    }
                }
            }
        }
        self.obstacles.show(&block[self.obstacle_rows], lane, clock.steps.0[lane] * config.step_seconds, &mut scene);
        scene
    }
}
