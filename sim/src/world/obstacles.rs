//! Spheres, upright circles that may patrol, and upright polygons: from a user's map, or drawn at each reset.

use std::f64::consts::{FRAC_PI_2, TAU};

use fearless_simd::prelude::*;
use serde::{Deserialize, Serialize};

use super::EXTENT;
use super::cones::{Cones, nearest_on_segment};
use super::placement::{self, Placement};
use super::scatter::{Neighbourhood, Scatter};
use crate::Error;
use crate::config::{Drawn, Keys, invalid, within};
use crate::files::obstacles::{self, Arena, Ball, MAX_OBSTACLES, Obstacle, Shapes};
use crate::lanes::{Lanes, Mask, Row, Vector, dot, load, minus, splat};
use crate::random::{Rng, uniform};
use crate::scene::Scene;
use crate::vehicle::spatial_flight::Pose;

const CORNERS: usize = 4;
const TRIES_FOR_A_PATROL: usize = 16;

/// x, y, radius, z.
type Sphere = [f64; 4];
/// The middle of its patrol, a radius that holds it all, its own radius, half the patrol in x and y, round trips in a
/// second, and the part of one that is done at the start.
type Circle = [f64; 8];
/// Its middle, half its length, half of it in x and y, the number of its polygon, and its own within that.
type Wall = [f64; 7];

#[derive(Serialize, Deserialize)]
struct RandomConfig {
    obstacle_count: usize,
    obstacle_radius: Drawn,
    obstacle_gap: f64,
}

#[derive(Serialize, Deserialize)]
struct LevelConfig {
    polygon_count: usize,
    moving_count: usize,
    moving_speed: Drawn,
    patrol_length: f64,
}

struct Random {
    config: RandomConfig,
    level: LevelConfig,
    placement: Placement,
    /// Of the spheres' centres, or none on a level map.
    depths: Option<[f64; 2]>,
}

/// Its rows are the spheres', the circles' and the walls'.
pub struct Obstacles {
    spheres: Scatter<4>,
    circles: Scatter<8>,
    walls: Scatter<7>,
    random: Option<Random>,
}

impl Obstacles {
    /// Random ones have centres in `area` and at `depths`, and stay out of circles like `clearings`.
    pub fn new(
        keys: &mut Keys,
        arena: Arena,
        area: [f64; 2],
        depths: Option<[f64; 2]>,
        clearings: &[[f64; 3]],
        reach: f64,
    ) -> Result<Self, Error> {
        let is_level = depths.is_none();
        let config = RandomConfig { obstacle_count: 4, obstacle_radius: Drawn::Between([3.0, 7.0]), obstacle_gap: 3.0 };
        let config = keys.read(config)?;
        let none = LevelConfig {
            polygon_count: 0,
            moving_count: 0,
            moving_speed: Drawn::Between([0.2, 0.5]),
            patrol_length: 20.0,
        };
        let level = if is_level { keys.read(none)? } else { none };
        if let Some(map) = obstacles::read(keys, if is_level { Shapes::Upright } else { Shapes::Spheres }, arena)? {
            return Ok(Self::fixed(&map));
        }
        for (key, count) in [
            ("obstacle_count", config.obstacle_count),
            ("polygon_count", level.polygon_count),
            ("moving_count", level.moving_count),
        ] {
            within(key, count, 0..=MAX_OBSTACLES)?;
        }
        config.obstacle_radius.check("obstacle_radius", 0.001..=EXTENT)?;
        within("obstacle_gap", config.obstacle_gap, 0.0..=EXTENT)?;
        level.moving_speed.check("moving_speed", 0.0..=10.0)?;
        within("patrol_length", level.patrol_length, 0.001..=EXTENT)?;
        let (count, largest) =
            (config.obstacle_count + level.polygon_count + level.moving_count, config.obstacle_radius.interval()[1]);
        let placement = Placement::new(count, largest + config.obstacle_gap / 2.0, area, clearings)?;
        let (spheres, circles) = if is_level { (0, config.obstacle_count + level.moving_count) } else { (count, 0) };
        Ok(Self {
            spheres: Scatter::drawn(spheres, largest, reach),
            circles: Scatter::drawn(circles, largest + level.patrol_length / 2.0, reach),
            walls: Scatter::drawn(CORNERS * level.polygon_count, largest, reach),
            random: Some(Random { config, level, placement, depths }),
        })
    }

