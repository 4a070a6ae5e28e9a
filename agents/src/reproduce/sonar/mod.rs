//! The avoidance thesis: one obstacle and ten, then moved and unseen ones, and three kinds of replay.

mod claims;
mod figures;
mod results;

use auv_control::report::{Claim, Page};

use super::study::Study;
pub use results::{RECIPES, Sonar};

impl Study for Sonar {
    fn introduction(&self) -> &'static str {
        "The thesis trains DQN to steer by sonar to a goal, past one obstacle and past ten, and shows paths and no \
         numbers. It counts training in what we read as episodes. The obstacles' radius, the reward between endings, \
         the unseen maps and the keys that the recipes mark as ours are our choice, so a claim that fails here may \
         hold on the thesis's own simulator. Runs use its surprise replay unless another is named."
    }

    fn claims(&self) -> Vec<Claim> {
        claims::test(self)
    }

    fn describe(&self, page: &mut Page) {
        figures::add(self, page);
    }
}
