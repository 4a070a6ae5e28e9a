//! A vehicle's own delay between a command and its actuators, in seconds and different in each lane.

use crate::lanes::{LANES, Row, set_lane};

/// It keeps the commands of the last steps in a ring, with a frame of one row for each actuator for each step.
pub struct Delay {
    frames: usize,
    step_seconds: f64,
}

/// A stretch of a step in which one command holds.
pub struct Stretch {
    pub seconds: Row,
    /// How many steps ago each lane's command was given.
    ages: [usize; LANES],
}

impl Delay {
    /// None if no vehicle has a delay.
    pub fn new(longest: f64, step_seconds: f64) -> Option<Self> {
        (longest > 0.0).then(|| Self { frames: (longest / step_seconds) as usize + 2, step_seconds })
    }

    pub fn rows(&self, actuators: usize) -> usize {
        self.frames * actuators
    }

    /// Makes it look as if one lane had always had these commands.
    pub fn reset(ring: &mut [Row], lane: usize, commands: &[f64]) {
        set_lane(ring, lane, commands.iter().copied().cycle());
    }

    /// Enters the commands of each lane's step number `steps`.
    pub fn record(&self, ring: &mut [Row], steps: Row, commands: &[Row]) {
        for lane in 0..LANES {
            let frame = self.frame(steps.0[lane], 0) * commands.len();
            set_lane(&mut ring[frame..], lane, commands.iter().map(|command| command.0[lane]));
        }
    }

    /// A delay that is no whole number of steps lets the next command arrive in the middle of a step.
    pub fn stretches(&self, delays: Row) -> [Stretch; 2] {
        let whole_steps = delays.0.map(|delay| (delay / self.step_seconds) as usize);
        let until_arrival: [f64; LANES] = std::array::from_fn(|lane| {
            (delays.0[lane] - whole_steps[lane] as f64 * self.step_seconds).clamp(0.0, self.step_seconds)
        });
        [
            Stretch { seconds: Row(until_arrival), ages: whole_steps.map(|steps| steps + 1) },
            Stretch { seconds: Row(until_arrival.map(|seconds| self.step_seconds - seconds)), ages: whole_steps },
        ]
    }

    /// Fetches the commands that hold in a stretch.
    pub fn recall(&self, ring: &[Row], steps: Row, stretch: &Stretch, commands: &mut [Row]) {
        for lane in 0..LANES {
            let frame = self.frame(steps.0[lane], stretch.ages[lane]) * commands.len();
            set_lane(commands, lane, ring[frame..].iter().map(|command| command.0[lane]));
        }
    }

    fn frame(&self, step: f64, age: usize) -> usize {
        (step as usize % self.frames + self.frames - age) % self.frames
    }
}
