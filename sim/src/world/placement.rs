//! Random maps: equal circles with centres uniform on a square, none overlapping another or a clearing.

use std::f64::consts::PI;

use rand::SeedableRng;

use crate::Error;
use crate::config::invalid;
use crate::random::{Rng, uniform};

/// Placing circles one by one jams when they cover about 0.5 of the square, and slows down well before.
const MAX_COVERAGE: f64 = 0.38;
const TRIES_FOR_EACH_CIRCLE: usize = 200;
const FRESH_STARTS: usize = 16;
pub const JAMMED: &str = "found no room for its obstacles (lower \"obstacle_count\")";
/// Up to this many circles, counting overlaps with them all, without a branch, is quicker than a grid.
const FEW: usize = 48;
const NONE: u32 = u32::MAX;

pub struct Placement {
    pub count: usize,
    pub radius: f64,
    area: [f64; 2],
    /// How many along each side of a grid. They are at least one diameter wide, so only neighbours can overlap.
    cells: usize,
}

impl Placement {
    /// `clearings` are x, y and radius, and are like those that `draw` will get.
    pub fn new(count: usize, radius: f64, area: [f64; 2], clearings: &[[f64; 3]]) -> Result<Self, Error> {
        let side = area[1] - area[0];
        let cells = (side / (2.0 * radius)).min((count as f64).sqrt() * 2.0).max(1.0) as usize;
        let placement = Self { count, radius, area, cells };
        // The circles cover the area and a margin of one radius, less roughly what the clearings take of that.
        let overlap = |centre: f64, half: f64| {
            ((centre + half).min(area[1] + radius) - (centre - half).max(area[0] - radius)).max(0.0)
        };
        let cleared: f64 = clearings
            .iter()
            .map(|&[x, y, half]| overlap(x, half + radius / 2.0) * overlap(y, half + radius / 2.0) * PI / 4.0)
            .sum();
        // One circle always fits, unless a clearing is in its way.
        let least_room = f64::from(cleared == 0.0);
        let room = (((side + 2.0 * radius).powi(2) - cleared) * MAX_COVERAGE / (PI * radius * radius)).max(least_room);
        // Coverage says little about a square that is hardly wider than a circle, so try small maps out too.
        let jams = |seed| placement.attempt(&mut Rng::seed_from_u64(seed), clearings).is_none();
        if count as f64 > room || (count < 100 && (0..8).any(jams)) {
            let problem = format!(
                "{count} circles of radius {radius} are too dense to place at random on an \"obstacle_area\" of {area:?}, \
                 which takes at most {}",
                (room as usize).min(count - 1)
            );
            return Err(invalid("obstacle_count", problem));
        }
        Ok(placement)
    }

    pub fn draw(&self, rng: &mut Rng, clearings: &[[f64; 3]]) -> Option<Vec<[f64; 2]>> {
        (0..FRESH_STARTS).find_map(|_| self.attempt(rng, clearings))
    }

    fn attempt(&self, rng: &mut Rng, clearings: &[[f64; 3]]) -> Option<Vec<[f64; 2]>> {
        let mut centres: Vec<[f64; 2]> = Vec::with_capacity(self.count);
        let mut grid = (self.count > FEW).then(|| Grid::new(self));
        for _ in 0..self.count * TRIES_FOR_EACH_CIRCLE {
            if centres.len() == self.count {
                break;
            }
            let x = uniform(rng, self.area);
            let y = uniform(rng, self.area);
            let is_within = |other_x: f64, other_y: f64, distance: f64| {
                (x - other_x).powi(2) + (y - other_y).powi(2) < distance * distance
            };
            let overlaps = |other: &[f64; 2]| is_within(other[0], other[1], 2.0 * self.radius);
            let is_taken = match &grid {
                Some(grid) => grid.any_near([x, y], |circle| overlaps(&centres[circle])),
                None => centres.iter().filter(|other| overlaps(other)).count() > 0,
            };
            if !is_taken && !clearings.iter().any(|&[x, y, radius]| is_within(x, y, radius + self.radius)) {
                if let Some(grid) = &mut grid {
                    grid.add([x, y]);
                }
                centres.push([x, y]);
            }
        }
        (centres.len() == self.count).then_some(centres)
    }
}

/// Each cell heads a chain of its circles. A border of empty cells spares the edge cases.
struct Grid {
    cells: usize,
    low: f64,
    cells_per_metre: f64,
    newest_in_cell: Vec<u32>,
    /// For each circle, the one that was added to its cell before it.
    older_in_cell: Vec<u32>,
}

impl Grid {
    fn new(&Placement { count, area, cells, .. }: &Placement) -> Self {
        Self {
            cells,
            low: area[0],
            cells_per_metre: cells as f64 / (area[1] - area[0]),
            newest_in_cell: vec![NONE; (cells + 2).pow(2)],
            older_in_cell: Vec::with_capacity(count),
        }
    }

    fn cell(&self, point: [f64; 2]) -> usize {
        let [column, row] =
            point.map(|coordinate| 1 + (((coordinate - self.low) * self.cells_per_metre) as usize).min(self.cells - 1));
        row * (self.cells + 2) + column
    }

    /// Whether any circle in the nine cells around a point passes a test.
    fn any_near(&self, point: [f64; 2], test: impl Fn(usize) -> bool) -> bool {
        let cell = self.cell(point);
        let width = self.cells + 2;
        let link = |circle: u32| (circle != NONE).then_some(circle as usize);
        let in_chain =
            |&newest: &u32| std::iter::successors(link(newest), |&circle| link(self.older_in_cell[circle])).any(&test);
        [cell - width, cell, cell + width]
            .iter()
            .any(|middle| self.newest_in_cell[middle - 1..=middle + 1].iter().any(in_chain))
    }

    fn add(&mut self, point: [f64; 2]) {
        let cell = self.cell(point);
        let circle = self.older_in_cell.len() as u32;
        self.older_in_cell.push(std::mem::replace(&mut self.newest_in_cell[cell], circle));
    }
}
