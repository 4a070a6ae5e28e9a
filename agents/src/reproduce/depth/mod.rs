//! The depth paper: one experiment, and a comparison with PID.

mod claims;
mod figures;
mod results;

use auv_control::report::{Claim, Page};

use super::study::Study;
pub use results::{Depth, RECIPE};

impl Study for Depth {
    fn introduction(&self) -> &'static str {
        "The paper trains DDPG for 2,000 episodes to dive from the surface to 5 m. Its results are plots, and it \
         gives neither its vehicle's coefficients nor its PID. The REMUS 100, the reward's formula, the observation \
         (by default depth error and fin angle, in place of position), the baselines and the keys that the recipe \
         marks as ours are our choice, so a claim that fails here may hold on the paper's own simulator."
    }

    fn claims(&self) -> Vec<Claim> {
        claims::test(self)
    }

    fn describe(&self, page: &mut Page) {
        figures::add(self, page);
    }
}
