//! Steer a point mass among circles to a goal, by sonar.

mod config;
mod sonar;

use std::f64::consts::PI;

use bytemuck::{Pod, Zeroable};
use fearless_simd::prelude::*;

use self::config::AvoidanceConfig;
use self::sonar::Sonar;
use crate::config::{Drawn, Keys};
use crate::files::obstacles::{self, Arena, Obstacle, Shapes};
use crate::lanes::{Lanes, Mask, Row, atan2, clear_lane, load, rows_in, sin_cos, splat, split, split_mut, store, wrap};
use crate::random::Clock;
use crate::scene::{Actuator, Beam, Rectangle, Scene, View};
use crate::task::{Beginning, Details, Outcome, Task};
use crate::world::placement::{self, Placement};
use crate::world::spatial_index::{SearchArea, SpatialIndex};
use crate::world::stride::passes_within;
use crate::world::water::{Exposure, Water};
use crate::{ActionSpace, Component, Error, InfoKey, Spec};

/// A block is these rows, then each beam's distance, then the random obstacles' rows, then the water's.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct State {
    x: Row,
    y: Row,
    heading: Row,
    turn: Row,
    path: Row,
    /// At the goal, collided, out of bounds.
    endings: [Row; 3],
}

/// Up to this many obstacles, sensing them all is quicker than finding the near ones.
const FEW_OBSTACLES: usize = 16;

pub struct Avoidance {
    config: AvoidanceConfig,
    sonar: Sonar,
    /// x, y, radius.
    obstacles: SpatialIndex<3>,
    /// None on a fixed map.
    placement: Option<Placement>,
    water: Water,
    /// Metres in one step.
    stride: f64,
    goal: Rectangle,
    arena: Rectangle,
}

/// Where a step ended, and how it got there.
struct Arrival<S: Simd> {
    position: [Lanes<S>; 2],
    /// The sine and cosine of the heading.
    direction: (Lanes<S>, Lanes<S>),
    /// Over the ground.
    stride: [Lanes<S>; 2],
}

impl Avoidance {
    pub fn new(keys: &mut Keys) -> Result<Self, Error> {
        let config = keys.read(AvoidanceConfig::default())?;
        config.check()?;
        let AvoidanceConfig { obstacle_count: count, obstacle_radius: radius, .. } = config;
        let arena = Arena { sides: config.arena, floor_depth: None };
        let (obstacles, placement) = match obstacles::read(keys, Shapes::Circles, arena)? {
            Some(map) => {
                config.check_for_fixed_map()?;
                let circles = map
                    .into_iter()
                    .filter_map(|obstacle| if let Obstacle::Circle(circle) = obstacle { Some(circle) } else { None });
                (SpatialIndex::fixed(circles.collect()), None)
            }
            None => (
                SpatialIndex::drawn(count, radius, config.sonar_range),
                Some(Placement::new(count, radius, config.obstacle_area, &[start_clearing(&config)])?),
            ),
        };
        let corner = |side: f64| config.goal.map(|centre| centre + side * config.goal_half_width);
        Ok(Self {
            sonar: Sonar::new(config.beams, config.field_of_view_deg, config.sonar_range, config.sonar_resolution),
            obstacles,
            placement,
            water: Water::new(keys, Exposure::Currents, config.step_seconds)?,
            stride: config.speed * config.step_seconds,
            goal: Rectangle { min: corner(-1.0), max: corner(1.0) },
            arena: Rectangle { min: [config.arena[0]; 2], max: [config.arena[1]; 2] },
            config,
        })
    }

