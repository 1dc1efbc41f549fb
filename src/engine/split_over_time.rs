//! [`split`](super::split) at every time at which the parent or a child's window changes it.
//!
//! With many siblings, each window changes what all the others get. So only the resources that a
//! change concerns are divided again, and equal amounts are kept once.

use std::collections::{BTreeMap, HashMap};

use super::{
    ALWAYS, Allotment, Amount, CapacitySpec, CapacityVector, Name, Resources, Steps, Time,
    split::{ChildSpec, divide},
};

/// One resource of the parent, and what each child asks for and gets of it.
struct Column {
    resource: Name,
    guaranteed: Amount,
    ceiling: Amount,
    specs: Vec<ChildSpec>,
    granted: Vec<Amount>,
}

impl Column {
    /// Divides it again, and marks each child that then gets another amount.
    fn divide(&mut self, has_changed: &mut [bool]) {
        let grants = divide(self.guaranteed, &self.specs).into_iter();
        for ((grant, granted), has_changed) in grants.zip(&mut self.granted).zip(has_changed) {
            *has_changed |= std::mem::replace(granted, grant.amount) != grant.amount;
        }
    }
}

/// The split as it stands at one time.
struct Sweep<'a> {
    children: &'a [&'a CapacitySpec],
    capacities: Vec<CapacityVector>,
    columns: Vec<Column>,
    /// Since each child's allotment was last taken.
    has_changed: Vec<bool>,
    /// By the amount in each column.
    known: HashMap<Vec<Amount>, Resources>,
    maxima: Vec<Resources>,
}

impl Sweep<'_> {
    fn set_parent(&mut self, parent: &Allotment) {
        let column = |(resource, ceiling): (&Name, Amount)| {
            let vectors = self.capacities.iter().zip(self.children);
            let specs =
                vectors.map(|(own, child)| ChildSpec::of(resource, own, &child.maximum, ceiling));
            Column {
                resource: resource.clone(),
                guaranteed: parent.guaranteed.get(resource),
                ceiling,
                specs: specs.collect(),
                granted: vec![0; self.children.len()],
            }
        };
        self.columns = parent.maximum.iter().map(column).collect();
        self.columns.iter_mut().for_each(|column| column.divide(&mut self.has_changed));
        self.has_changed.fill(true);
        self.known.clear();
        self.maxima = (0..self.children.len())
            .map(|child| self.resources(|column| column.specs[child].maximum))
            .collect();
    }

    fn set_windows(&mut self, children: &[usize], time: Time) {
        for &child in children {
            self.capacities[child] = self.children[child].capacity_at(time);
        }
        for column in &mut self.columns {
            let mut differs = false;
            for &child in children {
                let (own, maximum) = (&self.capacities[child], &self.children[child].maximum);
                let spec = ChildSpec::of(&column.resource, own, maximum, column.ceiling);
                differs |= column.specs[child] != spec;
                column.specs[child] = spec;
            }
            if differs {
                column.divide(&mut self.has_changed);
            }
        }
    }

    /// `None` if it is the same as when it was last taken.
    fn take_allotment(&mut self, child: usize) -> Option<Allotment> {
        std::mem::take(&mut self.has_changed[child]).then(|| Allotment {
            guaranteed: self.resources(|column| column.granted[child]),
            maximum: self.maxima[child].clone(),
        })
    }

    fn resources(&mut self, amount: impl Fn(&Column) -> Amount) -> Resources {
        let known = self.known.entry(self.columns.iter().map(&amount).collect());
        let named = self.columns.iter().map(|column| (column.resource.clone(), amount(column)));
        known.or_insert_with(|| named.collect()).clone()
    }
}

/// One for each child, in the order given.
pub(super) fn split_over_time(
    parent: &Steps<Allotment>,
    children: &[&CapacitySpec],
) -> Vec<Steps<Allotment>> {
    if children.is_empty() {
        return Vec::new();
    }
    let mut changes: BTreeMap<Time, Vec<usize>> =
        parent.change_times().map(|time| (time, Vec::new())).collect();
    for (index, child) in children.iter().enumerate() {
        child.change_times().for_each(|time| changes.entry(time).or_default().push(index));
    }
    let mut sweep = Sweep {
        children,
        capacities: children.iter().map(|child| child.capacity_at(ALWAYS.start)).collect(),
        columns: Vec::new(),
        has_changed: vec![false; children.len()],
        known: HashMap::new(),
        maxima: Vec::new(),
    };
    sweep.set_parent(parent.first());
    let usual = (0..children.len()).filter_map(|child| sweep.take_allotment(child));
    let mut all: Vec<_> = usual.map(Steps::constant).collect();
    for (time, changed) in changes {
        sweep.set_windows(&changed, time);
        if parent.next_change(time - 1) == time {
            sweep.set_parent(parent.at(time));
        }
        for (child, steps) in all.iter_mut().enumerate() {
            if let Some(allotment) = sweep.take_allotment(child) {
                steps.change(time, allotment);
            }
        }
    }
    all
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engine::{Span, split};

    #[test]
    fn agrees_with_a_split_at_every_second() {
        let mut rng = fastrand::Rng::with_seed(5);
        let vector = |rng: &mut fastrand::Rng, kinds: &[&str]| {
            let mut share = || format!("{}{}", rng.u8(..9), rng.choice(kinds).unwrap());
            format!("[a={},b={}]", share(), share()).parse::<CapacityVector>().unwrap()
        };
        for _ in 0..200 {
            let allotment = |rng: &mut fastrand::Rng| {
                let names = &["a", "b"][..rng.usize(1..=2)];
                let some: Resources = names.iter().map(|name| (*name, rng.i64(0..30))).collect();
                Allotment { maximum: [&some, &some].into_iter().sum(), guaranteed: some }
            };
            let mut parent = Steps::constant(allotment(&mut rng));
            parent.change(rng.i64(1..20), allotment(&mut rng));
            let child = |_| {
                let (start, all) = (rng.i64(1..10), ["", "%", "w", "w"]);
                let spans = [Span::new(start, 10), Span::new(rng.i64(10..13), 15)];
                CapacitySpec {
                    windows: spans.map(|span| (span, vector(&mut rng, &all))).into(),
                    capacity: vector(&mut rng, &all),
                    maximum: vector(&mut rng, &["", "0%"]),
                    ..CapacitySpec::default()
                }
            };
            let children: Vec<_> = (0..5).map(child).collect();
            let all = split_over_time(&parent, &Vec::from_iter(&children));
            for time in 0..21 {
                let own: Vec<_> = children.iter().map(|it| it.capacity_at(time)).collect();
                let vectors = own.iter().zip(children.iter().map(|it| &it.maximum));
                let found: Vec<_> = all.iter().map(|steps| steps.at(time).clone()).collect();
                assert_eq!(found, split(parent.at(time), &Vec::from_iter(vectors)).children);
            }
        }
    }
}
