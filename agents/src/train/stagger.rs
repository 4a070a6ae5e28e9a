//! Cuts the training environments' first episodes to different lengths.
//!
//! Otherwise all would begin, meet their new set points and end together, and each batch would hold one phase only.

/// Each group's restart costs a round trip.
const MOST_GROUPS: u64 = 64;

pub struct Stagger {
    time_limit: u64,
    groups: u64,
}

impl Stagger {
    pub fn new(time_limit: u64, num_envs: usize) -> Self {
        Self { time_limit, groups: MOST_GROUPS.min(num_envs as u64).min(time_limit) }
    }

    /// Whether an environment restarts once every environment has taken this many steps. The first group never does.
    pub fn is_due(&self, env: usize, rounds: u64) -> bool {
        rounds < self.time_limit && rounds == env as u64 % self.groups * self.time_limit / self.groups
    }
}
