//! One span of time, and what each consumer spent in it.

use std::{cmp::Reverse, collections::BTreeMap, ops::AddAssign};

use crate::engine::{Name, QueueName, Resources, Span, Time};

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Consumer {
    pub namespace: Name,
    /// As `path_name` gives it.
    pub path: Name,
    /// Empty if it is not known.
    pub user: Name,
}

/// What each consumer's pods hold on nodes now.
pub type Rates = BTreeMap<Consumer, Rate>;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Rate {
    /// Of bookings.
    pub used: Resources,
    pub borrowed: Resources,
}

/// Amount-seconds of one resource.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Spent {
    pub booked: i128,
    pub used: i128,
    pub borrowed: i128,
}

/// By resource, in order.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Totals(Vec<(Name, Spent)>);

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Record {
    pub span: Span,
    rows: BTreeMap<Consumer, Totals>,
    /// Each with all below it.
    queues: BTreeMap<Name, Totals>,
}

/// `queues`, which go from the root down, joined by slashes.
pub(crate) fn path_name<'a>(queues: impl IntoIterator<Item = &'a QueueName>) -> Name {
    queues.into_iter().map(|queue| &**queue).collect::<Vec<&str>>().join("/").into()
}

impl Consumer {
    /// From the root down.
    pub(crate) fn queues(&self) -> impl DoubleEndedIterator<Item = &str> {
        self.path.split('/')
    }
}

impl AddAssign for Spent {
    fn add_assign(&mut self, other: Self) {
        self.booked += other.booked;
        self.used += other.used;
        self.borrowed += other.borrowed;
    }
}

impl Totals {
    pub fn get(&self, resource: &str) -> Spent {
        self.iter()
            .find(|(name, _)| ***name == *resource)
            .map(|(_, spent)| spent)
            .unwrap_or_default()
    }

    pub fn iter(&self) -> impl Iterator<Item = (&Name, Spent)> {
        self.0.iter().map(|(resource, spent)| (resource, *spent))
    }

    pub fn add(&mut self, resource: &Name, spent: Spent) {
        match self.0.binary_search_by(|(name, _)| name.cmp(resource)) {
            Ok(index) => self.0[index].1 += spent,
            Err(_) if spent == Spent::default() => {}
            Err(index) => {
                self.0.reserve_exact(1);
                self.0.insert(index, (resource.clone(), spent));
            }
        }
    }

    pub fn add_all(&mut self, other: &Self) {
        other.iter().for_each(|(resource, spent)| self.add(resource, spent));
    }
}

impl Record {
    pub(crate) const fn new(span: Span) -> Self {
        Self { span, rows: BTreeMap::new(), queues: BTreeMap::new() }
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.rows.is_empty()
    }

    pub(crate) fn add(&mut self, consumer: &Consumer, totals: &Totals) {
        if totals.0.is_empty() {
            return;
        }
        self.rows.entry(consumer.clone()).or_default().add_all(totals);
        for queue in consumer.queues() {
            match self.queues.get_mut(queue) {
                Some(sum) => sum.add_all(totals),
                None => drop(self.queues.insert(queue.into(), totals.clone())),
            }
        }
    }

    /// `other` must not overlap it.
    pub(crate) fn absorb(&mut self, other: &Self) {
        self.span = self.span.hull(other.span);
        other.rows.iter().for_each(|(consumer, totals)| self.add(consumer, totals));
    }

    pub(crate) const fn rows(&self) -> &BTreeMap<Consumer, Totals> {
        &self.rows
    }

    pub(crate) fn rows_of(
        &self,
        namespace: &Name,
    ) -> impl Iterator<Item = (&Consumer, &Totals)> + use<'_> {
        let first = Consumer { namespace: namespace.clone(), ..Consumer::default() };
        self.rows
            .range(first.clone()..)
            .take_while(move |(consumer, _)| consumer.namespace == first.namespace)
    }

    /// With all below it.
    pub(crate) fn of_queue(&self, queue: &str, resource: &str) -> Spent {
        self.queues.get(queue).map(|totals| totals.get(resource)).unwrap_or_default()
    }

    /// The part of `spent` that falls within `span`, if it was spread evenly over the record's time.
    pub(crate) fn within(&self, span: Span, spent: Spent) -> Spent {
        let [part, whole] =
            [self.span.intersection(span), self.span].map(|it| i128::from(it.length()));
        if part == whole {
            return spent;
        }
        let share = |amount: i128| amount / whole * part + amount % whole * part / whole;
        Spent {
            booked: share(spent.booked),
            used: share(spent.used),
            borrowed: share(spent.borrowed),
        }
    }
}

/// Those of `records` that count, in order of time. Of two that overlap it is the longer, or else
/// the first.
pub(crate) fn counted<'a>(records: impl IntoIterator<Item = &'a Record>) -> Vec<&'a Record> {
    let mut records: Vec<_> =
        records.into_iter().filter(|record| !record.span.is_empty()).collect();
    records.sort_by_key(|record| Reverse(record.span.length()));
    let mut by_start = BTreeMap::<Time, &Record>::new();
    for record in records {
        let nearest = by_start.range(..record.span.end).next_back();
        if nearest.is_none_or(|(_, other)| !other.span.overlaps(record.span)) {
            by_start.insert(record.span.start, record);
        }
    }
    by_start.into_values().collect()
}