    /// The state, the distances, the obstacles and the water.
    #[inline(always)]
    fn split<'a>(&self, block: &'a [Row]) -> (&'a State, &'a [Row], &'a [Row], &'a [Row]) {
        let (state, rest) = split(block);
        let (distances, rest) = rest.split_at(self.config.beams);
        let (obstacles, water) = rest.split_at(self.obstacles.rows());
        (state, distances, obstacles, water)
    }

    #[inline(always)]
    fn split_mut<'a>(&self, block: &'a mut [Row]) -> (&'a mut State, &'a mut [Row], &'a mut [Row], &'a mut [Row]) {
        let (state, rest) = split_mut(block);
        let (distances, rest) = rest.split_at_mut(self.config.beams);
        let (obstacles, water) = rest.split_at_mut(self.obstacles.rows());
        (state, distances, obstacles, water)
    }

    /// Measures every beam. Returns the lanes where the stride touches an obstacle.
    #[inline(always)]
    fn sweep<S: Simd>(&self, simd: S, block: &mut [Row], arrival: &Arrival<S>) -> Mask<S> {
        let (&Arrival { position: [x, y], direction: (sin, cos), stride }, zero) = (arrival, splat(simd, 0.0));
        let (_, distances, rows, _) = self.split_mut(block);
        let stride_squared = stride[0] * stride[0] + stride[1] * stride[1];
        // The margin keeps rounding from making a lane's result depend on whether its neighbours are near.
        let (reach, per_stride_squared) =
            (stride_squared.sqrt().max(self.sonar.range) * 1.001, stride_squared.max(1e-300).recip());
        let are_few = self.obstacles.count() <= FEW_OBSTACLES;
        let near = match are_few {
            true => Vec::new(),
            false => self.obstacles.near(rows, SearchArea { centre: [x, y], reach, ahead: [zero; 2], behind: zero }),
        };
        let mut touched = Mask::splat(simd, false);
        distances.fill(Row::splat(self.sonar.range));
        for index in 0..if are_few { self.obstacles.count() } else { near.len() } {
            let [centre_x, centre_y, radius] = match near.get(index) {
                Some(circle) => load(simd, circle),
                None => self.obstacles.circle(simd, rows, index),
            };
            let (east, north) = (centre_x - x, centre_y - y);
            if (east * east + north * north).simd_gt((reach + radius) * (reach + radius)).all_true() {
                continue;
            }
            let back = ((east * stride[0] + north * stride[1]) * per_stride_squared).max(-1.0).min(0.0);
            let (east_of_path, north_of_path) = (east - stride[0] * back, north - stride[1] * back);
            touched |= (east_of_path * east_of_path + north_of_path * north_of_path).simd_le(radius * radius);
            self.sonar.echo(distances, east * cos + north * sin, north * cos - east * sin, radius);
        }
        touched
    }

    #[inline(always)]
    fn goal_distance<S: Simd>(&self, x: Lanes<S>, y: Lanes<S>) -> Lanes<S> {
        let (east, north) = (self.config.goal[0] - x, self.config.goal[1] - y);
        (east * east + north * north).sqrt()
    }
}

/// No random obstacle covers the start.
fn start_clearing(config: &AvoidanceConfig) -> [f64; 3] {
    [config.start[0], config.start[1], 0.0]
}

#[inline(always)]
fn contains<S: Simd>(Rectangle { min, max }: Rectangle, x: Lanes<S>, y: Lanes<S>) -> Mask<S> {
    x.simd_ge(min[0]) & x.simd_le(max[0]) & y.simd_ge(min[1]) & y.simd_le(max[1])
}

impl Task for Avoidance {
    fn spec(&self) -> Spec {
        let config = &self.config;
        let near = self.obstacles.most_near(config.sonar_range, 2.0 * config.obstacle_radius);
        let reading = |beam| Component::beam(beam, [self.sonar.angles_deg[beam].to_radians(), 0.0], 0.5);
        let coordinate = |name| Component::new(name, "m", config.arena, config.arena[1] - config.arena[0]);
        let step_cost = 20 + 2 * config.beams + near * (2 + config.beams) / 3 + self.water.cost();
        Spec {
            observations: (0..config.beams)
                .map(reading)
                .chain([Component::symmetric("goal_bearing", "180 deg", 1.0, 0.25)])
                .collect(),
            actions: ActionSpace::Discrete(config.turns_deg.iter().map(|turn| format!("turn {turn:+} deg")).collect()),
            start: vec![coordinate("x"), coordinate("y"), Component::symmetric("heading", "rad", PI, 1.0)],
            infos: vec![
                InfoKey::flag("is_success"),
                InfoKey::flag("collision"),
                InfoKey::flag("out_of_bounds"),
                InfoKey::value("path_m", "m"),
            ],
            step_seconds: config.step_seconds,
            state_size: rows_in::<State>() + config.beams + self.obstacles.rows() + self.water.rows(),
            step_cost,
            reset_cost: step_cost + 20 * self.obstacles.rows(),
        }
    }

