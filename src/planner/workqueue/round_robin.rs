//! Keys that are served round and round, so that one that keeps coming back starves no other.

use std::{collections::BTreeSet, ops::Bound};

#[derive(Default)]
pub struct RoundRobinSet<K> {
    keys: BTreeSet<K>,
    last_served: K,
}

impl<K: Clone + Ord> RoundRobinSet<K> {
    pub fn insert(&mut self, key: K) {
        self.keys.insert(key);
    }

    pub fn extend(&mut self, keys: impl IntoIterator<Item = K>) {
        if self.keys.is_empty() {
            // After a restart that is nearly every key, and building is quicker than inserting.
            self.keys = keys.into_iter().collect();
        } else {
            self.keys.extend(keys);
        }
    }

    pub fn remove(&mut self, key: &K) {
        self.keys.remove(key);
    }

    pub fn is_empty(&self) -> bool {
        self.keys.is_empty()
    }

    pub fn pop(&mut self) -> Option<K> {
        let mut later = self.keys.range((Bound::Excluded(&self.last_served), Bound::Unbounded));
        self.last_served = later.next().or(self.keys.first())?.clone();
        self.keys.take(&self.last_served)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_key_that_comes_back_waits_for_the_others() {
        let mut set = RoundRobinSet::default();
        set.extend(["a", "b"]);
        let mut serve = || {
            let key = set.pop().unwrap();
            set.insert(key);
            key
        };
        assert_eq!([serve(), serve(), serve()], ["a", "b", "a"]);
    }
}