    fn fixed(map: &[Obstacle]) -> Self {
        let (mut spheres, mut circles, mut walls) = (Vec::new(), Vec::new(), Vec::new());
        for (number, obstacle) in map.iter().enumerate() {
            match *obstacle {
                Obstacle::Circle([x, y, radius]) => circles.push(circle([x, y], radius, [0.0; 2], 0.0, 0.0)),
                Obstacle::Ball(Ball { x, y, radius, depth: Some(depth), .. }) => spheres.push([x, y, radius, -depth]),
                Obstacle::Ball(Ball { x, y, radius, to_x, to_y, speed, .. }) => {
                    let half = [(to_x.unwrap_or(x) - x) / 2.0, (to_y.unwrap_or(y) - y) / 2.0];
                    circles.push(circle([x + half[0], y + half[1]], radius, half, speed.unwrap_or(0.0), 0.0));
                }
                Obstacle::Polygon { ref polygon } => walls.extend(walls_of(polygon, number)),
            }
        }
        Self {
            spheres: Scatter::fixed(spheres),
            circles: Scatter::fixed(circles),
            walls: Scatter::fixed(walls),
            random: None,
        }
    }

    #[inline(always)]
    pub fn rows(&self) -> usize {
        self.spheres.rows() + self.circles.rows() + self.walls.rows()
    }

