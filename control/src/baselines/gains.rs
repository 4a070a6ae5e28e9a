//! The numbers that a control law leaves open.

use anyhow::{Context, Result, bail};
use auv_client::Config;
use auv_config::unknown;

/// The bound on a gain is far past any useful one, and small enough that no law overflows.
const LARGEST: f64 = 1e9;

#[derive(Clone, Copy)]
pub struct Gain {
    pub name: &'static str,
    /// Where `tune` searches: by ratios if `low` is positive, and otherwise by differences.
    pub low: f64,
    pub high: f64,
    /// Its value where a file lacks it, for a gain that was added after such files were written.
    pub default: Option<f64>,
}

impl Gain {
    /// The value at a share of the range, to the four digits that are stored.
    pub fn at(&self, share: f64) -> f64 {
        let low = self.low;
        let high = self.high;
        let value = if low > 0.0 { low * (high / low).powf(share) } else { low + (high - low) * share };
        format!("{value:.3e}").parse().unwrap_or(value)
    }
}

/// Declares `Gains`, with a field, a search range and perhaps `= default` for each gain.
macro_rules! gains {
    ($($(#[$doc:meta])* $name:ident: $low:literal..$high:literal $(= $default:literal)?,)*) => {
        #[derive(Clone, Copy)]
        struct Gains {
            $($(#[$doc])* $name: f64,)*
        }

        impl Gains {
            const ALL: &[$crate::baselines::gains::Gain] = &[$($crate::baselines::gains::Gain {
                name: stringify!($name),
                low: $low,
                high: $high,
                default: [$($default)?].first().copied(),
            }),*];

            fn new(values: &[f64]) -> Self {
                let &[$($name),*] = values else { unreachable!("there is a value for each gain") };
                Self { $($name),* }
            }
        }
    };
}
pub(super) use gains;

/// Puts named values into the order of `gains`.
pub fn values(gains: &[Gain], given: &Config) -> Result<Vec<f64>> {
    let names = || gains.iter().map(|gain| gain.name);
    match given.keys().find(|key| names().all(|name| name != *key)) {
        Some(key) if gains.is_empty() => bail!("it has no gains, so \"{key}\" cannot be set"),
        Some(key) => bail!(unknown("gain", key, names())),
        None => {}
    }
    let value = |Gain { name, low, default, .. }: &Gain| {
        let Some(value) = given.get(*name) else {
            return default.with_context(|| format!("the gain \"{name}\" is missing"));
        };
        let least = if *low < 0.0 { -LARGEST } else { 0.0 };
        let number = value.as_f64().filter(|number| (least..=LARGEST).contains(number));
        number.with_context(|| format!("the gain \"{name}\" must be a number from {least} to {LARGEST}, not {value}"))
    };
    gains.iter().map(value).collect()
}
