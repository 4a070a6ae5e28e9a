//! Follow a path in three dimensions to its end. The path has no timing, so the vehicle chooses its own speed.

mod config;
mod line;
mod shapes;

use std::f64::consts::FRAC_PI_2;

use fearless_simd::prelude::*;

use self::config::PathConfig;
use self::line::{IndexedPath, Line, Place, Point};
use self::shapes::{SHAPES, Shapes};
use super::instruments;
use super::transit::Transit;
use crate::config::{Keys, invalid};
use crate::files::waypoints::{Given, read_path};
use crate::lanes::{LANES, Lanes, Row, Vector, atan2, cross, dot, ln, load, minus, set_lane, splat};
use crate::layout::{Layout, Slot, Span, named_rows};
use crate::pose::Pose;
use crate::random::{EpisodeClock, EpisodeKey, Stream, uniform};
use crate::readout::Readout;
use crate::scene::{Marker, Polyline, Purpose, Scene};
use crate::task::{Cost, Outcome, ResetContext, Task, TaskSpec, reward_terms};
use crate::world::EXTENT;
use crate::{Component, Error, InfoKey, Role};

/// How far on the nearest place is looked for, in seconds at the usual speed, besides two steps' travel.
const REACH_SECONDS: f64 = 2.5;
/// A unit tangent whose level part is shorter than this is too steep to have a course of its own.
const LEAST_LEVEL_PART: f64 = 0.01;
/// How far off the path a start can be: sideways and up in seconds at the usual speed, and in radians of heading.
const START_OFFSETS: [f64; 3] = [0.6, 0.3, 0.25];
const MOST_SHOWN_POINTS: usize = 2000;

named_rows! {
    /// The place on the path that is nearest to the vehicle. It never moves back.
    struct Foot {
        along: Row,
        segment: Row,
        position: [Row; 3],
        tangent: [Row; 3],
        /// East and north of a unit vector along the path. A vertical stretch keeps the one before it.
        course: [Row; 2],
    }
}

named_rows! {
    struct Tally {
        is_success: Row,
        out_of_bounds: Row,
        /// The metres travelled over the ground.
        distance: Row,
    }
}

reward_terms!(progress, cross_track, energy, time, ending);

enum Source {
    Shared(IndexedPath),
    /// Each episode draws a path of this shape into these rows.
    Drawn(&'static str, Span),
}

pub struct PathFollowing {
    config: PathConfig,
    transit: Transit,
    shapes: Shapes,
    source: Source,
    foot: Slot<Foot>,
    tally: Slot<Tally>,
}

impl Foot {
    #[inline(always)]
    fn place(&self, lane: usize) -> Place {
        Place {
            along: self.along.0[lane],
            segment: self.segment.0[lane] as usize,
            position: self.position.each_ref().map(|row| row.0[lane]).into(),
            tangent: self.tangent.each_ref().map(|row| row.0[lane]).into(),
        }
    }

    #[inline(always)]
    fn move_to(&mut self, lane: usize, Place { along, segment, position, tangent }: Place) {
        self.along.0[lane] = along;
        self.segment.0[lane] = segment as f64;
        for axis in 0..3 {
            self.position[axis].0[lane] = position[axis];
            self.tangent[axis].0[lane] = tangent[axis];
        }
        let level_part = tangent.xy().norm();
        if level_part > LEAST_LEVEL_PART {
            self.course[0].0[lane] = tangent.x / level_part;
            self.course[1].0[lane] = tangent.y / level_part;
        }
    }

    #[inline(always)]
    fn distance_to<S: Simd>(&self, vehicle: Vector<S>) -> Lanes<S> {
        let offset = minus(vehicle, load(vehicle[0].simd, &self.position));
        dot(offset, offset).sqrt()
    }

    /// The vehicle's offset to starboard of the path, and below it.
    #[inline(always)]
    fn offsets<S: Simd>(&self, vehicle: Vector<S>) -> [Lanes<S>; 2] {
        let simd = vehicle[0].simd;
        let [east, north] = load(simd, &self.course);
        let starboard = [north, -east, splat(simd, 0.0)];
        let down = cross(load(simd, &self.tangent), starboard);
        let offset = minus(vehicle, load(simd, &self.position));
        [dot(offset, starboard), dot(offset, down)]
    }

    /// The angle by which a direction points to starboard of the course. A vertical one counts as straight on.
    #[inline(always)]
    fn turn_to<S: Simd>(&self, [east, north, up]: Vector<S>) -> Lanes<S> {
        let course = load(east.simd, &self.course);
        atan2(east * course[1] - north * course[0], east * course[0] + north * course[1] + up.abs() * LEAST_LEVEL_PART)
    }
}

/// The angle of a direction above the horizontal.
#[inline(always)]
fn climb<S: Simd>([east, north, up]: Vector<S>) -> Lanes<S> {
    atan2(up, (east * east + north * north).sqrt())
}

impl PathFollowing {
    pub fn new(keys: &mut Keys, layout: &mut Layout) -> Result<Self, Error> {
        let transit = Transit::new(keys, layout, 0.25)?;
        let config = PathConfig::read(keys, transit.usual_speed)?;
        let shapes = Shapes::new(keys, &transit)?;
        let foot = layout.slot("path");
        let tally = layout.slot("episode");
        let source = match read_path(keys, &SHAPES)? {
            Given::Shape(shape) => Source::Drawn(shape, layout.cache(4 * shapes.most_vertices(shape))),
            Given::Points(points) => {
                Source::Shared(IndexedPath::new(&points).ok_or_else(|| invalid("path", "its points all coincide"))?)
            }
        };
        Ok(Self { config, transit, shapes, source, foot, tally })
    }