    #[inline(always)]
    fn split<'a>(&self, rows: &'a [Row]) -> [&'a [Row]; 3] {
        let (spheres, rest) = rows.split_at(self.spheres.rows());
        let (circles, walls) = rest.split_at(self.circles.rows());
        [spheres, circles, walls]
    }

    /// Nanoseconds for one environment's sweep, and for its reset.
    pub fn costs(&self, cones: &Cones) -> (usize, usize) {
        let spacing = self.random.as_ref().map_or(0.0, |random| 2.0 * random.placement.radius);
        let near = self.spheres.most_near(cones.range, spacing)
            + self.circles.most_near(cones.range, spacing)
            + self.walls.most_near(cones.range, spacing / 2.0);
        (20 + near * (8 + cones.angles.len()) / 4, 20 * self.rows())
    }

    /// Whether a fixed map leaves `room` all round a point, at all times. A random map does so by its clearings.
    pub fn is_clear(&self, [x, y, z]: [f64; 3], room: f64) -> bool {
        if self.random.is_some() {
            return true;
        }
        let mut is_clear = true;
        self.spheres.visit_square(&[], 0, [x, y], room, |s| {
            is_clear &= (s[0] - x).hypot(s[1] - y).hypot(s[3] - z) > s[2] + room
        });
        self.circles.visit_square(&[], 0, [x, y], room, |c| {
            is_clear &= distance_to_track([x - c[0], y - c[1]], [c[4], c[5]]) > c[3] + room
        });
        self.walls.visit_square(&[], 0, [x, y], room, |w| {
            is_clear &= distance_to_track([x - w[0], y - w[1]], [w[3], w[4]]) > room
        });
        // From inside a polygon, a ray to the east crosses its walls an odd number of times.
        let mut around = std::collections::BTreeSet::new();
        for [middle_x, middle_y, _, east, north, polygon, _] in self.walls.all(&[], 0) {
            let crosses =
                (middle_y - north > y) != (middle_y + north > y) && middle_x + east * (y - middle_y) / north > x;
            if crosses && !around.insert(polygon as usize) {
                around.remove(&(polygon as usize));
            }
        }
        is_clear && around.is_empty()
    }

    /// `clearings` are x, y and radius.
    pub fn reset(
        &self,
        rows: &mut [Row],
        lane: usize,
        rng: &mut Rng,
        clearings: &[[f64; 3]],
    ) -> Result<(), &'static str> {
        let Some(Random { config, level, placement, depths }) = &self.random else { return Ok(()) };
        let (mut spheres, mut circles, mut walls) = (Vec::<Sphere>::new(), Vec::new(), Vec::new());
        for (number, [x, y]) in placement.draw(rng, clearings).ok_or(placement::JAMMED)?.into_iter().enumerate() {
            let radius = config.obstacle_radius.draw(rng);
            if let Some(depths) = *depths {
                spheres.push([x, y, radius, -uniform(rng, depths)]);
            } else if number < level.polygon_count {
                let first = uniform(rng, [0.0, TAU]);
                let angles: [f64; CORNERS] =
                    std::array::from_fn(|i| first + (i as f64 + uniform(rng, [-0.3, 0.3])) * FRAC_PI_2);
                walls.extend(walls_of(
                    &angles.map(|angle| [x + radius * angle.cos(), y + radius * angle.sin()]),
                    number,
                ));
            } else {
                let is_moving = number < level.polygon_count + level.moving_count;
                let is_clear = |half: &[f64; 2]| {
                    clearings.iter().all(|c| distance_to_track([c[0] - x, c[1] - y], *half) >= c[2] + radius)
                };
                let patrols =
                    (0..if is_moving { TRIES_FOR_A_PATROL } else { 0 }).map(|_| uniform(rng, [0.0, TAU]).sin_cos());
                let half =
                    patrols.map(|(sin, cos)| [cos, sin].map(|part| part * level.patrol_length / 2.0)).find(is_clear);
                circles.push(circle(
                    [x, y],
                    radius,
                    half.unwrap_or_default(),
                    level.moving_speed.draw(rng),
                    uniform(rng, [0.0, 1.0]),
                ));
            }
        }
        let (sphere_rows, rest) = rows.split_at_mut(self.spheres.rows());
        let (circle_rows, wall_rows) = rest.split_at_mut(self.circles.rows());
        self.spheres.place(sphere_rows, lane, &mut spheres);
        self.circles.place(circle_rows, lane, &mut circles);
        self.walls.place(wall_rows, lane, &mut walls);
        Ok(())
    }

    /// Measures every beam. Returns the lanes whose hull, a ball, touched something on its way to the pose.
    #[inline(always)]
    pub fn sweep<S: Simd>(&self, rows: &[Row], sweep: &Sweep<S>, cones: &Cones, distances: &mut [Row]) -> Mask<S> {
        let &Sweep { pose, stride, hull_radius, seconds, rear_reach } = sweep;
        let (simd, [x, y, z], forward) = (seconds.simd, pose.position, pose.axes[0]);
        let (zero, felt) = (splat(simd, 0.0), dot(stride, stride).sqrt() + 2.0 * hull_radius);
        let behind = felt + rear_reach + forward[2].abs() * cones.range;
        let around = Neighbourhood {
            centre: [x, y],
            reach: felt.max(cones.range * 1.001),
            ahead: [forward[0], forward[1]],
            behind,
        };
        let [spheres, circles, walls] = self.split(rows);
        let mut touched = Mask::splat(simd, false);
        distances.fill(Row::splat(cones.range));

        for sphere in &self.spheres.near(spheres, around) {
            let [centre_x, centre_y, radius, centre_z] = load(simd, sphere);
            let centre = minus([centre_x, centre_y, centre_z], [x, y, z]);
            touched |= passes_within(centre, stride, radius + hull_radius);
            cones.echo_ball(distances, pose.in_body(centre), radius);
        }
        for circle in &self.circles.near(circles, around) {
            let [middle_x, middle_y, _, radius, east, north, frequency, phase] = load(simd, circle);
            let along = 1.0 - ((seconds * frequency + phase).fract() * 4.0 - 2.0).abs();
            let centre = [middle_x + east * along - x, middle_y + north * along - y, zero];
            touched |= passes_within(centre, stride, radius + hull_radius);
            cones.echo_ball(distances, pose.in_body(centre), radius);
        }
        let walls = self.walls.near(walls, around);
        if walls.is_empty() {
            return touched;
        }
        let mut crossings = cones.no_crossings();
        for wall in &walls {
            let [middle_x, middle_y, half_length, east, north, ..] = load(simd, wall);
            let (start, span) = ([middle_x - east - x, middle_y - north - y, zero], [east + east, north + north, zero]);
            let (middle, close) = ([middle_x - x, middle_y - y, zero], half_length + felt);
            if dot(middle, middle).simd_le(close * close).any_true() {
                let hull = splat(simd, hull_radius);
                touched |= passes_within(start, span, hull)
                    | passes_within(start, stride, hull)
                    | crosses(start, span, stride);
            }
            let ([ahead, port, _], [span_ahead, span_port, _]) = (pose.in_body(start), pose.in_body(span));
            cones.echo_wall(distances, &mut crossings, [ahead, port], [span_ahead, span_port]);
        }
        cones.echo_crossings(simd, distances, &crossings);
        touched
    }

    /// Adds them to a scene, as they are at `seconds`.
    pub fn show(&self, rows: &[Row], lane: usize, seconds: f64, scene: &mut Scene) {
        let [spheres, circles, walls] = self.split(rows);
        scene.spheres = self.spheres.all(spheres, lane).map(|[x, y, radius, z]| [x, y, z, radius]).collect();
        for [x, y, _, radius, east, north, frequency, phase] in self.circles.all(circles, lane) {
            let along = 1.0 - ((seconds * frequency + phase).fract() * 4.0 - 2.0).abs();
            scene.obstacles.push([x + east * along, y + north * along, radius]);
            scene.patrols.extend((frequency > 0.0).then_some([[x - east, y - north], [x + east, y + north]]));
        }
        let mut walls: Vec<Wall> = self.walls.all(walls, lane).collect();
        walls.sort_by(|a, b| a[5].total_cmp(&b[5]).then(a[6].total_cmp(&b[6])));
        let corners = |walls: &[Wall]| walls.iter().map(|wall| [wall[0] - wall[3], wall[1] - wall[4]]).collect();
        scene.polygons = walls.chunk_by(|a, b| a[5] == b[5]).map(corners).collect();
    }

    /// Refuses a fixed map that leaves no `room` at a point that the config's `key` gives.
    pub fn check_clear(&self, key: &str, point: [f64; 3], room: f64) -> Result<(), Error> {
        let problem =
            format!("({}, {}) is inside one of the \"obstacles\", or within {room} m of it", point[0], point[1]);
        if self.is_clear(point, room) { Ok(()) } else { Err(invalid(key, problem)) }
    }
}

