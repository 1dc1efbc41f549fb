//! Amounts of the resources that one root governs, by position. They may go below zero.

use std::ops::{AddAssign, Index, Sub, SubAssign};

use super::ids::ResourceIx;

/// More than any sum of 64-bit amounts comes to.
pub(super) const UNLIMITED: i128 = i128::MAX >> 28;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Amounts(Vec<i128>);

impl Amounts {
    pub fn iter(&self) -> impl Iterator<Item = i128> {
        self.0.iter().copied()
    }

    fn map(&self, each: impl Fn(i128) -> i128) -> Self {
        self.iter().map(each).collect()
    }

    pub fn zip(&self, other: &Self, each: impl Fn(i128, i128) -> i128) -> Self {
        let pairs = self.iter().zip(other.iter());
        pairs.map(|(amount, other)| each(amount, other)).collect()
    }

    pub fn at_least_zero(&self) -> Self {
        self.map(|amount| amount.max(0))
    }

    /// Whether it has more than nothing of any resource.
    pub fn any(&self) -> bool {
        self.iter().any(|amount| amount > 0)
    }

    /// Whether both have some of the same resource.
    pub fn overlaps(&self, other: &Self) -> bool {
        self.iter().zip(other.iter()).any(|(a, b)| a > 0 && b > 0)
    }

    /// Only the resources of which `other` has some.
    pub fn only(&self, other: &Self) -> Self {
        self.zip(other, |amount, other| if other > 0 { amount } else { 0 })
    }

    /// The first resource that it needs and `room` has too little of.
    pub fn first_short(&self, room: &Self) -> Option<ResourceIx> {
        let mut pairs = self.iter().zip(room.iter());
        pairs.position(|(need, room)| need > 0 && need > room).map(ResourceIx::from)
    }

    pub fn fits(&self, room: &Self) -> bool {
        self.first_short(room).is_none()
    }

    /// How much of what it needs `room` lacks.
    pub fn shortfall_in(&self, room: &Self) -> Self {
        self.zip(room, |need, room| if need > 0 { (need - room).max(0) } else { 0 })
    }

    /// How many times it fits in `room`, up to `most`.
    pub fn times_in(&self, room: &Self, most: u32) -> u32 {
        if most == 1 {
            return self.fits(room).into();
        }
        let pairs = self.iter().zip(room.iter()).filter(|(need, _)| *need > 0);
        let times = pairs.map(|(need, room)| room.max(0) / need).min();
        times.and_then(|n| u32::try_from(n).ok()).map_or(most, |n| n.min(most))
    }

    pub fn times(&self, count: u32) -> Self {
        self.map(|amount| amount * i128::from(count))
    }

    /// Of each resource that `whole` has, in billionths.
    pub fn shares(&self, whole: &Self) -> impl Iterator<Item = i128> {
        let pairs = self.iter().zip(whole.iter());
        let pairs = pairs.filter(|(_, whole)| (1..UNLIMITED / 2).contains(whole));
        pairs.map(|(part, whole)| part.saturating_mul(1_000_000_000) / whole)
    }

    /// One figure to compare sizes by.
    pub fn size(&self, whole: &Self) -> i128 {
        self.shares(whole).fold(0, i128::saturating_add)
    }
}

impl FromIterator<i128> for Amounts {
    fn from_iter<I: IntoIterator<Item = i128>>(amounts: I) -> Self {
        Self(amounts.into_iter().collect())
    }
}

impl Index<ResourceIx> for Amounts {
    type Output = i128;

    fn index(&self, resource: ResourceIx) -> &i128 {
        &self.0[usize::from(resource)]
    }
}

impl AddAssign<&Self> for Amounts {
    fn add_assign(&mut self, other: &Self) {
        for (amount, other) in self.0.iter_mut().zip(other.iter()) {
            *amount += other;
        }
    }
}

impl Sub for &Amounts {
    type Output = Amounts;

    fn sub(self, other: Self) -> Amounts {
        self.zip(other, |amount, other| amount - other)
    }
}

impl SubAssign<&Self> for Amounts {
    fn sub_assign(&mut self, other: &Self) {
        for (amount, other) in self.0.iter_mut().zip(other.iter()) {
            *amount -= other;
        }
    }
}
