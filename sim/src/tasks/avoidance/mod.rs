//! Steer a point mass among circles to a goal, by sonar.

mod config;
mod sonar;

use std::f64::consts::PI;

use fearless_simd::prelude::*;

use self::config::{AvoidanceConfig, DEFAULT_REWARDS};
use self::sonar::Sonar;
use super::goal::{Ending, EndingFlags, GoalRewards, nearest_echo};
use crate::config::{Drawn, Keys};
use crate::files::obstacles::{self, Arena, Obstacle, Shapes};
use crate::lanes::{Lanes, Mask, Row, atan2, load, sin_cos, splat, wrap};
use crate::layout::{Layout, Slot, Span, named_rows, spans_mut};
use crate::random::{EpisodeClock, EpisodeKey};
use crate::readout::Readout;
use crate::scene::{Actuator, Beam, Rectangle, Scene, View};
use crate::task::{Cost, Outcome, ResetContext, Task, TaskSpec, reward_terms};
use crate::world::placement::{self, Placement};
use crate::world::spatial_index::{NearItems, SearchArea, SpatialIndex};
use crate::world::stride::passes_within;
use crate::world::water::{Exposure, Water};
use crate::{ActionSpace, Component, Error, InfoKey};

named_rows! {
    struct Point {
        x: Row,
        y: Row,
        heading: Row,
        /// The last step's turn.
        turn: Row,
        /// The distance travelled so far.
        path: Row,
    }
}

reward_terms!(progress, time, turn, proximity, ending);

/// Up to this many obstacles, sensing them all is quicker than finding the near ones.
const FEW_OBSTACLES: usize = 16;

pub struct Avoidance {
    config: AvoidanceConfig,
    rewards: GoalRewards,
    sonar: Sonar,
    /// Each is its x, y and radius.
    obstacles: SpatialIndex<3>,
    /// None on a fixed map.
    placement: Option<Placement>,
    water: Water,
    /// Metres in one step.
    stride: f64,
    goal: Rectangle,
    arena: Rectangle,
    point: Slot<Point>,
    ending: Slot<EndingFlags>,
    distances: Span,
    obstacle_rows: Span,
}

/// Where a step ended, and how it got there.
struct Arrival<S: Simd> {
    position: [Lanes<S>; 2],
    /// The sine and cosine of the heading.
    direction: (Lanes<S>, Lanes<S>),
    /// How far it came over the ground.
    stride: [Lanes<S>; 2],
}