/// A vehicle at the end of a step.
pub struct Sweep<'a, S: Simd> {
    pub pose: &'a Pose<S>,
    /// How far it came in the step.
    pub stride: Vector<S>,
    pub hull_radius: f64,
    pub seconds: Lanes<S>,
    /// [`Cones::rear_reach`].
    pub rear_reach: f64,
}

/// Whether the segment from `start` by `span` comes within `distance` of the origin.
#[inline(always)]
pub fn passes_within<S: Simd>(start: Vector<S>, span: Vector<S>, distance: Lanes<S>) -> Mask<S> {
    let nearest = nearest_on_segment(start, span);
    dot(nearest, nearest).simd_le(distance * distance)
}

/// Whether the segment from `start` by `span` crosses a `stride` that ended at the origin.
#[inline(always)]
fn crosses<S: Simd>(start: Vector<S>, span: Vector<S>, stride: Vector<S>) -> Mask<S> {
    let per_cross = (stride[1] * span[0] - stride[0] * span[1]).recip();
    let on_stride = (start[0] * span[1] - start[1] * span[0]) * per_cross;
    let on_span = (start[1] * stride[0] - start[0] * stride[1]) * per_cross;
    on_stride.simd_ge(0.0) & on_stride.simd_le(1.0) & on_span.simd_ge(0.0) & on_span.simd_le(1.0)
}

fn circle([x, y]: [f64; 2], radius: f64, [east, north]: [f64; 2], speed: f64, phase: f64) -> Circle {
    let half_length = east.hypot(north);
    let frequency = if half_length > 1e-6 { speed / (4.0 * half_length) } else { 0.0 };
    [x, y, radius + half_length, radius, east, north, frequency, phase]
}

fn walls_of(corners: &[[f64; 2]], polygon: usize) -> impl Iterator<Item = Wall> {
    (0..corners.len()).map(move |corner| {
        let ([x, y], [next_x, next_y]) = (corners[corner], corners[(corner + 1) % corners.len()]);
        let (east, north) = ((next_x - x) / 2.0, (next_y - y) / 2.0);
        [x + east, y + north, east.hypot(north), east, north, polygon as f64, corner as f64]
    })
}

/// From a point to the segment that reaches `half` to either side of the origin.
fn distance_to_track([x, y]: [f64; 2], [east, north]: [f64; 2]) -> f64 {
    let share = ((x * east + y * north) / (east * east + north * north).max(f64::MIN_POSITIVE)).clamp(-1.0, 1.0);
    (x - share * east).hypot(y - share * north)
}
