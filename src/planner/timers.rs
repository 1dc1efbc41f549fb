//! One instant for each key.

use std::collections::{BTreeSet, HashMap};

use crate::engine::{Name, Time};

#[derive(Default)]
pub(super) struct Timers {
    by_time: BTreeSet<(Time, Name)>,
    by_key: HashMap<Name, Time>,
}

impl Timers {
    pub fn set(&mut self, key: &Name, time: Option<Time>) {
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

    /// To `time`, unless it is set sooner.
    pub fn set_by(&mut self, key: &Name, time: Time) {
        self.set(key, Some(self.by_key.get(key).map_or(time, |set| time.min(*set))));
    }

    pub fn first(&self) -> Option<Time> {
        self.by_time.first().map(|(time, _)| *time)
    }

    pub fn pop_due(&mut self, now: Time) -> Option<Name> {
        let key = self.by_time.first().filter(|(time, _)| *time <= now)?.1.clone();
        self.set(&key, None);
        Some(key)
    }
}
