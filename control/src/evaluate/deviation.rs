//! How far an episode strayed from its wanted pose or path, and how much its actuators moved.

use auv_client::v1::{EnvironmentSpec, InfoColumn, Role};

use super::tracking::mean;
use crate::policy::continuous_actions;

#[derive(Clone, Copy)]
enum Statistic {
    Rms,
    /// Over the second half of the steps, when the way from the start is past.
    SteadyRms,
    Largest,
}

/// Each metric, its info, and how that is summed up.
const METRICS: [(&str, &str, Statistic); 7] = [
    ("position_rms_m", "position_error", Statistic::Rms),
    ("steady_position_rms_m", "position_error", Statistic::SteadyRms),
    ("attitude_rms_rad", "attitude_error", Statistic::Rms),
    ("steady_attitude_rms_rad", "attitude_error", Statistic::SteadyRms),
    ("cross_track_rms_m", "cross_track_error", Statistic::Rms),
    ("steady_cross_track_rms_m", "cross_track_error", Statistic::SteadyRms),
    ("cross_track_max_m", "cross_track_error", Statistic::Largest),
];

/// Where a task reports such errors.
pub struct Deviations {
    columns: Vec<usize>,
    /// Each with the place of its info in `columns`.
    metrics: Vec<(&'static str, usize, Statistic)>,
    /// The components of the action whose changes count. A propeller's are paid for in energy.
    steering: Vec<usize>,
}

/// One episode so far.
#[derive(Default)]
pub struct DeviationHistory {
    /// A value of each column for each step.
    errors: Vec<f64>,
    last_action: Vec<f64>,
    travel: f64,
    changes: usize,
}

impl Deviations {
    /// None for a task that has no such error and makes no contact.
    pub fn of(spec: &EnvironmentSpec) -> Option<Self> {
        let column = |info: &str| spec.info_keys.iter().position(|key| key.name == info);
        let mut columns = Vec::new();
        let mut metrics = Vec::new();
        for (metric, info, statistic) in METRICS {
            let Some(column) = column(info) else { continue };
            columns.push(column);
            columns.dedup();
            metrics.push((metric, columns.len() - 1, statistic));
        }
        let actions = continuous_actions(spec);
        let steering = (0..actions.len()).filter(|&index| actions[index].role() != Role::Propeller).collect();
        (!metrics.is_empty() || column("contact_speed").is_some()).then_some(Self { columns, metrics, steering })
    }

    pub fn names(&self) -> impl Iterator<Item = &'static str> {
        self.metrics.iter().map(|&(name, ..)| name).chain(["actuator_travel"])
    }

    /// Takes a step's action, and the infos that followed it.
    pub fn record(&self, history: &mut DeviationHistory, action: &[f64], infos: &[InfoColumn], env: usize) {
        history.errors.extend(self.columns.iter().map(|&column| infos[column].number(env)));
        if !history.last_action.is_empty() {
            let change = |&index: &usize| (action[index] - history.last_action[index]).abs();
            history.travel += self.steering.iter().map(change).sum::<f64>();
            history.changes += 1;
        }
        action.clone_into(&mut history.last_action);
    }

    /// A value for each of [`Self::names`].
    pub fn measure(&self, history: &DeviationHistory) -> impl Iterator<Item = f64> {
        let measure = |&(_, place, statistic): &(&str, usize, Statistic)| {
            let errors = history.errors.chunks(self.columns.len()).map(|step| step[place]);
            let first = if matches!(statistic, Statistic::SteadyRms) { errors.len() / 2 } else { 0 };
            match statistic {
                Statistic::Rms | Statistic::SteadyRms => mean(errors.skip(first).map(|error| error * error)).sqrt(),
                Statistic::Largest => errors.map(f64::abs).fold(0.0, f64::max),
            }
        };
        self.metrics.iter().map(measure).chain([history.travel / history.changes.max(1) as f64])
    }
}

#[cfg(test)]
mod tests {
    use auv_client::v1::{BoxSpace, Component, InfoKey, environment_spec::ActionSpace};

    use super::*;

    #[test]
    fn errors_and_travel_are_measured_as_the_docs_define_them() {
        let action = |role: Role| Component { role: role.into(), ..Component::default() };
        let components = [Role::Thruster, Role::Propeller, Role::Fin].map(action).into();
        let info = |name: &str| InfoKey { name: name.into(), ..InfoKey::default() };
        let spec = EnvironmentSpec {
            info_keys: ["cross_track_error", "energy_j", "position_error"].map(info).into(),
            action_space: Some(ActionSpace::BoxActions(BoxSpace { components })),
            ..EnvironmentSpec::default()
        };
        let deviations = Deviations::of(&spec).unwrap();
        let mut history = DeviationHistory::default();
        let steps = [([-4.0, 9.0, 7.0], [1.0; 3]), ([0.0, 9.0, 1.0], [0.5, -1.0, 0.0])];
        for (values, action) in steps {
            let infos = values.map(|value| InfoColumn { values: vec![value], ..InfoColumn::default() });
            deviations.record(&mut history, &action, &infos, 0);
        }
        let expected = [
            ("position_rms_m", 5.0),
            ("steady_position_rms_m", 1.0),
            ("cross_track_rms_m", 8f64.sqrt()),
            ("steady_cross_track_rms_m", 0.0),
            ("cross_track_max_m", 4.0),
            ("actuator_travel", 1.5),
        ];
        assert_eq!(deviations.names().zip(deviations.measure(&history)).collect::<Vec<_>>(), expected);
    }
}
