//! Figures of episodes, of learning and of results, each as SVG and as PNG.

mod episode;
mod figure;
mod learning;
mod results;
mod route;
mod signals;

pub use episode::{Flown, of_episode, paths};
pub use figure::Figure;
pub use learning::{learning_curve, over_episodes, over_seeds};
pub use results::{Spread, distribution, intervals, robustness};
