//! Draws slots in proportion to their priorities.

/// Node `i` is the sum of nodes `2i` and `2i + 1`. Sums are recomputed, never adjusted, so they cannot drift.
pub struct SumTree {
    nodes: Vec<f64>,
    first_leaf: usize,
}

impl SumTree {
    pub fn new(capacity: usize) -> Self {
        let first_leaf = capacity.next_power_of_two();
        Self { nodes: vec![0.0; 2 * first_leaf], first_leaf }
    }

    pub fn total(&self) -> f64 {
        self.nodes[1]
    }

    pub fn leaves(&self, len: usize) -> &[f64] {
        &self.nodes[self.first_leaf..][..len]
    }

    pub fn set(&mut self, slot: usize, priority: f64) {
        let mut node = self.first_leaf + slot;
        let mut sum = priority;
        while node > 1 {
            self.nodes[node] = sum;
            sum += self.nodes[node ^ 1];
            node /= 2;
        }
        self.nodes[1] = sum;
    }

    /// Replaces all priorities.
    pub fn fill(&mut self, priorities: &[f64]) {
        *self = Self::new(self.first_leaf);
        let mut start = self.first_leaf;
        let mut len = priorities.len();
        self.nodes[start..][..len].copy_from_slice(priorities);
        while start > 1 {
            start /= 2;
            len = len.div_ceil(2);
            for node in start..start + len {
                self.nodes[node] = self.nodes[2 * node] + self.nodes[2 * node + 1];
            }
        }
    }

    /// For each mass, the slot in which the running sum passes it. Rounding never leads to an empty one.
    pub fn find(&self, masses: impl Iterator<Item = f64>) -> impl Iterator<Item = usize> {
        let mut searches: Vec<(usize, f64)> = masses.map(|mass| (1, mass)).collect();
        // All searches descend together, so that in a large tree their cache misses overlap.
        for _ in 0..self.first_leaf.ilog2() {
            for (node, mass) in &mut searches {
                let left = self.nodes[2 * *node];
                let right = self.nodes[2 * *node + 1];
                let go_right = (*mass >= left) & (right > 0.0);
                *mass -= left * f64::from(go_right);
                *node = 2 * *node + usize::from(go_right);
            }
        }
        searches.into_iter().map(|(node, _)| node - self.first_leaf)
    }
}
