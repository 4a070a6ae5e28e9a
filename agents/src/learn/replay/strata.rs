//! The thesis's surprise replay: the memory ordered by absolute TD error and cut into equal strata.

use std::collections::BTreeSet;

use auv_control::tensors::{FormatError, Tensors, damaged};
use rand::{Rng, RngExt};

/// The error's bits above the slot. The bits of a non-negative float order as the float does.
type Entry = u64;

fn slot_of(entry: Entry) -> usize {
    entry as u32 as usize
}

#[derive(Clone, Default)]
struct Stratum {
    ordered: BTreeSet<Entry>,
    /// The same entries in no order, to draw from in constant time.
    members: Vec<Entry>,
}

#[derive(Clone, Copy, Default)]
struct Place {
    stratum: u32,
    member: u32,
}

/// Strata whose sizes differ by at most one, the larger first. A change of error passes one entry across each border
/// between the old rank and the new, so it costs O(strata x log(len)).
pub struct Strata {
    strata: Vec<Stratum>,
    places: Vec<Place>,
}

impl Strata {
    pub fn new(count: usize) -> Self {
        Self { strata: vec![Stratum::default(); count], places: Vec::new() }
    }

    /// The slot for row `index` of a batch. Rows take the strata in turn.
    pub fn draw(&self, index: usize, rng: &mut impl Rng) -> usize {
        let members = &self.strata[index % self.strata.len()].members;
        slot_of(members[rng.random_range(0..members.len())])
    }

    /// Sets the absolute error of a known slot, or of the next new one.
    pub fn set(&mut self, slot: usize, error: f32) {
        let entry = u64::from(error.to_bits()) << 32 | slot as u64;
        let mut hole = self.places.get(slot).copied().unwrap_or_else(|| {
            let stratum = slot % self.strata.len();
            Place { stratum: stratum as u32, member: self.strata[stratum].members.len() as u32 }
        });
        let stratum = &mut self.strata[hole.stratum as usize];
        if slot < self.places.len() {
            stratum.ordered.remove(&stratum.members[hole.member as usize]);
        } else {
            stratum.members.push(entry);
            self.places.push(hole);
        }

        while let Some(displaced) = self.take_displaced(hole.stratum as usize, entry) {
            let vacated = self.places[slot_of(displaced)];
            self.put(displaced, hole);
            hole = vacated;
        }
        self.put(entry, hole);
    }

    /// If `entry` belongs beyond a border of `stratum`, takes out the neighbour's entry at that border.
    fn take_displaced(&mut self, stratum: usize, entry: Entry) -> Option<Entry> {
        if stratum > 0 && self.strata[stratum - 1].ordered.last().is_some_and(|&last| last > entry) {
            return self.strata[stratum - 1].ordered.pop_last();
        }
        let above = &mut self.strata.get_mut(stratum + 1)?.ordered;
        if *above.first()? < entry { above.pop_first() } else { None }
    }

    fn put(&mut self, entry: Entry, place: Place) {
        let stratum = &mut self.strata[place.stratum as usize];
        stratum.ordered.insert(entry);
        stratum.members[place.member as usize] = entry;
        self.places[slot_of(entry)] = place;
    }

    pub fn save(&self, state: &mut Tensors) {
        let entries = self.strata.iter().flat_map(|stratum| &stratum.members).copied();
        state.insert("learner.replay.strata", entries.collect());
    }

    pub fn load(&mut self, state: &Tensors, len: usize) -> Result<(), FormatError> {
        let name = "learner.replay.strata";
        let mut rest = state.get_exact::<Entry>(name, len)?;
        let count = self.strata.len();
        let mut places = vec![None; len];
        let mut largest_below = None;
        for (index, stratum) in self.strata.iter_mut().enumerate() {
            let members;
            (members, rest) = rest.split_at((len + count - 1 - index) / count);
            for (member, &entry) in members.iter().enumerate() {
                match places.get_mut(slot_of(entry)) {
                    Some(place @ None) if Some(entry) > largest_below => {
                        *place = Some(Place { stratum: index as u32, member: member as u32 });
                    }
                    _ => return Err(damaged(name, "does not hold each slot once, in order")),
                }
            }
            *stratum = Stratum { ordered: members.iter().copied().collect(), members: members.to_vec() };
            largest_below = stratum.ordered.last().copied();
        }
        self.places = places.into_iter().flatten().collect();
        Ok(())
    }
}
