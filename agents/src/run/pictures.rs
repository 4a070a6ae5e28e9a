//! The pictures of a run.

use anyhow::Result;
use auv_client::v1::EnvironmentSpec;
use auv_control::evaluate::Episode;
use auv_control::figures::{self, Figure};
use auv_control::files::run_files::TRAJECTORY;
use auv_draw::{Series, Style};

use super::folder::Run;

/// Takes a test episode of the best policy, with its flight.
pub fn write_pictures(run: &Run, spec: &EnvironmentSpec, episode: &Episode) -> Result<()> {
    let title = format!("The best policy on a test episode of {}", run.config.env_id);
    let flights = [("best policy", episode)];
    let mut pictures = vec![learning_curve(run)?, figures::paths(TRAJECTORY, &title, &flights)];
    pictures.extend(figures::of_episode(&title, spec, &flights));
    for picture in pictures {
        picture.files()?.iter().try_for_each(|(name, bytes)| run.write(name, bytes))?;
    }
    Ok(())
}

fn learning_curve(run: &Run) -> Result<Figure> {
    let episodes: Vec<_> = run.episode_log()?.iter().map(|row| (row.env_steps as f64, row.total_reward)).collect();
    let training = figures::over_episodes("training", &episodes);
    let validation = Series::new("validation", Style::Line, run.folder.validation_returns()?);
    let title = format!("Learning on {}, seed {}", run.config.env_id, run.config.seed);
    Ok(figures::learning_curve(&title, "return", &training, vec![validation]))
}
