//! Whose write is next. Namespaces take turns, so that one's backlog delays no other.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    ops::Bound,
};

use super::cache::Key;
use crate::engine::{Name, Time};

/// Sorts the first to go first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Place {
    pub urgency: Urgency,
    pub age: (Time, u64),
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Urgency {
    /// It suspends or resumes a workload.
    OnTime,
    Other,
}

#[derive(Default)]
pub(super) struct WriteOrder {
    lines: BTreeMap<Urgency, Line>,
    places: HashMap<Key, Place>,
}

#[derive(Default)]
struct Line {
    by_namespace: BTreeMap<Name, BTreeSet<(Place, Name)>>,
    last_served: Name,
}

impl WriteOrder {
    pub fn is_empty(&self) -> bool {
        self.places.is_empty()
    }

    /// One that is waiting already keeps its age.
    pub fn insert(&mut self, key: &Key, mut place: Place) {
        if let Some(known) = self.remove(key) {
            place.age = known.age;
        }
        let line = self.lines.entry(place.urgency).or_default();
        line.by_namespace
            .entry(key.namespace.clone())
            .or_default()
            .insert((place, key.name.clone()));
        self.places.insert(key.clone(), place);
    }

    pub fn remove(&mut self, key: &Key) -> Option<Place> {
        let place = self.places.remove(key)?;
        let namespaces = &mut self.lines.get_mut(&place.urgency)?.by_namespace;
        let waiting = namespaces.get_mut(&key.namespace)?;
        waiting.remove(&(place, key.name.clone()));
        if waiting.is_empty() {
            namespaces.remove(&key.namespace);
        }
        Some(place)
    }

    pub fn pop(&mut self) -> Option<Key> {
        let line = self.lines.values_mut().find(|line| !line.by_namespace.is_empty())?;
        let after = (Bound::Excluded(&line.last_served), Bound::Unbounded);
        let mut later = line.by_namespace.range::<Name, _>(after);
        let (namespace, waiting) = later.next().or(line.by_namespace.first_key_value())?;
        let key = Key { namespace: namespace.clone(), name: waiting.first()?.1.clone() };
        line.last_served = key.namespace.clone();
        self.remove(&key);
        Some(key)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn starts_go_first_and_then_namespaces_take_turns_with_their_oldest() {
        let mut order = WriteOrder::default();
        for (namespace, name, urgency, created) in [
            ("a", "new", Urgency::Other, 2),
            ("a", "old", Urgency::Other, 1),
            ("b", "lone", Urgency::Other, 3),
            ("c", "start", Urgency::OnTime, 4),
        ] {
            let key = Key { namespace: namespace.into(), name: name.into() };
            order.insert(&key, Place { urgency, age: (created, 0) });
        }
        let names: Vec<_> = std::iter::from_fn(|| order.pop()).map(|key| key.name).collect();
        assert_eq!(names, ["start", "old", "lone", "new"].map(Name::from));
        assert!(order.is_empty());
    }
}
