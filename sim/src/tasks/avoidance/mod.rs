//! Steer a point mass among circles to a goal, by sonar.

mod config;
mod placement;
mod sonar;

use std::f64::consts::PI;

use bytemuck::{Pod, Zeroable};
use fearless_simd::prelude::*;

use self::config::AvoidanceConfig;
use self::placement::Placement;
use self::sonar::Sonar;
use crate::config::Keys;
use crate::lanes::{Lanes, Mask, Row, atan2, sin_cos, splat, store, wrap};
use crate::random::Clock;
use crate::scene::{Actuator, Beam, Rectangle, Scene, View};
use crate::task::{Beginning, Details, Outcome, Task};
use crate::{ActionSpace, Component, Error, InfoKey, Spec};

/// A block is these rows, then each beam's distance, then x and y of each random obstacle. Snapshots store that order.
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

const STATE_ROWS: usize = size_of::<State>() / size_of::<Row>();

enum Map {
    Fixed(Vec<[f64; 3]>),
    Random(Placement),
}

pub struct Avoidance {
    config: AvoidanceConfig,
    sonar: Sonar,
    map: Map,
    /// Metres in one step.
    stride: f64,
    goal: Rectangle,
    arena: Rectangle,
}

impl Avoidance {
    pub fn new(keys: &mut Keys) -> Result<Self, Error> {
        let mut config = keys.read(AvoidanceConfig::default())?;
        config.check()?;
        let map = match config.obstacles.take() {
            Some(obstacles) => Map::Fixed(obstacles),
            None => Map::Random(Placement::new(config.obstacle_count, config.obstacle_radius, config.obstacle_area)?),
        };
        let corner = |side: f64| config.goal.map(|centre| centre + side * config.goal_half_width);
        Ok(Self {
            sonar: Sonar::new(config.beams, config.field_of_view_deg, config.sonar_range, config.sonar_resolution),
            map,
            stride: config.speed * config.step_seconds,
            goal: Rectangle { min: corner(-1.0), max: corner(1.0) },
            arena: Rectangle { min: [config.arena[0]; 2], max: [config.arena[1]; 2] },
            config,
        })
    }

    fn split<'a>(&self, block: &'a [Row]) -> (&'a State, &'a [Row], &'a [Row]) {
        let (state, rest) = block.split_at(STATE_ROWS);
        let (distances, centres) = rest.split_at(self.config.beams);
        (&bytemuck::cast_slice(state)[0], distances, centres)
    }

    fn split_mut<'a>(&self, block: &'a mut [Row]) -> (&'a mut State, &'a mut [Row], &'a mut [Row]) {
        let (state, rest) = block.split_at_mut(STATE_ROWS);
        let (distances, centres) = rest.split_at_mut(self.config.beams);
        (&mut bytemuck::cast_slice_mut(state)[0], distances, centres)
    }

    fn obstacle_count(&self) -> usize {
        match &self.map {
            Map::Fixed(obstacles) => obstacles.len(),
            Map::Random(placement) => placement.count,
        }
    }

    /// x, y and radius.
    #[inline(always)]
    fn obstacle(&self, centres: &[Row], index: usize) -> (Row, Row, f64) {
        match &self.map {
            Map::Fixed(obstacles) => {
                let [x, y, radius] = obstacles[index];
                (Row([x; _]), Row([y; _]), radius)
            }
            Map::Random(placement) => (centres[2 * index], centres[2 * index + 1], placement.radius),
        }
    }

    /// Measures every beam. Returns the lanes where the stride that ends here touches an obstacle.
    #[inline(always)]
    fn sweep<S: Simd>(&self, simd: S, block: &mut [Row], (sin, cos): (Lanes<S>, Lanes<S>)) -> Mask<S> {
        let (state, distances, centres) = self.split_mut(block);
        let (x, y) = (state.x.load(simd), state.y.load(simd));
        let horizon = self.sonar.range.max(self.stride);
        let mut touched = Mask::splat(simd, false);
        distances.fill(Row([self.sonar.range; _]));
        for index in 0..self.obstacle_count() {
            let (centre_x, centre_y, radius) = self.obstacle(centres, index);
            let (east, north) = (centre_x.load(simd) - x, centre_y.load(simd) - y);
            // The margin keeps rounding from making a lane's result depend on whether its neighbours are near.
            if (east * east + north * north).simd_gt((horizon + radius).powi(2) * 1.001).all_true() {
                continue;
            }
            let (ahead, port) = (east * cos + north * sin, north * cos - east * sin);
            let beyond_stride = ahead - ahead.max(-self.stride).min(0.0);
            touched |= (beyond_stride * beyond_stride + port * port).simd_le(radius * radius);
            self.sonar.echo(distances, ahead, port, radius);
        }
        touched
    }

    #[inline(always)]
    fn goal_distance<S: Simd>(&self, x: Lanes<S>, y: Lanes<S>) -> Lanes<S> {
        let (east, north) = (self.config.goal[0] - x, self.config.goal[1] - y);
        (east * east + north * north).sqrt()
    }
}

#[inline(always)]
fn contains<S: Simd>(Rectangle { min, max }: Rectangle, x: Lanes<S>, y: Lanes<S>) -> Mask<S> {
    x.simd_ge(min[0]) & x.simd_le(max[0]) & y.simd_ge(min[1]) & y.simd_le(max[1])
}

