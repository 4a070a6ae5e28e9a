//! Everything that can refuse a request, checked before anything moves.

use super::{Autoreset, Pool, Reset};
use crate::{ActionSpace, Error};

impl Reset<'_> {
    pub(super) fn covers(&self, env: usize) -> bool {
        self.mask.get(env).copied().unwrap_or(true)
    }

    pub(super) fn seed(&self, env: usize) -> Option<u64> {
        self.seeds.get(env).copied().filter(|_| self.seed_mask.get(env).copied().unwrap_or(true))
    }

    pub(super) fn start(&self, env: usize, size: usize) -> Option<&[f64]> {
        self.start_states.get(env * size..(env + 1) * size)
    }
}

impl Pool {
    pub(super) fn check_started(&self, action: &str) -> Result<(), Error> {
        if self.started { Ok(()) } else { Err(Error::NeedsReset(format!("reset the pool before you {action}"))) }
    }

    fn check_shape(&self, field: &str, found: usize, each: usize) -> Result<(), Error> {
        let num_envs = self.num_envs();
        if found == num_envs * each {
            return Ok(());
        }
        let expected = format!("{} values ({num_envs} environments x {each})", num_envs * each);
        Err(Error::Invalid(format!("{field}: expected {expected}, got {found}")))
    }

    pub(super) fn check_reset(&self, request: &Reset) -> Result<(), Error> {
        let components = &self.environment.spec().start;
        for (field, found, each) in [
            ("mask", request.mask.len(), 1),
            ("seeds", request.seeds.len(), 1),
            ("seed_mask", request.seed_mask.len(), 1),
            ("start_states", request.start_states.len(), components.len()),
        ] {
            if found > 0 {
                self.check_shape(field, found, each)?;
            }
        }
        if request.seeds.is_empty() && request.seed_mask.contains(&true) {
            return Err(Error::Invalid("seed_mask: selects seeds, but there are none".into()));
        }
        if !self.started
            && let Some(env) = request.mask.iter().position(|&covered| !covered)
        {
            return Err(Error::NeedsReset(format!(
                "mask: leaves out environment {env}, but a first reset must cover all"
            )));
        }
        let starts = request.start_states.chunks(components.len()).enumerate();
        for (env, start) in starts.filter(|&(env, _)| request.covers(env)) {
            if let Some((value, c)) = start.iter().zip(components).find(|(value, c)| !(c.low..=c.high).contains(value))
            {
                let range = format!("{} to {} {}", c.low, c.high, c.unit);
                return Err(Error::Invalid(format!(
                    "start_states: environment {env} has {} = {value}, outside {range}",
                    c.name
                )));
            }
        }
        Ok(())
    }

    pub(super) fn check_step(&self, actions: &[f64]) -> Result<(), Error> {
        self.check_started("step it")?;
        let space = &self.environment.spec().actions;
        self.check_shape("actions", actions.len(), space.size())?;
        let refused = match space {
            // A scan that never stops early is vectorised.
            ActionSpace::Box(_) if actions.iter().fold(true, |all, action| all & action.is_finite()) => None,
            ActionSpace::Box(_) => actions.iter().position(|action| !action.is_finite()),
            ActionSpace::Discrete(choices) => {
                let last = choices.len() as u32 - 1;
                actions.iter().position(|&action| f64::from((action as u32).min(last)) != action)
            }
        };
        if let Some(index) = refused {
            let allowed = match space {
                ActionSpace::Box(_) => "a finite number".into(),
                ActionSpace::Discrete(choices) => format!("a whole number from 0 to {}", choices.len() - 1),
            };
            let env = index / space.size();
            let action = actions[index];
            return Err(Error::Invalid(format!("actions: environment {env} has {action}, which is not {allowed}")));
        }
        if self.autoreset != Autoreset::NextStep
            && let Some(env) = self.episodes.iter().position(|episode| episode.ended)
        {
            return Err(Error::NeedsReset(format!(
                "the episode of environment {env} has ended: reset it before you step"
            )));
        }
        Ok(())
    }
}
