//! Spheres, upright circles that may patrol, and upright polygons: from a user's map, or drawn at each reset.

mod movers;
mod random;
mod shapes;

use std::collections::BTreeSet;

use fearless_simd::Level;
use fearless_simd::prelude::*;

pub use self::movers::NearestMovers;
use self::random::{CORNERS, RandomMaps};
use self::shapes::{Circle, Sphere, Wall};
use super::cones::Cones;
use super::spatial_index::{NearItems, SearchArea, SpatialIndex};
use super::stride::Stride;
use crate::Error;
use crate::config::{Keys, invalid};
use crate::files::obstacles::{self, Arena, Ball, Obstacle, Shapes};
use crate::lanes::{Lanes, Mask, Row, dispatch, load, minus, splat};
use crate::pose::Pose;
use crate::random::Rng;
use crate::scene::Scene;

/// A vehicle at the end of a step. To obstacles it is a ball.
pub struct Hull<'a, S: Simd> {
    pub pose: &'a Pose<S>,
    pub stride: &'a Stride<S>,
    pub radius: f64,
    /// Seconds since the episode began.
    pub time: Lanes<S>,
}

impl<S: Simd> Hull<'_, S> {
    #[inline(always)]
    fn time_at(&self, share: Lanes<S>) -> Lanes<S> {
        self.time + (share - 1.0) * self.stride.seconds
    }
}

/// One episode's obstacles, as they are stored.
#[derive(Default)]
struct Map {
    spheres: Vec<[f64; 4]>,
    circles: Vec<[f64; 8]>,
    walls: Vec<[f64; 7]>,
}

/// Its rows are the spheres', the circles' and the walls'.
pub struct Obstacles {
    spheres: SpatialIndex<4>,
    circles: SpatialIndex<8>,
    walls: SpatialIndex<7>,
    random: Option<RandomMaps>,
}

impl Obstacles {
    /// Random ones have centres in `area` and at `depths`, and stay out of circles like `clearings`.
    pub fn new(
        keys: &mut Keys,
        arena: Arena,
        area: [f64; 2],
        depths: Option<[f64; 2]>,
        clearings: &[[f64; 3]],
        sonar_range: f64,
    ) -> Result<Self, Error> {
        let is_level = depths.is_none();
        let configs = random::read_keys(keys, is_level)?;
        if let Some(map) = obstacles::read(keys, if is_level { Shapes::Upright } else { Shapes::Spheres }, arena)? {
            return Ok(Self::fixed(&map));
        }
        let maps = RandomMaps::new(configs, area, depths, clearings)?;
        let RandomMaps { config, level, largest_radius, .. } = &maps;
        let sphere_count = if is_level { 0 } else { config.obstacle_count };
        let circle_count = if is_level { config.obstacle_count + level.moving_count } else { 0 };
        Ok(Self {
            spheres: SpatialIndex::drawn(sphere_count, *largest_radius, sonar_range),
            circles: SpatialIndex::drawn(circle_count, largest_radius + level.patrol_length / 2.0, sonar_range),
            walls: SpatialIndex::drawn(CORNERS * level.polygon_count, *largest_radius, sonar_range),
            random: Some(maps),
        })
    }

    fn fixed(obstacles: &[Obstacle]) -> Self {
        let mut map = Map::default();
        for (number, obstacle) in obstacles.iter().enumerate() {
            match *obstacle {
                Obstacle::Circle([x, y, radius]) => map.circles.push(Circle::still([x, y], radius).into_array()),
                Obstacle::Ball(Ball { x, y, radius, depth: Some(depth), .. }) => {
                    map.spheres.push(Sphere { x, y, radius, z: -depth }.into_array());
                }
                Obstacle::Ball(Ball { x, y, radius, to_x, to_y, speed, .. }) => {
                    let half = [(to_x.unwrap_or(x) - x) / 2.0, (to_y.unwrap_or(y) - y) / 2.0];
                    let middle = [x + half[0], y + half[1]];
                    map.circles.push(Circle::patrolling(middle, radius, half, speed.unwrap_or(0.0), 0.0).into_array());
                }
                Obstacle::Polygon { ref polygon } => {
                    map.walls.extend(Wall::around(polygon, number).map(Wall::into_array))
                }
            }
        }
        Self {
            spheres: SpatialIndex::fixed(map.spheres),
            circles: SpatialIndex::fixed(map.circles),
            walls: SpatialIndex::fixed(map.walls),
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

    /// Nanoseconds for one environment's `sense`, and for its reset.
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
        self.spheres.visit_square(&[], 0, [x, y], room, |sphere| {
            let sphere = Sphere::from_array(sphere);
            is_clear &= (sphere.x - x).hypot(sphere.y - y).hypot(sphere.z - z) > sphere.radius + room;
        });
        self.circles.visit_square(&[], 0, [x, y], room, |circle| {
            is_clear &= Circle::from_array(circle).clearance([x, y]) > room
        });
        self.walls
            .visit_square(&[], 0, [x, y], room, |wall| is_clear &= Wall::from_array(wall).clearance([x, y]) > room);
        // From inside a polygon, a ray crosses its walls an odd number of times.
        let mut enclosing = BTreeSet::new();
        for wall in self.walls.all(&[], 0).map(Wall::from_array).filter(|wall| wall.is_east_of([x, y])) {
            if !enclosing.insert(wall.polygon as usize) {
                enclosing.remove(&(wall.polygon as usize));
            }
        }
        is_clear && enclosing.is_empty()
    }

    /// Refuses a fixed map that leaves no `room` at a point that the config's `key` gives.
    pub fn check_clear(&self, key: &str, point: [f64; 3], room: f64) -> Result<(), Error> {
        let problem =
            format!("({}, {}) is inside one of the \"obstacles\", or within {room} m of it", point[0], point[1]);
        if self.is_clear(point, room) { Ok(()) } else { Err(invalid(key, problem)) }
    }

    /// `clearings` are x, y and radius.
    pub fn reset(
        &self,
        rows: &mut [Row],
        lane: usize,
        rng: &mut Rng,
        clearings: &[[f64; 3]],
    ) -> Result<(), &'static str> {
        let Some(random) = &self.random else { return Ok(()) };
        let mut map = random.draw(rng, clearings)?;
        let (sphere_rows, rest) = rows.split_at_mut(self.spheres.rows());
        let (circle_rows, wall_rows) = rest.split_at_mut(self.circles.rows());
        self.spheres.place(sphere_rows, lane, &mut map.spheres);
        self.circles.place(circle_rows, lane, &mut map.circles);
        self.walls.place(wall_rows, lane, &mut map.walls);
        Ok(())
    }