impl Avoidance {
    pub fn new(keys: &mut Keys, layout: &mut Layout) -> Result<Self, Error> {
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
            rewards: DEFAULT_REWARDS.read(keys)?,
            point: layout.slot("point"),
            ending: layout.slot("ending"),
            distances: layout.section("sonar.distances", config.beams),
            water: Water::new(keys, layout, Exposure::Currents, config.step_seconds)?,
            obstacle_rows: layout.map("obstacles", obstacles.rows()),
            obstacles,
            placement,
            stride: config.speed * config.step_seconds,
            goal: Rectangle { min: corner(-1.0), max: corner(1.0) },
            arena: Rectangle { min: [config.arena[0]; 2], max: [config.arena[1]; 2] },
            config,
        })
    }

    /// Measures every beam. Returns the lanes where the stride touches an obstacle.
    #[inline(always)]
    fn sense<S: Simd>(&self, simd: S, block: &mut [Row], arrival: &Arrival<S>) -> Mask<S> {
        let &Arrival { position: [x, y], direction: (sin, cos), stride } = arrival;
        let zero = splat(simd, 0.0);
        let [distances, rows] = spans_mut(block, [self.distances, self.obstacle_rows]);
        let stride_squared = stride[0] * stride[0] + stride[1] * stride[1];
        // The margin keeps rounding from making a lane's result depend on whether its neighbours are near.
        let reach = stride_squared.sqrt().max(self.sonar.range) * 1.001;
        let per_stride_squared = stride_squared.max(1e-300).recip();
        let are_few = self.obstacles.count() <= FEW_OBSTACLES;
        let mut room = NearItems::new();
        let near = match are_few {
            true => &[],
            false => self.obstacles.near(
                rows,
                SearchArea { centre: [x, y], reach, ahead: [zero; 2], behind: zero },
                &mut room,
            ),
        };
        let mut touched = Mask::splat(simd, false);
        distances.fill(Row::splat(self.sonar.range));
        for index in 0..if are_few { self.obstacles.count() } else { near.len() } {
            let [centre_x, centre_y, radius] = match near.get(index) {
                Some(circle) => load(simd, circle),
                None => self.obstacles.circle(simd, rows, index),
            };
            let [east, north] = [centre_x - x, centre_y - y];
            if (east * east + north * north).simd_gt((reach + radius) * (reach + radius)).all_true() {
                continue;
            }
            let back = ((east * stride[0] + north * stride[1]) * per_stride_squared).max(-1.0).min(0.0);
            let [east_of_path, north_of_path] = [east - stride[0] * back, north - stride[1] * back];
            touched |= (east_of_path * east_of_path + north_of_path * north_of_path).simd_le(radius * radius);
            self.sonar.echo(distances, east * cos + north * sin, north * cos - east * sin, radius);
        }
        touched
    }

    #[inline(always)]
    fn goal_distance<S: Simd>(&self, x: Lanes<S>, y: Lanes<S>) -> Lanes<S> {
        let [east, north] = [self.config.goal[0] - x, self.config.goal[1] - y];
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
    const REWARD_TERMS: &[&str] = REWARD_NAMES;

    fn spec(&self) -> TaskSpec {
        let config = &self.config;
        let near = self.obstacles.most_near(config.sonar_range, 2.0 * config.obstacle_radius);
        let coordinate = |name| Component::new(name, "m", config.arena, config.arena[1] - config.arena[0]);
        let step_cost = 20 + 2 * config.beams + near * (2 + config.beams) / 3 + self.water.cost();
        TaskSpec {
            actions: ActionSpace::Discrete(config.turns_deg.iter().map(|turn| format!("turn {turn:+} deg")).collect()),
            idle_action: super::idle_choice(&config.turns_deg),
            start: vec![coordinate("x"), coordinate("y"), Component::symmetric("heading", "rad", PI, 1.0)],
            step_seconds: config.step_seconds,
            cost: Cost { step: step_cost, reset: step_cost + 20 * self.obstacles.rows() },
        }
    }

    fn reset(
        &self,
        block: &mut [Row],
        ResetContext { lane, rng, key, start }: ResetContext,
    ) -> Result<(), &'static str> {
        self.point.clear(block, lane);
        self.ending.clear(block, lane);
        self.water.reset(block, lane, key, [0.0; 3]);
        // A fixed heading takes no draw, which would shift those of the map.
        let heading = match self.config.start_heading_deg {
            Drawn::Fixed(degrees) => degrees.to_radians(),
            drawn => drawn.draw(rng).to_radians(),
        };
        let usual = [self.config.start[0], self.config.start[1], heading - (heading / (2.0 * PI)).round() * 2.0 * PI];
        let point = self.point.get_mut(block);
        for (row, &value) in [&mut point.x, &mut point.y, &mut point.heading].into_iter().zip(start.unwrap_or(&usual)) {
            row.0[lane] = value;
        }
        if let Some(placement) = &self.placement {
            let centres = placement.draw(rng, &[start_clearing(&self.config)]).ok_or(placement::JAMMED)?;
            let mut circles: Vec<_> = centres.into_iter().map(|[x, y]| [x, y, placement.radius]).collect();
            self.obstacles.place(&mut block[self.obstacle_rows], lane, &mut circles);
        }
        Ok(())
    }

    fn restore(&self, _: &mut [Row], _: usize, _: EpisodeKey) {}

    #[inline(always)]
    fn refresh<S: Simd>(&self, simd: S, block: &mut [Row], _: &EpisodeClock) {
        let point = self.point.get(block);
        let arrival = Arrival {
            position: [point.x.load(simd), point.y.load(simd)],
            direction: sin_cos(point.heading.load(simd)),
            stride: [splat(simd, 0.0); 2],
        };
        self.sense(simd, block, &arrival);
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
        let point = self.point.get(block);
        let [old_x, old_y] = [point.x.load(simd), point.y.load(simd)];
        let turn_deg = super::chosen(&config.turns_deg, actions[0]).load(simd);
        let turn = turn_deg * (PI / 180.0);
        let heading = wrap(point.heading.load(simd) + turn);
        let (sin, cos) = sin_cos(heading);
        let mut stride = [cos * self.stride, sin * self.stride];
        let mut length = splat(simd, self.stride);
        if self.water.is_on() {
            let [east, north, _] = self.water.carry(block, clock, [zero; 3], zero);
            stride = [stride[0] + east, stride[1] + north];
            length = (stride[0] * stride[0] + stride[1] * stride[1]).sqrt();
        }
        let [x, y] = [old_x + stride[0], old_y + stride[1]];
        let point = self.point.get_mut(block);
        point.x.store(x);
        point.y.store(y);
        point.heading.store(heading);
        point.turn.store(turn);
        point.path.store(point.path.load(simd) + length);

        let collided = self.sense(simd, block, &Arrival { position: [x, y], direction: (sin, cos), stride });
        let left = !collided & !contains(self.arena, x, y);
        let mut is_at_goal = contains(self.goal, x, y);
        // The paper tests only where a step ends, but a long stride must not jump the goal.
        let is_long = length.simd_gt(config.goal_half_width / 2.0);
        if is_long.any_true() {
            let to_goal = [config.goal[0] - x, config.goal[1] - y, zero];
            is_at_goal |= is_long & passes_within(to_goal, [stride[0], stride[1], zero], zero + config.goal_half_width);
        }
        let ending = Ending { arrived: !collided & !left & is_at_goal, collided, left };
        self.ending.get_mut(block).store(simd, &ending);

        // In this task, an ending's reward takes the place of the others.
        let terminated = ending.any();
        let rewards = &self.rewards;
        let progress = self.goal_distance(old_x, old_y) - self.goal_distance(x, y);
        let nearest = self.sonar.reading(nearest_echo(simd, &block[self.distances], self.sonar.range));
        let reward = Reward {
            progress: terminated.select(zero, progress * rewards.progress_reward),
            time: terminated.select(zero, zero - rewards.step_penalty),
            turn: terminated.select(zero, turn_deg.abs() * (config.turn_penalty / -10.0)),
            proximity: terminated.select(zero, rewards.proximity(nearest)),
            ending: rewards.ending(simd, &ending),
        };
        Outcome { reward: reward.total(terms), terminated, diverged: Mask::splat(simd, false) }
    }

    #[inline(always)]
    fn observe<S: Simd>(&self, simd: S, block: &[Row], out: &mut Readout<Component>) {
        for (beam, distance) in block[self.distances].iter().enumerate() {
            let describe =
                || Component::beam(beam, [self.sonar.angles_deg[beam].to_radians(), 0.0], self.sonar.range, 0.5);
            out.put(self.sonar.reading(distance.load(simd)) * self.sonar.range.recip(), describe);
        }
        let point = self.point.get(block);
        let [east, north] = [self.config.goal[0] - point.x.load(simd), self.config.goal[1] - point.y.load(simd)];
        let bearing = wrap(atan2(north, east) - point.heading.load(simd));
        let resolution = self.config.bearing_resolution_deg;
        let notches = (bearing * resolution.to_radians().recip()).round_ties_even();
        // Adding zero turns -0 into 0.
        out.put(notches * (resolution / 180.0) + 0.0, || {
            Component::symmetric("goal_bearing", "180 deg", 1.0, 0.25)
                .with_meaning(format!("off the heading, positive to port, rounded to {resolution} deg"))
        });
    }

    #[inline(always)]
    fn report<S: Simd>(&self, _: S, block: &[Row], out: &mut Readout<InfoKey>) {
        self.ending.get(block).report(out);
        out.value("path_m", "m", self.point.get(block).path);
    }

    #[inline(always)]
    fn report_true_state<S: Simd>(&self, _: S, block: &[Row], out: &mut Readout<InfoKey>) {
        let point = self.point.get(block);
        out.value("true_x", "m", point.x);
        out.value("true_y", "m", point.y);
        out.value("true_heading", "rad", point.heading);
    }

    fn scene(&self, block: &[Row], _: &EpisodeClock, lane: usize) -> Scene {
        let point = self.point.get(block);
        let turn = point.turn.0[lane];
        let limit = self.config.turns_deg.iter().fold(0.0, |limit, turn| turn.abs().max(limit)).to_radians();
        let beam = |(angle, row): (&f64, &Row)| Beam {
            angle: angle.to_radians(),
            distance: row.0[lane].max(0.0),
            echo: row.0[lane] < self.sonar.range,
            ..Beam::default()
        };
        Scene {
            view: View::Top,
            position: [point.x.0[lane], point.y.0[lane], 0.0],
            attitude: [0.0, 0.0, point.heading.0[lane]],
            velocity: [self.config.speed, 0.0, 0.0],
            rates: [0.0, 0.0, turn / self.config.step_seconds],
            actuators: vec![Actuator { name: "turn".into(), unit: "rad", commanded: turn, actual: turn, limit }],
            goal: Some(self.goal),
            arena: Some(self.arena),
            obstacles: self.obstacles.all(&block[self.obstacle_rows], lane).collect(),
            water_velocity: self.water.lane_velocity(block, lane),
            beams: self.sonar.angles_deg.iter().zip(&block[self.distances]).map(beam).collect(),
            ..Scene::default()
        }
    }
}
