//! A user's trajectory: rows of time and pose, joined by straight lines.

use std::f64::consts::{FRAC_PI_2, PI, TAU};

use crate::files::waypoints::Trajectory;

/// In metres. A shorter move gives no course to face.
const LEAST_MOVE: f64 = 1e-6;

pub struct Timetable {
    /// From 0.
    times: Vec<f64>,
    /// North, east, down, roll, pitch and yaw. The angles run on past a whole turn.
    poses: Vec<[f64; 6]>,
    /// The duration is cut into as many equal slices as there are rows. This is the last row at or before each slice's
    /// start, so that finding a time costs the same however long the table is.
    slice_starts: Vec<usize>,
}

impl Timetable {
    pub fn new(Trajectory { times, positions, attitudes }: Trajectory) -> Self {
        let [rolls, pitches, headings] = attitudes;
        let [rolls, pitches] = [rolls, pitches].map(|angles| unwrapped(angles.unwrap_or(vec![0.0; times.len()])));
        let headings = unwrapped(headings.unwrap_or_else(|| courses(&positions)));
        let pose = |(row, &[east, north, up]): (usize, &[f64; 3])| {
            [north, east, -up, rolls[row], pitches[row], FRAC_PI_2 - headings[row]]
        };
        let poses = positions.iter().enumerate().map(pose).collect();
        let slice_seconds = times[times.len() - 1] / times.len() as f64;
        let row_before = |slice: usize| times[1..].partition_point(|&time| time <= slice as f64 * slice_seconds);
        let slice_starts = (0..=times.len()).map(row_before).collect();
        Self { times, poses, slice_starts }
    }

    pub fn duration(&self) -> f64 {
        self.times[self.times.len() - 1]
    }

    /// Past its end, it stands at the last pose.
    pub fn at(&self, time: f64) -> [f64; 6] {
        let rows = self.times.len();
        if time >= self.duration() {
            return self.poses[rows - 1];
        }
        let slice = ((time / self.duration() * rows as f64) as usize).min(rows - 1);
        let [first, last] = [slice, slice + 1].map(|slice| self.slice_starts[slice].min(rows - 2));
        let row = first + self.times[first + 1..=last].partition_point(|&later| later <= time);
        let share = ((time - self.times[row]) / (self.times[row + 1] - self.times[row])).clamp(0.0, 1.0);
        std::array::from_fn(|i| self.poses[row][i] + (self.poses[row + 1][i] - self.poses[row][i]) * share)
    }
}

/// The heading at each row from the row before to the row after. Where it does not move, it keeps the nearest course.
fn courses(positions: &[[f64; 3]]) -> Vec<f64> {
    let course = |row: usize| {
        let [from, to] = [row.saturating_sub(1), (row + 1).min(positions.len() - 1)].map(|row| positions[row]);
        let [east, north] = [to[0] - from[0], to[1] - from[1]];
        (east.hypot(north) >= LEAST_MOVE).then(|| north.atan2(east))
    };
    let mut last = (0..positions.len()).find_map(course).unwrap_or(0.0);
    let course_or_last = |row| {
        last = course(row).unwrap_or(last);
        last
    };
    (0..positions.len()).map(course_or_last).collect()
}

/// Moves each angle by whole turns to within half a turn of the one before.
fn unwrapped(mut angles: Vec<f64>) -> Vec<f64> {
    for row in 1..angles.len() {
        angles[row] = angles[row - 1] + (angles[row] - angles[row - 1] + PI).rem_euclid(TAU) - PI;
    }
    angles
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};

    use super::*;
    use crate::random::Rng;

    #[test]
    fn the_index_finds_the_rows_that_a_search_of_all_would() {
        let mut rng = Rng::seed_from_u64(1);
        for rows in [2, 3, 10, 500] {
            let mut times = vec![0.0];
            for row in 1..rows {
                times.push(times[row - 1] + 10f64.powf(rng.random_range(-4.0..2.0)));
            }
            let positions = (0..rows).map(|row| [0.0, row as f64, -5.0]).collect();
            let table = Timetable::new(Trajectory { times: times.clone(), positions, attitudes: [None, None, None] });
            for (row, &[from, to]) in times.array_windows().enumerate() {
                for share in [0.0, 0.25, 0.999] {
                    let north = table.at(from + (to - from) * share)[0];
                    assert!((north - row as f64 - share).abs() < 1e-6, "{north} at row {row} of {rows}");
                }
            }
            assert_eq!(table.at(1e9)[0], rows as f64 - 1.0);
        }
    }
}
