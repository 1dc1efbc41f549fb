//! An amount of each of several resources.

use std::{
    collections::BTreeMap,
    fmt,
    sync::{Arc, LazyLock},
};

use super::{Amount, Unit};

/// The name of a resource, a request, a namespace or an object. Cheap to clone.
pub type Name = Arc<str>;

/// The resource that every pod takes one of on its node.
pub(super) static POD_SLOTS: LazyLock<Name> = LazyLock::new(|| "pods".into());

/// An [`Amount`] for each of several resources, ordered by name. One that is not listed is 0.
///
/// Collecting adds up the amounts of a repeated name. Sums stop at [`Amount::MAX`] and differences
/// at 0, so nothing wraps.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Resources(Arc<[(Name, Amount)]>);

impl Resources {
    /// The amount of `resource`.
    pub fn get(&self, resource: &str) -> Amount {
        self.0.iter().find(|(name, _)| **name == *resource).map_or(0, |(_, amount)| *amount)
    }

    /// The listed resources and their amounts.
    pub fn iter(&self) -> impl Iterator<Item = (&Name, Amount)> {
        self.0.iter().map(|(name, amount)| (name, *amount))
    }

    /// Whether there is none of anything.
    pub fn is_zero(&self) -> bool {
        self.iter().all(|(_, amount)| amount == 0)
    }

    /// Whether no amount is above its counterpart in `room`.
    pub fn fits_in(&self, room: &Self) -> bool {
        self.iter().all(|(name, amount)| amount <= room.get(name))
    }

    /// `count` times as much, or `None` on overflow.
    pub fn times(&self, count: u32) -> Option<Self> {
        self.iter()
            .map(|(name, each)| Some((name.clone(), each.checked_mul(count.into())?)))
            .collect()
    }

    /// What is left after `taken`.
    #[must_use]
    pub fn less(&self, taken: &Self) -> Self {
        self.iter().map(|(name, amount)| (name.clone(), amount - taken.get(name))).collect()
    }
}

impl<N: Into<Name>> FromIterator<(N, Amount)> for Resources {
    fn from_iter<I: IntoIterator<Item = (N, Amount)>>(amounts: I) -> Self {
        let mut sums = BTreeMap::<Name, Amount>::new();
        for (name, amount) in amounts {
            let sum = sums.entry(name.into()).or_default();
            *sum = sum.saturating_add(amount.max(0));
        }
        Self(sums.into_iter().collect())
    }
}

impl<'a> std::iter::Sum<&'a Self> for Resources {
    fn sum<I: Iterator<Item = &'a Self>>(parts: I) -> Self {
        parts.flat_map(|part| part.0.iter().cloned()).collect()
    }
}

/// `64 cpu, 16 nvidia.com/gpu`.
impl fmt::Display for Resources {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (index, (name, amount)) in self.iter().enumerate() {
            let separator = if index == 0 { "" } else { ", " };
            write!(f, "{separator}{} {name}", Unit::of(name).format(amount))?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn products_are_exact_or_refused() {
        let pod = Resources::from_iter([("cpu", 300)]);
        assert_eq!(pod.times(1000).unwrap().to_string(), "300 cpu");
        assert_eq!(Resources::from_iter([("gpu", i64::MAX)]).times(2), None);
    }

    #[test]
    fn sums_and_differences_do_not_wrap() {
        let huge = Resources::from_iter([("gpu", i64::MAX)]);
        assert_eq!([&huge, &huge].into_iter().sum::<Resources>(), huge);
        assert_eq!(Resources::from_iter([("gpu", 1)]).less(&huge).get("gpu"), 0);
    }
}
