//! Recognises a row that goes on under a new name.

use std::collections::{BTreeMap, BTreeSet};

use firstfault_engine::row::Place;

/// When a job name was in use.
#[derive(Clone)]
pub struct Career<'a> {
    pub name: &'a str,
    pub labels: &'a [String],
    /// The positions of its runs among its workflow's, in order. There is at least one.
    pub runs: Vec<usize>,
}

impl Career<'_> {
    pub fn overlaps(&self, other: &Self) -> bool {
        self.runs.iter().any(|run| other.runs.binary_search(run).is_ok())
    }

    /// Branches take up a new name at different times, so the two may take turns for a while.
    fn gives_way_to(&self, new: &Self) -> bool {
        let (old_middle, new_middle) = (self.runs[(self.runs.len() - 1) / 2], new.runs[new.runs.len() / 2]);
        self.runs.last() < Some(&new_middle)
            && new.runs[0] > old_middle
            && self.labels == new.labels
            && !self.overlaps(new)
    }
}

/// Gives the places of a renamed row the id that it had first. Where two names could be the heir, neither is.
pub fn follow(places: &mut [Place], careers: &[Career<'_>]) {
    let mut by_id = BTreeMap::<_, (Place, Career<'_>)>::new();
    for (place, career) in places.iter().zip(careers) {
        let (_, whole) = by_id.entry(place.id.clone()).or_insert_with(|| (place.clone(), career.clone()));
        whole.runs.extend(&career.runs);
    }
    let mut rows: Vec<_> = by_id.into_values().collect();
    for (_, career) in &mut rows {
        career.runs.sort_unstable();
        career.runs.dedup();
    }
    rows.sort_by_key(|(_, career)| career.runs[0]);
    let is_heir =
        |old: usize, new: usize| rows[old].1.gives_way_to(&rows[new].1) && is_alike(&rows[old], &rows[new]);
    let pairs: Vec<_> = (0..rows.len())
        .flat_map(|new| (0..new).map(move |old| (old, new)))
        .filter(|&(old, new)| is_heir(old, new))
        .collect();
    // Of a row that was renamed twice, the first name would also fit the last.
    let is_direct = |&&(old, new): &&(usize, usize)| {
        !pairs.iter().any(|&(from, via)| from == old && pairs.contains(&(via, new)))
    };
    let direct: Vec<_> = pairs.iter().filter(is_direct).collect();
    for &&(old, new) in direct.iter().rev() {
        if direct.iter().filter(|other| other.0 == old || other.1 == new).count() == 1 {
            let heirs = places.iter_mut().filter(|place| place.id == rows[new].0.id);
            heirs.for_each(|place| place.id.clone_from(&rows[old].0.id));
        }
    }
}

/// Whether one name only adds words to the other, or they differ in the job's title alone.
fn is_alike((old_place, old): &(Place, Career<'_>), (new_place, new): &(Place, Career<'_>)) -> bool {
    let words = |name: &str| -> BTreeSet<_> {
        name.split(|it: char| !it.is_alphanumeric() && it != '.')
            .filter(|word| !word.is_empty())
            .map(str::to_lowercase)
            .collect()
    };
    let coordinates =
        |place: &Place| -> Vec<_> { place.axes.iter().filter(|it| it.axis != "job").cloned().collect() };
    let (old_words, new_words) = (words(old.name), words(new.name));
    old_words.is_subset(&new_words)
        || new_words.is_subset(&old_words)
        || !coordinates(old_place).is_empty() && coordinates(old_place) == coordinates(new_place)
}
