//! A path as straight segments, and the search for the place on it that is a given distance from its start.

use nalgebra::Vector3;

use crate::lanes::Row;

pub type Point = Vector3<f64>;

/// In metres. A waypoint nearer than this to the one before it gives no direction, and is left out.
const SHORTEST_SEGMENT: f64 = 1e-3;

/// The metres along the path, and then east, north and up.
pub type Vertex = [f64; 4];

pub fn vertices_through(points: impl IntoIterator<Item = Point>) -> Vec<Vertex> {
    let mut vertices: Vec<Vertex> = Vec::new();
    for point in points {
        let before = vertices.last().map(|&last| (last[0], (point - position(last)).norm()));
        match before {
            None => vertices.push([0.0, point.x, point.y, point.z]),
            Some((along, gap)) if gap >= SHORTEST_SEGMENT => vertices.push([along + gap, point.x, point.y, point.z]),
            Some(_) => {}
        }
    }
    vertices
}

#[inline(always)]
fn position([_, east, north, up]: Vertex) -> Point {
    Point::new(east, north, up)
}

/// The user's path, which all environments share. Its index finds a place as quickly on a long path as on a short one.
pub struct IndexedPath {
    vertices: Vec<Vertex>,
    /// The path is cut into equal stretches, as many as it has vertices. This holds the segment at which each begins.
    first_segments: Vec<u32>,
    stretches_a_metre: f64,
}

impl IndexedPath {
    /// None if it has no length.
    pub fn new(points: &[[f64; 3]]) -> Option<Self> {
        let vertices = vertices_through(points.iter().map(|&point| point.into()));
        let last_segment = vertices.len().checked_sub(2)?;
        let stretches_a_metre = vertices.len() as f64 / vertices[last_segment + 1][0];
        let mut segment = 0;
        let first_segment = |stretch: usize| {
            while segment < last_segment && vertices[segment + 1][0] * stretches_a_metre < stretch as f64 {
                segment += 1;
            }
            segment as u32
        };
        let first_segments = (0..=vertices.len()).map(first_segment).collect();
        Some(Self { vertices, first_segments, stretches_a_metre })
    }

    #[inline(always)]
    fn segment_at(&self, along: f64) -> usize {
        let stretch = ((along * self.stretches_a_metre) as usize).min(self.vertices.len() - 1);
        let first = self.first_segments[stretch] as usize;
        let last = self.first_segments[stretch + 1] as usize;
        first + self.vertices[first + 1..last + 1].partition_point(|vertex| vertex[0] <= along)
    }
}

/// One environment's path.
#[derive(Clone, Copy)]
pub enum Line<'a> {
    Shared(&'a IndexedPath),
    /// A short one in a lane of a block. Its last vertex repeats to fill the rows.
    Drawn {
        vertices: &'a [[Row; 4]],
        lane: usize,
    },
}

/// A place on a path.
#[derive(Clone, Copy)]
pub struct Place {
    /// Metres from the path's start.
    pub along: f64,
    pub segment: usize,
    pub position: Point,
    /// A unit vector along the path.
    pub tangent: Point,
}

impl Line<'_> {
    #[inline(always)]
    fn vertex_count(self) -> usize {
        match self {
            Self::Shared(path) => path.vertices.len(),
            Self::Drawn { vertices, .. } => vertices.len(),
        }
    }

    #[inline(always)]
    fn vertex(self, index: usize) -> Vertex {
        match self {
            Self::Shared(path) => path.vertices[index],
            Self::Drawn { vertices, lane } => vertices[index].each_ref().map(|row| row.0[lane]),
        }
    }

    #[inline(always)]
    pub fn length(self) -> f64 {
        self.vertex(self.vertex_count() - 1)[0]
    }

    /// The place lies on `earliest_segment` or after it. Past its end, the path goes straight on.
    #[inline(always)]
    pub fn at(self, along: f64, earliest_segment: usize) -> Place {
        let segment = match self {
            Self::Shared(path) => path.segment_at(along),
            Self::Drawn { vertices, lane } => {
                let length = self.length();
                let mut segment = earliest_segment.min(vertices.len() - 2);
                let is_passed = |vertex: &[Row; 4]| vertex[0].0[lane] <= along && vertex[0].0[lane] < length;
                while is_passed(&vertices[segment + 1]) {
                    segment += 1;
                }
                segment
            }
        };
        let from = self.vertex(segment);
        let to = self.vertex(segment + 1);
        let tangent = (position(to) - position(from)) * (to[0] - from[0]).max(SHORTEST_SEGMENT / 2.0).recip();
        Place { along, segment, position: position(from) + tangent * (along - from[0]), tangent }
    }

    /// The place nearest to a vehicle, from the `last` one to `reach` metres further on.
    ///
    /// It projects the vehicle onto the path's direction at both ends of that stretch. The far end is what takes a
    /// vehicle round a corner that it cuts, and the work does not grow with the number of vertices in between.
    #[inline(always)]
    pub fn nearest(self, vehicle: Point, last: Place, reach: f64) -> Place {
        let furthest = self.at(last.along + reach, last.segment);
        let [near, far] = [last, furthest].map(|place| {
            let projected = place.along + (vehicle - place.position).dot(&place.tangent);
            projected.max(last.along).min(furthest.along)
        });
        let near = self.at(near, last.segment);
        if far <= near.along + SHORTEST_SEGMENT {
            return near;
        }
        let far = self.at(far, near.segment);
        // Where a path comes back along itself, a tie goes to the way out.
        let gap = |place: Place| (vehicle - place.position).norm_squared();
        if gap(far) + SHORTEST_SEGMENT.powi(2) < gap(near) { far } else { near }
    }

    /// At most `most` points of the path: all its vertices, or else a stretch around one place, thinned to `spacing`.
    pub fn outline(self, around: f64, spacing: f64, most: usize) -> Vec<[f64; 3]> {
        let is_whole = self.vertex_count() <= most;
        let spacing = if is_whole { 0.0 } else { spacing };
        let mut along = 0.0;
        if !is_whole {
            let behind = most / 4;
            let by_vertices = self.vertex(self.at(around, 0).segment.saturating_sub(behind))[0];
            along = by_vertices.min(around - spacing * behind as f64).max(0.0);
        }
        let mut place = self.at(along, 0);
        let mut points = vec![place.position.into()];
        while place.along < self.length() && points.len() < most {
            let next = self.vertex(place.segment + 1)[0].max(place.along + spacing);
            place = self.at(next.min(self.length()), place.segment);
            points.push(place.position.into());
        }
        points
    }
}