    /// Measures every beam. Returns the lanes whose hull touched something during its stride.
    #[inline(always)]
    pub fn sense<S: Simd>(&self, rows: &[Row], hull: &Hull<S>, cones: &Cones, distances: &mut [Row]) -> Mask<S> {
        let &Hull { pose, stride, time, .. } = hull;
        let simd = time.simd;
        let forward = pose.axes[0];
        let touch_range = stride.reach + 2.0 * hull.radius;
        // The margin keeps rounding from hiding an echo at the very end of the range.
        let area = SearchArea {
            centre: [pose.position[0], pose.position[1]],
            reach: touch_range.max(cones.range * 1.001),
            ahead: [forward[0], forward[1]],
            behind: touch_range + cones.rear_reach + forward[2].abs() * cones.range,
        };
        let [spheres, circles, walls] = self.split(rows);
        let mut touched = Mask::splat(simd, false);
        distances.fill(Row::splat(cones.range));

        for sphere in self.spheres.near(spheres, area, &mut NearItems::new()) {
            let sphere = Sphere::from_array(load(simd, sphere));
            let centre = minus([sphere.x, sphere.y, sphere.z], pose.position);
            touched |= stride.entry(centre, sphere.radius + hull.radius, splat(simd, 0.0)).simd_lt(f64::INFINITY);
            cones.echo_ball(distances, pose.in_body(centre), sphere.radius);
        }
        for circle in self.circles.near(circles, area, &mut NearItems::new()) {
            let circle = Circle::from_array(load(simd, circle));
            let centre = circle.centre(time, pose.position);
            touched |= circle.touches(hull, centre);
            cones.echo_ball(distances, pose.in_body(centre), circle.radius);
        }
        let mut room = NearItems::new();
        let walls = self.walls.near(walls, area, &mut room);
        if walls.is_empty() {
            return touched;
        }
        let mut crossings = cones.no_crossings();
        for wall in walls {
            let wall = Wall::from_array(load(simd, wall));
            touched |= wall.touches(hull);
            let [corner, span] = wall.segment(pose.position);
            cones.echo_wall(distances, &mut crossings, pose.in_body(corner), pose.in_body(span));
        }
        cones.echo_crossings(simd, distances, &crossings);
        touched
    }

    /// Adds them to a scene, as they are at `seconds`.
    pub fn show(&self, rows: &[Row], lane: usize, seconds: f64, scene: &mut Scene) {
        let [spheres, circles, walls] = self.split(rows);
        let spheres = self.spheres.all(spheres, lane).map(Sphere::from_array);
        scene.spheres = spheres.map(|Sphere { x, y, z, radius }| [x, y, z, radius]).collect();
        for numbers in self.circles.all(circles, lane) {
            let Circle { x, y, radius, half_east, half_north, frequency, .. } = Circle::from_array(numbers);
            let centre = dispatch!(Level::baseline(), simd => {
                let circle = Circle::from_array(load(simd, &numbers.map(Row::splat)));
                circle.centre(splat(simd, seconds), [splat(simd, 0.0); 3]).map(|coordinate| coordinate[0])
            });
            scene.obstacles.push([centre[0], centre[1], radius]);
            if frequency > 0.0 {
                scene.patrols.push([[x - half_east, y - half_north], [x + half_east, y + half_north]]);
            }
        }
        let mut walls: Vec<_> = self.walls.all(walls, lane).map(Wall::from_array).collect();
        walls.sort_by_key(|wall| (wall.polygon as usize, wall.side as usize));
        let polygons = walls.chunk_by(|a, b| a.polygon == b.polygon);
        scene.polygons = polygons.map(|walls| walls.iter().map(Wall::first_corner).collect()).collect();
    }
}
