//! The avoidance thesis's paths, and the comparison of replays that it lacks.

use auv_control::report::{Cell, Page};
use auv_draw::{Chart, Series, Style};

use super::results::{BASELINES, Course, MOVED_TO_M, REPLAYS, Seed, Sonar, UNSEEN_DRAWN};
use crate::reproduce::study::{POLICIES, estimate, metrics_table, moving_mean, seed_label, seeds_svg};

const EPISODES_AVERAGED: usize = 10;
const ENDS: &str = "Grey discs are obstacles, and a dot marks where each path ended.";

pub fn add(Sonar { single, ten, baselines, unseen_maps }: &Sonar, page: &mut Page) {
    page.heading("One obstacle (the thesis's figures 4-3 to 4-6)").figure(single.stage_pictures(), ENDS);
    let moved = MOVED_TO_M.map(|at| format!("Obstacle at ({at}, {at})"));
    page.heading("The obstacle moved (figure 4-7)").figure(single.other_map_pictures(&moved), ENDS);
    page.heading("Ten obstacles (figures 4-8 to 4-11)").figure(ten.stage_pictures(), ENDS);
    let unseen: Vec<_> = (1..=UNSEEN_DRAWN).map(|map| format!("Unseen map {map}")).collect();
    page.heading("Unseen maps (figure 4-12)").figure(ten.other_map_pictures(&unseen), ENDS);

    let baselines = BASELINES.iter().map(|&name| name.to_owned()).zip(baselines);
    let policies = POLICIES.iter().enumerate().flat_map(|(policy, (_, name))| {
        let seeds = ten.seeds().iter().enumerate();
        seeds.map(move |(index, seed)| (format!("{name}, {}", seed_label(index)), &seed.policies[policy].unseen))
    });
    page.paragraph(&format!(
        "Two maps say little, so here are the means of {unseen_maps}. potential-field has only the sonar, and \
         shortest-path knows the map. The path's length is that of the episodes which reached the goal."
    ));
    let columns = ["success_rate", "collision_rate", "out_of_bounds_rate", "success_path_m"];
    page.table(&metrics_table(&columns, baselines.chain(policies)));

    page.heading("Surprise, uniform and proportional replay").figure(
        [single.learning_chart(), ten.learning_chart()],
        &format!("Means over the seeds and the last {EPISODES_AVERAGED} episodes, with exploration."),
    );
    page.paragraph(&format!(
        "Means over the seeds, with Student's 95% intervals. Differences are taken seed by seed, and shaded if the \
         interval leaves out 0. The unseen maps are the {unseen_maps} above."
    ));
    page.table(&single.replay_table()).table(&ten.replay_table());
}

impl Course {
    fn stage_pictures(&self) -> Vec<String> {
        let stage = |(stage, episodes)| {
            seeds_svg(&format!("After {episodes} episodes"), self.seeds().iter().map(|seed| &seed.stages[stage]))
        };
        let policy = |(policy, (_, name)): (usize, &(_, _))| {
            seeds_svg(&format!("The {name}"), self.seeds().iter().map(|seed| &seed.policies[policy].own_map))
        };
        // The last policy is the last stage.
        self.stages.iter().enumerate().map(stage).chain(POLICIES.iter().enumerate().skip(1).map(policy)).collect()
    }

    fn other_map_pictures(&self, titles: &[String]) -> Vec<String> {
        let mut pictures = Vec::new();
        for (map, title) in titles.iter().enumerate() {
            for (policy, (_, name)) in POLICIES.iter().enumerate() {
                let paths = self.seeds().iter().map(|seed| &seed.policies[policy].other_maps[map]);
                pictures.push(seeds_svg(&format!("{title}, {name}"), paths));
            }
        }
        pictures
    }

    fn learning_chart(&self) -> String {
        let line = |(&replay, seeds): (&&str, &Vec<Seed>)| {
            let episodes = seeds.iter().map(|seed| seed.successes.len()).min().unwrap_or(0);
            let percent = |episode: usize| 100.0 * estimate(seeds.iter().map(|seed| seed.successes[episode])).mean;
            let points: Vec<_> = (0..episodes).map(|episode| (episode as f64 + 1.0, percent(episode))).collect();
            Series { label: replay.into(), points: moving_mean(&points, EPISODES_AVERAGED), style: Style::Line }
        };
        let chart = Chart {
            title: format!("Learning with {}", self.name),
            x_label: "training episodes".into(),
            y_label: "episodes that reach the goal (%)".into(),
            series: REPLAYS.iter().zip(&self.replays).map(line).collect(),
            ..Chart::default()
        };
        chart.svg()
    }

    fn replay_table(&self) -> Vec<Vec<Cell>> {
        let row = |label: String, percent: &dyn Fn(&Seed) -> f64| {
            let means = self.replays.iter().map(|seeds| estimate(seeds.iter().map(percent)).within(0.0, 100.0).cell());
            let differences = [0, 2].map(|replay| {
                let pairs = self.replays[replay].iter().zip(&self.replays[1]);
                let difference = estimate(pairs.map(|(seed, uniform)| percent(seed) - percent(uniform)));
                difference.within(-100.0, 100.0).difference_cell()
            });
            [label.into()].into_iter().chain(means).chain(differences).collect()
        };
        let heading = [self.name].into_iter().chain(REPLAYS).chain(["surprise − uniform", "proportional − uniform"]);
        let mut rows =
            vec![heading.map(Cell::from).collect(), row("goals in training (%)".into(), &Seed::training_percent)];
        for (policy, (_, name)) in POLICIES.iter().enumerate() {
            rows.push(row(format!("unseen maps solved, {name} (%)"), &|seed| seed.unseen_percent(policy)));
        }
        rows
    }
}