    #[inline(always)]
    fn line<'a>(&'a self, block: &'a [Row], lane: usize) -> Line<'a> {
        match &self.source {
            Source::Shared(path) => Line::Shared(path),
            Source::Drawn(_, rows) => Line::Drawn { vertices: block[*rows].as_chunks().0, lane },
        }
    }

    fn draw_path(&self, block: &mut [Row], lane: usize, key: EpisodeKey) {
        if let Source::Drawn(shape, rows) = self.source {
            let vertices = self.shapes.draw(shape, &mut key.rng(Stream::SetPoints));
            let filling = std::iter::repeat(&vertices[vertices.len() - 1]);
            set_lane(&mut block[rows], lane, vertices.iter().chain(filling).flatten().copied());
        }
    }

    #[inline(always)]
    fn reach(&self) -> f64 {
        (REACH_SECONDS + 2.0 * self.transit.step_seconds) * self.transit.usual_speed
    }

    /// The metres from each lane's foot to the end of its path.
    #[inline(always)]
    fn remaining<S: Simd>(&self, simd: S, block: &[Row]) -> Lanes<S> {
        let lengths = Row(std::array::from_fn(|lane| self.line(block, lane).length()));
        lengths.load(simd) - self.foot.get(block).along.load(simd)
    }

    /// Puts out the direction of each stretch between the foot and the places that lie ahead of it.
    #[inline(always)]
    fn observe_ahead<S: Simd>(&self, simd: S, block: &[Row], out: &mut Readout<Component>) {
        let foot = self.foot.get(block);
        let present_climb = climb(load(simd, &foot.tangent));
        let mut segments = foot.segment.0.map(|segment| segment as usize);
        let mut from = load(simd, &foot.position);
        for (index, seconds) in self.config.look_ahead_seconds.iter().enumerate() {
            let distance = seconds * self.transit.usual_speed;
            let mut to = [Row::default(); 3];
            for (lane, segment) in segments.iter_mut().enumerate() {
                let place = self.line(block, lane).at(foot.along.0[lane] + distance, *segment);
                *segment = place.segment;
                for (row, coordinate) in to.iter_mut().zip(&place.position) {
                    row.0[lane] = *coordinate;
                }
            }
            let stretch = minus(load(simd, &to), from);
            from = load(simd, &to);
            let describe = |what: &str, scale, way: &str| {
                Component::symmetric(format!("ahead_{}_{what}", index + 1), "rad", std::f64::consts::PI, scale)
                    .with_meaning(format!("how the stretch that ends {distance:.2} m along the path bends {way}"))
            };
            out.put(foot.turn_to(stretch), || describe("turn", 0.4, "to starboard"));
            out.put(climb(stretch) - present_climb, || describe("climb", 0.1, "up"));
        }
    }

    /// Puts out where the vehicle is and points, as the path sees it. `convert` describes each.
    #[inline(always)]
    fn read_errors<S: Simd, D>(&self, foot: &Foot, pose: &Pose<S>, out: &mut Readout<D>, convert: fn(Component) -> D) {
        let [starboard, down] = foot.offsets(pose.position);
        let offset = |name, meaning| {
            let scale = self.config.error_scale;
            convert(Component::symmetric(name, "m", EXTENT, scale).with_role(Role::TrackedError).with_meaning(meaning))
        };
        out.put(starboard, || offset("offset_starboard", "of the vehicle, to starboard of the path"));
        out.put(down, || offset("offset_down", "of the vehicle, below the path"));
        out.put(foot.turn_to(pose.axes[0]), || {
            convert(Component::circular("yaw", 0.3).with_meaning("of the nose, to starboard of the path's course"))
        });
    }
}

impl Task for PathFollowing {
    const REWARD_TERMS: &[&str] = REWARD_NAMES;

    fn spec(&self) -> TaskSpec {
        let drawing = if let Source::Drawn(_, rows) = self.source { 10 * rows.len() } else { 0 };
        self.transit.spec(Cost { step: 40 + 12 * self.config.look_ahead_seconds.len(), reset: 100 + drawing })
    }