impl Task for Avoidance {
    fn spec(&self) -> Spec {
        let (config, obstacles) = (&self.config, self.obstacle_count());
        let random_obstacles = if matches!(self.map, Map::Random(_)) { obstacles } else { 0 };
        let reading = |beam| Component::new(format!("sonar_{beam}"), "sonar_range", [0.0, 1.0], 0.5);
        let coordinate = |name| Component::new(name, "m", config.arena, config.arena[1] - config.arena[0]);
        let step_cost = 20 + 2 * config.beams + obstacles * (2 + config.beams) / 3;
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
            state_size: STATE_ROWS + config.beams + 2 * random_obstacles,
            step_cost,
            reset_cost: step_cost + 50 * random_obstacles,
        }
    }

    fn details(&self) -> Details {
        let turns = self.config.turns_deg.iter().enumerate();
        let straightest = turns.min_by(|a, b| a.1.abs().total_cmp(&b.1.abs())).map_or(0, |(index, _)| index);
        Details {
            reward_terms: vec!["reward_progress", "reward_time", "reward_turn", "reward_proximity", "reward_ending"],
            true_state: vec![
                InfoKey::value("true_x", "m"),
                InfoKey::value("true_y", "m"),
                InfoKey::value("true_heading", "rad"),
            ],
            idle_action: straightest as f64,
        }
    }

    fn reset(&self, block: &mut [Row], Beginning { lane, rng, start, .. }: Beginning) -> Result<(), &'static str> {
        block[..STATE_ROWS].iter_mut().for_each(|row| row.0[lane] = 0.0);
        let (state, _, centres) = self.split_mut(block);
        let heading = self.config.start_heading_deg.to_radians();
        let usual = [self.config.start[0], self.config.start[1], heading - (heading / (2.0 * PI)).round() * 2.0 * PI];
        for (row, &value) in [&mut state.x, &mut state.y, &mut state.heading].into_iter().zip(start.unwrap_or(&usual)) {
            row.0[lane] = value;
        }
        if let Map::Random(placement) = &self.map {
            let drawn = placement.draw(rng).ok_or("found no room for its obstacles (lower \"obstacle_count\")")?;
            for (row, &coordinate) in centres.iter_mut().zip(drawn.as_flattened()) {
                row.0[lane] = coordinate;
            }
        }
        Ok(())
    }

    #[inline(always)]
    fn refresh<S: Simd>(&self, simd: S, block: &mut [Row], _: &Clock) {
        let direction = sin_cos(self.split(block).0.heading.load(simd));
        self.sweep(simd, block, direction);
    }

    #[inline(always)]
    fn step<S: Simd>(&self, simd: S, block: &mut [Row], _: &Clock, actions: &[Row], terms: &mut [Row]) -> Outcome<S> {
        let config = &self.config;
        let (state, ..) = self.split_mut(block);
        let turn_deg =
            Row(actions[0].0.map(|index| config.turns_deg[(index as usize).min(config.turns_deg.len() - 1)]))
                .load(simd);
        let turn = turn_deg * (PI / 180.0);
        let heading = wrap(state.heading.load(simd) + turn);
        let (sin, cos) = sin_cos(heading);
        let (old_x, old_y) = (state.x.load(simd), state.y.load(simd));
        let (x, y) = (old_x + cos * self.stride, old_y + sin * self.stride);
        state.x.store(x);
        state.y.store(y);
        state.heading.store(heading);
        state.turn.store(turn);
        state.path.store(state.path.load(simd) + self.stride);

        let collided = self.sweep(simd, block, (sin, cos));
        let left = !collided & !contains(self.arena, x, y);
        let arrived = !collided & !left & contains(self.goal, x, y);
        let (state, distances, _) = self.split_mut(block);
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
        let (state, distances, _) = self.split(block);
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
        let (state, distances, centres) = self.split(block);
        let turn = state.turn.0[lane];
        let limit = self.config.turns_deg.iter().fold(0.0, |limit, turn| turn.abs().max(limit)).to_radians();
        let beam = |(angle, row): (&f64, &Row)| Beam {
            angle: angle.to_radians(),
            distance: row.0[lane].max(0.0),
            echo: row.0[lane] < self.sonar.range,
            ..Beam::default()
        };
        let obstacles = (0..self.obstacle_count()).map(|index| self.obstacle(centres, index));
        Scene {
            view: View::Top,
            position: [state.x.0[lane], state.y.0[lane], 0.0],
            attitude: [0.0, 0.0, state.heading.0[lane]],
            velocity: [self.config.speed, 0.0, 0.0],
            rates: [0.0, 0.0, turn / self.config.step_seconds],
            actuators: vec![Actuator { name: "turn", unit: "rad", commanded: turn, actual: turn, limit }],
            goal: Some(self.goal),
            arena: Some(self.arena),
            obstacles: obstacles.map(|(x, y, radius)| [x.0[lane], y.0[lane], radius]).collect(),
            beams: self.sonar.angles_deg.iter().zip(distances).map(beam).collect(),
            ..Scene::default()
        }
    }
}
