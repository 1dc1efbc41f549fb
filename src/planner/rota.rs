//! Keys that are served round and round, so that one that keeps coming back starves no other.

use std::{collections::BTreeSet, ops::Bound};

use crate::engine::Name;

#[derive(Default)]
pub(super) struct Rota {
    keys: BTreeSet<Name>,
    last_served: Name,
}

impl Rota {
    pub fn extend(&mut self, keys: impl IntoIterator<Item = Name>) {
        match self.keys.is_empty() {
            // After a restart that is nearly every key, and building is quicker than inserting.
            true => self.keys = keys.into_iter().collect(),
            false => self.keys.extend(keys),
        }
    }

    pub fn remove(&mut self, key: &Name) {
        self.keys.remove(key);
    }

    pub fn is_empty(&self) -> bool {
        self.keys.is_empty()
    }

    pub fn next(&mut self) -> Option<Name> {
        let mut later =
            self.keys.range::<Name, _>((Bound::Excluded(&self.last_served), Bound::Unbounded));
        self.last_served = later.next().or(self.keys.first())?.clone();
        self.keys.take(&self.last_served)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_key_that_comes_back_waits_for_the_others() {
        let mut rota = Rota::default();
        rota.extend(["a".into(), "b".into()]);
        let mut serve =
            || rota.next().inspect(|key| rota.extend([key.clone()])).unwrap().to_string();
        assert_eq!([serve(), serve(), serve()], ["a", "b", "a"]);
    }
}