    fn details(&self) -> Details {
        Details {
            reward_terms: vec!["reward_progress", "reward_time", "reward_turn", "reward_proximity", "reward_ending"],
            true_state: vec![
                InfoKey::value("true_x", "m"),
                InfoKey::value("true_y", "m"),
                InfoKey::value("true_heading", "rad"),
            ],
            idle_action: super::nearest_to_zero(&self.config.turns_deg),
        }
    }

    fn reset(&self, block: &mut [Row], Beginning { lane, rng, key, start }: Beginning) -> Result<(), &'static str> {
        clear_lane(&mut block[..rows_in::<State>()], lane);
        let (state, _, obstacles, water) = self.split_mut(block);
        self.water.reset(water, lane, key, [0.0; 3]);
        // A fixed heading takes no draw, which would shift those of the map.
        let heading = match self.config.start_heading_deg {
            Drawn::Fixed(degrees) => degrees.to_radians(),
            drawn => drawn.draw(rng).to_radians(),
        };
        let usual = [self.config.start[0], self.config.start[1], heading - (heading / (2.0 * PI)).round() * 2.0 * PI];
        for (row, &value) in [&mut state.x, &mut state.y, &mut state.heading].into_iter().zip(start.unwrap_or(&usual)) {
            row.0[lane] = value;
        }
        if let Some(placement) = &self.placement {
            let centres = placement.draw(rng, &[start_clearing(&self.config)]).ok_or(placement::JAMMED)?;
            let mut circles: Vec<_> = centres.into_iter().map(|[x, y]| [x, y, placement.radius]).collect();
            self.obstacles.place(obstacles, lane, &mut circles);
        }
        Ok(())
    }

    #[inline(always)]
    fn refresh<S: Simd>(&self, simd: S, block: &mut [Row], _: &Clock) {
        let state = self.split(block).0;
        let (position, direction) = ([state.x.load(simd), state.y.load(simd)], sin_cos(state.heading.load(simd)));
        self.sweep(simd, block, &Arrival { position, direction, stride: [splat(simd, 0.0); 2] });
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
        let config = &self.config;
        let (state, _, _, water) = self.split_mut(block);
        let turn_deg =
            Row(actions[0].0.map(|index| config.turns_deg[(index as usize).min(config.turns_deg.len() - 1)]))
                .load(simd);
        let turn = turn_deg * (PI / 180.0);
        let heading = wrap(state.heading.load(simd) + turn);
        let (sin, cos) = sin_cos(heading);
        let (old_x, old_y) = (state.x.load(simd), state.y.load(simd));
        let (mut stride, mut length) = ([cos * self.stride, sin * self.stride], splat(simd, self.stride));
        if self.water.is_on() {
            let [east, north, _] = self.water.carry(water, clock, [splat(simd, 0.0); 3], splat(simd, 0.0));
            stride = [stride[0] + east, stride[1] + north];
            length = (stride[0] * stride[0] + stride[1] * stride[1]).sqrt();
        }
        let (x, y) = (old_x + stride[0], old_y + stride[1]);
        state.x.store(x);
        state.y.store(y);
        state.heading.store(heading);
        state.turn.store(turn);
        state.path.store(state.path.load(simd) + length);

        let collided = self.sweep(simd, block, &Arrival { position: [x, y], direction: (sin, cos), stride });
        let left = !collided & !contains(self.arena, x, y);
        let mut is_at_goal = contains(self.goal, x, y);
        // The paper tests only where a step ends, but a long stride must not jump the goal.
        let is_long = length.simd_gt(config.goal_half_width / 2.0);
        if is_long.any_true() {
            let zero = splat(simd, 0.0);
            let to_goal = [config.goal[0] - x, config.goal[1] - y, zero];
            is_at_goal |= is_long & passes_within(to_goal, [stride[0], stride[1], zero], zero + config.goal_half_width);
        }
        let arrived = !collided & !left & is_at_goal;
        let (state, distances, ..) = self.split_mut(block);
        let mut nearest = splat(simd, self.sonar.range);
        for row in distances {
            nearest = nearest.min(row.load(simd));
        }
        let progress = self.goal_distance(old_x, old_y) - self.goal_distance(x, y);
        let proximity = (1.0 - self.sonar.reading(nearest) * config.safe_distance.recip()).max(0.0);
        let (zero, terminated) = (splat(simd, 0.0), arrived | collided | left);
        let mut parts = [
            progress * config.progress_reward,
            zero - config.step_penalty,
            turn_deg.abs() * (config.turn_penalty / -10.0),
            proximity * -config.proximity_penalty,
            zero,
        ];
        for part in &mut parts {
            *part = terminated.select(zero, *part);
        }
        let endings =
            [(arrived, config.goal_reward), (collided, config.collision_reward), (left, config.out_of_bounds_reward)];
        for (row, (ended, final_reward)) in state.endings.iter_mut().zip(endings) {
            row.store_flags(simd, ended);
            parts[4] = ended.select(splat(simd, final_reward), parts[4]);
        }
        store(terms, parts);
        let reward = parts[0] + parts[1] + parts[2] + parts[3] + parts[4];
        Outcome { reward, terminated, diverged: Mask::splat(simd, false) }
    }

    #[inline(always)]
    fn observe<S: Simd>(&self, simd: S, block: &[Row], observations: &mut [Row]) {
        let (state, distances, ..) = self.split(block);
        for (observation, distance) in observations.iter_mut().zip(distances) {
            observation.store(self.sonar.reading(distance.load(simd)) * self.sonar.range.recip());
        }
        let (east, north) = (self.config.goal[0] - state.x.load(simd), self.config.goal[1] - state.y.load(simd));
        let bearing = wrap(atan2(north, east) - state.heading.load(simd));
        let resolution = self.config.bearing_resolution_deg;
        let notches = (bearing * resolution.to_radians().recip()).round_ties_even();
        // Adding zero turns -0 into 0.
        observations[distances.len()].store(notches * (resolution / 180.0) + 0.0);
    }

    #[inline(always)]
    fn report<S: Simd>(&self, _: S, block: &[Row], infos: &mut [Row], true_state: &mut [Row]) {
        let state = self.split(block).0;
        infos[..3].copy_from_slice(&state.endings);
        infos[3] = state.path;
        true_state.copy_from_slice(&block[..true_state.len()]);
    }

    fn scene(&self, block: &[Row], _: &Clock, lane: usize) -> Scene {
        let (state, distances, obstacles, water) = self.split(block);
        let turn = state.turn.0[lane];
        let limit = self.config.turns_deg.iter().fold(0.0, |limit, turn| turn.abs().max(limit)).to_radians();
        let beam = |(angle, row): (&f64, &Row)| Beam {
            angle: angle.to_radians(),
            distance: row.0[lane].max(0.0),
            echo: row.0[lane] < self.sonar.range,
            ..Beam::default()
        };
        Scene {
            view: View::Top,
            position: [state.x.0[lane], state.y.0[lane], 0.0],
            attitude: [0.0, 0.0, state.heading.0[lane]],
            velocity: [self.config.speed, 0.0, 0.0],
            rates: [0.0, 0.0, turn / self.config.step_seconds],
            actuators: vec![Actuator { name: "turn", unit: "rad", commanded: turn, actual: turn, limit }],
            goal: Some(self.goal),
            arena: Some(self.arena),
            obstacles: self.obstacles.all(obstacles, lane).collect(),
            water_velocity: self.water.lane_velocity(water, lane),
            beams: self.sonar.angles_deg.iter().zip(distances).map(beam).collect(),
            ..Scene::default()
        }
    }
}
