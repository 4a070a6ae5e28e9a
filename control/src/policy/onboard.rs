//! A policy as a vehicle would run it: from one frame of sensors, with its own memory of the past.

use std::collections::VecDeque;

use anyhow::{Context, Result, ensure};

use super::greedy::Policy;
use super::interface::{Interface, Source};

/// Keeps the history, integrals and past actions that the simulator otherwise puts into the observation.
pub struct OnboardPolicy<'a> {
    policy: &'a Policy,
    interface: &'a Interface,
    /// How many frames and actions the observation reaches back over, the present included.
    memory_steps: usize,
    /// Sensor frames, the newest first.
    frames: VecDeque<Vec<f32>>,
    /// The newest first.
    past_actions: VecDeque<Vec<f64>>,
    /// A slot for each component of the observation, of which only the integrals use theirs.
    integrals: Vec<f64>,
    gru_state: Vec<f32>,
}

impl<'a> OnboardPolicy<'a> {
    /// The controller at the start of an episode.
    pub fn new(policy: &'a Policy) -> Result<Self> {
        let interface = policy.interface().context("the policy's file does not name its sensors")?;
        let ages = interface.observation.iter().map(|feature| match feature.source {
            Source::Reading { steps_ago, .. } | Source::PastAction { steps_ago, .. } => steps_ago,
            Source::Integral { .. } => 0,
        });
        Ok(Self {
            policy,
            interface,
            memory_steps: ages.max().unwrap_or(0).saturating_add(1),
            frames: VecDeque::new(),
            past_actions: VecDeque::new(),
            integrals: vec![0.0; interface.observation.len()],
            gru_state: vec![0.0; policy.memory_size()],
        })
    }

    /// Takes a reading of each of the interface's sensors, once every `step_seconds`, and gives the action.
    pub fn step(&mut self, readings: &[f32]) -> Result<&[f64]> {
        let sensors = &self.interface.sensors;
        ensure!(readings.len() == sensors.len(), "the policy has {} sensors, not {}", sensors.len(), readings.len());
        let frame = sensors.iter().zip(readings).map(|(sensor, reading)| {
            let quantity = &sensor.quantity;
            ensure!(reading.is_finite(), "the reading of {} is {reading}", quantity.name);
            Ok(reading.clamp(quantity.low as f32, quantity.high as f32))
        });
        let frame = frame.collect::<Result<_>>()?;
        let is_first_step = self.frames.is_empty();
        self.frames.push_front(frame);
        self.frames.truncate(self.memory_steps);

        let mut observation = Vec::with_capacity(self.integrals.len());
        for (feature, integral) in self.interface.observation.iter().zip(&mut self.integrals) {
            observation.push(match feature.source {
                Source::Reading { sensor, steps_ago } => self.frames[steps_ago.min(self.frames.len() - 1)][sensor],
                Source::Integral { sensor, retention, limit } => {
                    if !is_first_step {
                        let error = f64::from(self.frames[0][sensor]).clamp(-limit, limit);
                        *integral = *integral * retention + error * self.interface.step_seconds;
                    }
                    *integral as f32
                }
                Source::PastAction { action, steps_ago, idle } => {
                    self.past_actions.get(steps_ago - 1).map_or(idle, |past| past[action]) as f32
                }
            });
        }

        let mut action = vec![0.0; self.policy.actions().size()];
        self.policy.act(&observation, &mut self.gru_state, &mut action);
        self.past_actions.push_front(action);
        self.past_actions.truncate(self.memory_steps);
        Ok(&self.past_actions[0])
    }
}
