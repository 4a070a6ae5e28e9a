//! Gathers the runs that differ only in their training seed.

use std::collections::{HashMap, HashSet};

use serde::Serialize;

use super::comparison::{Estimates, Measured};
use super::sample::Sample;

/// The seeds of one setting, or one controller that has no others like it.
#[derive(Debug, Serialize)]
pub struct Group {
    pub name: String,
    /// The places of its runs among the comparison's subjects.
    pub subjects: Vec<usize>,
    pub metrics: Estimates,
    /// This group's metrics less the first one's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub differences: Option<Estimates>,
}

impl Group {
    pub(super) fn of_one(index: usize, subject: &Measured) -> Self {
        Self {
            name: subject.name.clone(),
            subjects: vec![index],
            metrics: subject.metrics.clone(),
            differences: subject.differences.clone(),
        }
    }

    /// The name, and the number of seeds if there are several.
    pub fn label(&self) -> String {
        match self.subjects.len() {
            1 => self.name.clone(),
            count => format!("{} ({count} seeds)", self.name),
        }
    }
}

/// Groups stand in the order of their first runs.
pub(super) fn group_seeds(subjects: &[Measured], identical_episodes: bool) -> Vec<Group> {
    let members = members(subjects);
    let sample = |members: &[usize]| {
        Sample::of(&members.iter().map(|&index| &subjects[index].columns).collect::<Vec<_>>(), identical_episodes)
    };
    let reference = sample(&members[0]);
    let mut taken: HashSet<_> = subjects.iter().map(|subject| subject.name.clone()).collect();
    let group = |(place, members): (usize, Vec<usize>)| {
        let names: Vec<_> = members.iter().map(|&index| subjects[index].name.as_str()).collect();
        let name = match names[..] {
            [only] => only.into(),
            _ => shared_stem(&names)
                .filter(|stem| taken.insert(stem.clone()))
                .unwrap_or_else(|| format!("{} and {} more", names[0], names.len() - 1)),
        };
        let sample = sample(&members);
        let differences = (place > 0).then(|| sample.differences_from(&reference));
        Group { name, subjects: members, metrics: sample.means(), differences }
    };
    members.into_iter().enumerate().map(group).collect()
}

/// A seed that comes again starts another group of its setting, since it is no further trial.
fn members(subjects: &[Measured]) -> Vec<Vec<usize>> {
    let mut groups: Vec<Vec<usize>> = Vec::new();
    let mut repeats = HashMap::new();
    let mut places = HashMap::new();
    for (index, subject) in subjects.iter().enumerate() {
        let mut place = groups.len();
        if let Some(training) = &subject.training {
            let repeat = repeats.entry((training.setting, training.seed)).and_modify(|count| *count += 1).or_insert(0);
            place = *places.entry((training.setting, *repeat)).or_insert(place);
        }
        match groups.get_mut(place) {
            Some(group) => group.push(index),
            None => groups.push(vec![index]),
        }
    }
    groups
}

/// What names such as runs/a-seed1 and runs/a-seed2 have before their seeds.
fn shared_stem(names: &[&str]) -> Option<String> {
    let stem = |name: &str| {
        let name = name.trim_end_matches('/').trim_end_matches(|c: char| c.is_ascii_digit() || c == '-');
        Some(name.strip_suffix("seed")?.trim_end_matches(['-', '_', '/']).to_owned())
    };
    let first = stem(names[0]).filter(|stem| !stem.is_empty())?;
    names.iter().all(|name| stem(name).as_ref() == Some(&first)).then_some(first)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_group_is_named_by_what_stands_before_the_seeds() {
        assert_eq!(shared_stem(&["runs/a-seed1", "runs/a-seed12-2/"]).unwrap(), "runs/a");
        assert_eq!(shared_stem(&["s/gamma=0.9/seed1", "s/gamma=0.9/seed2"]).unwrap(), "s/gamma=0.9");
        assert_eq!(shared_stem(&["a-seed1", "b-seed2"]).or(shared_stem(&["seed1", "seed2"])), None);
    }
}
