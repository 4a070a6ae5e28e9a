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
const NONE: u32 = u32::MAX;

pub struct Placement {
    pub count: usize,
    pub radius: f64,
    area: [f64; 2],
    /// Along each side of a grid whose cells are at least one diameter wide, so only adjacent cells can overlap.
    cells: usize,
}

impl Placement {
    /// `clearings` are x, y and radius, and are like those that `draw` will get.
    pub fn new(count: usize, radius: f64, area: [f64; 2], clearings: &[[f64; 3]]) -> Result<Self, Error> {
        let side = area[1] - area[0];
        let cells = (side / (2.0 * radius)).min((count as f64).sqrt() * 2.0).max(1.0) as usize;
        let placement = Self { count, radius, area, cells };
        let overlap = |centre: f64, half: f64| {
            ((centre + half).min(area[1] + radius) - (centre - half).max(area[0] - radius)).max(0.0)
        };
        let cleared: f64 = clearings
            .iter()
            .map(|&[x, y, half]| overlap(x, half + radius / 2.0) * overlap(y, half + radius / 2.0) * PI / 4.0)
            .sum();
        let least_room = f64::from(clearings.is_empty());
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
        // Each cell heads a chain of its circles. A border of empty cells spares the edge cases.
        let width = self.cells + 2;
        let mut newest_in_cell = vec![NONE; width * width];
        let mut older_in_cell = Vec::with_capacity(self.count);
        let cells_per_metre = self.cells as f64 / (self.area[1] - self.area[0]);
        let cell_of =
            |coordinate: f64| 1 + (((coordinate - self.area[0]) * cells_per_metre) as usize).min(self.cells - 1);

        for _ in 0..self.count * TRIES_FOR_EACH_CIRCLE {
            if centres.len() == self.count {
                break;
            }
            let (x, y) = (uniform(rng, self.area), uniform(rng, self.area));
            let cell = cell_of(y) * width + cell_of(x);
            let overlaps_chain = |&newest: &u32| {
                let mut circle = newest;
                while circle != NONE {
                    let [other_x, other_y] = centres[circle as usize];
                    if (x - other_x).powi(2) + (y - other_y).powi(2) < 4.0 * self.radius * self.radius {
                        return true;
                    }
                    circle = older_in_cell[circle as usize];
                }
                false
            };
            let overlaps_row = |middle: &usize| newest_in_cell[middle - 1..=middle + 1].iter().any(overlaps_chain);
            let in_clearing = |c: &[f64; 3]| (x - c[0]).powi(2) + (y - c[1]).powi(2) < (c[2] + self.radius).powi(2);
            if !clearings.iter().any(in_clearing) && ![cell - width, cell, cell + width].iter().any(overlaps_row) {
                older_in_cell.push(std::mem::replace(&mut newest_in_cell[cell], centres.len() as u32));
                centres.push([x, y]);
            }
        }
        (centres.len() == self.count).then_some(centres)
    }
}
