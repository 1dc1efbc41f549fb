//! One instant for each key.

use std::{
    collections::{BTreeSet, HashMap},
    hash::Hash,
};

use crate::engine::Time;

pub struct Timers<K> {
    by_time: BTreeSet<(Time, K)>,
    by_key: HashMap<K, Time>,
}

impl<K> Default for Timers<K> {
    fn default() -> Self {
        Self { by_time: BTreeSet::new(), by_key: HashMap::new() }
    }
}

impl<K: Clone + Ord + Hash> Timers<K> {
    pub fn set(&mut self, key: &K, time: Option<Time>) {
        if self.by_key.get(key) == time.as_ref() {
            return;
        }
        let old = match time {
            Some(time) => self.by_key.insert(key.clone(), time),
            None => self.by_key.remove(key),
        };
        if let Some(old) = old {
            self.by_time.remove(&(old, key.clone()));
        }
        self.by_time.extend(time.map(|time| (time, key.clone())));
    }

    /// Sets it to `time`, unless it is set sooner.
    pub fn set_by(&mut self, key: &K, time: Time) {
        self.set(key, Some(self.by_key.get(key).map_or(time, |set| time.min(*set))));
    }

    /// Brings every timer that is set forward to `time`.
    pub fn set_all_by(&mut self, time: Time) {
        let keys: Vec<_> = self.by_key.keys().cloned().collect();
        for key in &keys {
            self.set_by(key, time);
        }
    }

    pub fn first(&self) -> Option<Time> {
        self.by_time.first().map(|(time, _)| *time)
    }

    pub fn pop_due(&mut self, now: Time) -> Option<K> {
        let key = self.by_time.first().filter(|(time, _)| *time <= now)?.1.clone();
        self.set(&key, None);
        Some(key)
    }
}