    fn reset(
        &self,
        block: &mut [Row],
        ResetContext { lane, rng, key, start }: ResetContext,
    ) -> Result<(), &'static str> {
        self.draw_path(block, lane, key);
        let line = self.line(block, lane);
        let first = line.at(self.config.start_share.draw(rng) * line.length(), 0);
        let course = first.tangent.y.atan2(first.tangent.x);
        let [sideways, up, turn] = START_OFFSETS.map(|most| uniform(rng, [-most, most]) * self.config.start_noise);
        let beside = first.position
            + Point::new(course.sin() * sideways, -course.cos() * sideways, up) * self.transit.usual_speed;
        let position =
            self.transit.start(block, lane, key, start, [beside.x, beside.y, (-beside.z).max(0.0), course + turn]);

        let nearest = self.line(block, lane).nearest(position.into(), first, self.reach());
        self.tally.clear(block, lane);
        let foot = self.foot.get_mut(block);
        set_lane(&mut foot.course, lane, [course.cos(), course.sin()]);
        foot.move_to(lane, nearest);
        Ok(())
    }

    fn restore(&self, block: &mut [Row], lane: usize, key: EpisodeKey) {
        self.transit.flight.restore(block, lane, key);
        self.draw_path(block, lane, key);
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
        let config = &self.config;
        let usual_speed = self.transit.usual_speed;
        let flown = self.transit.fly(simd, block, clock, actions);
        let position = flown.to.position.map(Row::of);
        let mut foot = *self.foot.get(block);
        let along_before = foot.along.load(simd);
        for lane in 0..LANES {
            let vehicle = position.each_ref().map(|row| row.0[lane]).into();
            foot.move_to(lane, self.line(block, lane).nearest(vehicle, foot.place(lane), self.reach()));
        }
        *self.foot.get_mut(block) = foot;

        let error = foot.distance_to(flown.to.position);
        let is_lost = error.simd_gt(config.max_cross_track);
        let arrived = !is_lost & self.remaining(simd, block).simd_le(0.0);
        let stride = minus(flown.to.position, flown.from.position);
        let travelled = dot(stride, stride).sqrt();
        let tally = self.tally.get_mut(block);
        tally.is_success = Row::of_flags(simd, arrived);
        tally.out_of_bounds = Row::of_flags(simd, is_lost);
        tally.distance.store(tally.distance.load(simd) + travelled);

        // What a vehicle skips by cutting a corner earns nothing.
        let gained = (foot.along.load(simd) - along_before).min(travelled);
        let zero = splat(simd, 0.0);
        let otherwise = is_lost.select(zero + config.out_of_bounds_reward, zero);
        let reward = Reward {
            progress: gained * (config.progress_reward / (usual_speed * self.transit.step_seconds)),
            cross_track: ln(error * config.error_scale.recip() + 1.0) * -config.error_penalty,
            energy: flown.energy * -config.energy_penalty,
            time: zero - config.step_penalty,
            ending: arrived.select(zero + config.goal_reward, otherwise),
        };
        Outcome { reward: reward.total(terms), terminated: arrived | is_lost, diverged: flown.diverged }
    }

    #[inline(always)]
    fn observe<S: Simd>(&self, simd: S, block: &[Row], out: &mut Readout<Component>) {
        let pose = self.transit.flight.pose(simd, block);
        let foot = self.foot.get(block);
        self.read_errors(foot, &pose, out, |component| component);
        out.put(climb(load(simd, &foot.tangent)), || {
            Component::symmetric("path_climb", "rad", FRAC_PI_2, 0.1).with_meaning("of the path, above the horizontal")
        });
        self.observe_ahead(simd, block, out);
        self.transit.observe(block, &pose, out);
    }

    #[inline(always)]
    fn report<S: Simd>(&self, simd: S, block: &[Row], out: &mut Readout<InfoKey>) {
        let flight = &self.transit.flight;
        let tally = self.tally.get(block);
        let error = self.foot.get(block).distance_to(flight.pose(simd, block).position);
        out.flag("is_success", tally.is_success);
        out.flag("out_of_bounds", tally.out_of_bounds);
        out.value("cross_track_error", "m", Row::of(error));
        out.value("remaining_m", "m", Row::of(self.remaining(simd, block).max(0.0)));
        out.value("path_m", "m", tally.distance);
        out.value("energy_j", "J", flight.energy(block));
    }

    #[inline(always)]
    fn report_true_state<S: Simd>(&self, simd: S, block: &[Row], out: &mut Readout<InfoKey>) {
        let pose = self.transit.flight.pose(simd, block);
        self.read_errors(self.foot.get(block), &pose, out, instruments::true_value_of);
        instruments::report_true_motion(&self.transit.flight, block, &pose, out);
    }

    fn scene(&self, block: &[Row], _: &EpisodeClock, lane: usize) -> Scene {
        let foot = self.foot.get(block).place(lane);
        let spacing = self.transit.flight.vehicle().body.length / 2.0;
        let points = self.line(block, lane).outline(foot.along, spacing, MOST_SHOWN_POINTS);
        let purpose = Some(Purpose::ToReach);
        let mut scene = self.transit.scene(block, lane);
        scene.polylines.push(Polyline { label: String::new(), purpose, points });
        scene.markers.push(Marker { purpose, position: foot.position.into(), ..Marker::default() });
        scene
    }
}
