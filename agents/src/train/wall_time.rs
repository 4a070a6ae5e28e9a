use std::time::Instant;

/// A run's wall time, over all the processes that have worked on it.
pub struct WallTime {
    /// What the checkpoint held when this process began.
    earlier_seconds: Option<f64>,
    started: Instant,
}

impl WallTime {
    pub fn start() -> Self {
        Self { earlier_seconds: None, started: Instant::now() }
    }

    /// Only the first checkpoint that a process loads counts: the time in any later one is that process's own.
    pub fn continue_from(&mut self, seconds: f64) {
        self.earlier_seconds.get_or_insert(seconds);
    }

    pub fn seconds(&self) -> f64 {
        self.earlier_seconds.unwrap_or(0.0) + self.started.elapsed().as_secs_f64()
    }
}
