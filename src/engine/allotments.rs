//! What a queue has over time.
//!
//! A window on one child changes the share of every sibling, so the whole of a large family can be
//! far more than anybody asks for. Time is cut into *pieces* of a few changes each, and a piece is
//! worked out when it is first needed.

use std::{
    collections::HashSet,
    fmt,
    sync::{Arc, Mutex, OnceLock, PoisonError},
};

use super::{
    ALWAYS, Allotment, CapacitySpec, NEVER, Resources, Span, Steps, Time,
    split::{ChildSpec, Division},
};

const CHANGES_PER_PIECE: usize = if cfg!(test) { 4 } else { 32 };

/// Cheap to clone. Between two pieces it may show a change to the same value.
#[derive(Clone)]
pub struct Allotments(Arc<Source>);

enum Source {
    Given(Steps<Allotment>),
    Share { siblings: Arc<Siblings>, index: usize, pieces: Box<[OnceLock<Steps<Allotment>>]> },
}

/// The children of one queue.
struct Siblings {
    parent: Allotments,
    specs: Vec<CapacitySpec>,
    /// The beginning of time, and then each time at which a share may change.
    times: Arc<[Time]>,
    /// When each child's windows start and end, in order.
    edges: Vec<(Time, usize)>,
    /// For each of a piece's times, and each of the parent's resources then.
    pieces: Box<[OnceLock<Vec<Vec<Division>>>]>,
    /// Siblings of equal weight get equal amounts, which are kept once.
    known: Mutex<HashSet<Resources>>,
}

impl Allotments {
    /// The value before the first change.
    pub fn first(&self) -> &Allotment {
        self.piece(0).first()
    }

    pub fn at(&self, time: Time) -> &Allotment {
        self.piece(self.piece_at(time)).at(time)
    }

    /// The stretches of one value that make up `span`, in order.
    pub fn within(&self, span: Span) -> impl DoubleEndedIterator<Item = (Span, &Allotment)> {
        let pieces = self.piece_at(span.start)..self.piece_at(span.end - 1) + 1;
        pieces
            .flat_map(move |piece| self.piece(piece).within(span.intersection(self.span_of(piece))))
    }

    /// The first change after `time`, or [`NEVER`].
    pub fn next_change(&self, time: Time) -> Time {
        let piece = self.piece_at(time);
        self.piece(piece).next_change(time).min(self.span_of(piece).end)
    }

    /// [`split`](super::split) at every time. One for each child, in the order given.
    pub(super) fn split(&self, children: &[&CapacitySpec]) -> Vec<Self> {
        let siblings = Arc::new(Siblings::new(self, children));
        let share = |index| {
            let pieces = siblings.pieces.iter().map(|_| OnceLock::new()).collect();
            Self(Arc::new(Source::Share { siblings: siblings.clone(), index, pieces }))
        };
        (0..children.len()).map(share).collect()
    }

    fn times(&self) -> Arc<[Time]> {
        match &*self.0 {
            Source::Given(steps) => {
                [ALWAYS.start].into_iter().chain(steps.change_times()).collect()
            }
            Source::Share { siblings, .. } => siblings.times.clone(),
        }
    }

    fn piece_at(&self, time: Time) -> usize {
        let Source::Share { siblings, .. } = &*self.0 else { return 0 };
        siblings.times.partition_point(|since| *since <= time).saturating_sub(1) / CHANGES_PER_PIECE
    }

    fn span_of(&self, piece: usize) -> Span {
        let Source::Share { siblings, .. } = &*self.0 else { return ALWAYS };
        let start = |piece| siblings.times.get(piece * CHANGES_PER_PIECE).copied().unwrap_or(NEVER);
        Span::new(start(piece), start(piece + 1))
    }

    fn piece(&self, piece: usize) -> &Steps<Allotment> {
        match &*self.0 {
            Source::Given(steps) => steps,
            Source::Share { siblings, index, pieces } => {
                pieces[piece].get_or_init(|| siblings.share(*index, piece))
            }
        }
    }
}

impl From<Steps<Allotment>> for Allotments {
    fn from(steps: Steps<Allotment>) -> Self {
        Self(Arc::new(Source::Given(steps)))
    }
}

/// Two that have several pieces count as different, rather than be worked out in full.
impl PartialEq for Allotments {
    fn eq(&self, other: &Self) -> bool {
        let is_one_piece = |one: &Self| one.span_of(0) == ALWAYS;
        Arc::ptr_eq(&self.0, &other.0)
            || (is_one_piece(self) && is_one_piece(other) && self.piece(0) == other.piece(0))
    }
}

impl Eq for Allotments {}

impl fmt::Debug for Allotments {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.within(ALWAYS)).finish()
    }
}

impl Siblings {
    fn new(parent: &Allotments, children: &[&CapacitySpec]) -> Self {
        let mut edges = Vec::new();
        for (index, child) in children.iter().enumerate() {
            edges.extend(child.change_times().map(|time| (time, index)));
        }
        edges.sort_unstable();
        let mut times = parent.times();
        if !edges.is_empty() {
            let mut all: Vec<_> =
                times.iter().copied().chain(edges.iter().map(|edge| edge.0)).collect();
            all.sort();
            all.dedup();
            times = all.into();
        }
        Self {
            parent: parent.clone(),
            specs: children.iter().copied().cloned().collect(),
            pieces: times.chunks(CHANGES_PER_PIECE).map(|_| OnceLock::new()).collect(),
            known: Mutex::default(),
            times,
            edges,
        }
    }

    fn times_of(&self, piece: usize) -> impl Iterator<Item = Time> {
        self.times[piece * CHANGES_PER_PIECE..].iter().take(CHANGES_PER_PIECE).copied()
    }

    /// What one child asks for at `time`, of each resource that the parent has then.
    fn asks(&self, child: usize, time: Time) -> impl Iterator<Item = ChildSpec> {
        let (capacity, maximum) = (self.specs[child].capacity_at(time), &self.specs[child].maximum);
        let ceilings = self.parent.at(time).maximum.iter();
        ceilings
            .map(move |(resource, ceiling)| ChildSpec::of(resource, &capacity, maximum, ceiling))
    }

    fn divide(&self, piece: usize) -> Vec<Vec<Division>> {
        // For each resource, what every child asks for.
        let (mut columns, mut ceilings) = (Vec::<Vec<ChildSpec>>::new(), None);
        let divide_at = |time| {
            let parent = self.parent.at(time);
            if ceilings.replace(&parent.maximum) == Some(&parent.maximum) {
                let edges = &self.edges[self.edges.partition_point(|edge| edge.0 < time)..];
                for &(_, child) in edges.iter().take_while(|edge| edge.0 == time) {
                    for (column, ask) in columns.iter_mut().zip(self.asks(child, time)) {
                        column[child] = ask;
                    }
                }
            } else {
                columns = parent.maximum.iter().map(|_| Vec::new()).collect();
                for child in 0..self.specs.len() {
                    for (column, ask) in columns.iter_mut().zip(self.asks(child, time)) {
                        column.push(ask);
                    }
                }
            }
            let totals = parent.maximum.iter().map(|(resource, _)| parent.guaranteed.get(resource));
            totals.zip(&columns).map(|(total, asks)| Division::new(total, asks)).collect()
        };
        self.times_of(piece).map(divide_at).collect()
    }

    fn share(&self, child: usize, piece: usize) -> Steps<Allotment> {
        let divisions = self.pieces[piece].get_or_init(|| self.divide(piece));
        let mut shares = self.times_of(piece).zip(divisions).map(|(time, divisions)| {
            let resources =
                self.parent.at(time).maximum.iter().map(|(resource, _)| resource.clone());
            let amounts = resources.zip(self.asks(child, time)).zip(divisions);
            let (guaranteed, maximum): (Vec<_>, Vec<_>) = amounts
                .map(|((name, ask), division)| {
                    ((name.clone(), division.amount(child, &ask)), (name, ask.maximum))
                })
                .unzip();
            let [guaranteed, maximum] =
                [guaranteed, maximum].map(|it| self.keep_once(it.into_iter().collect()));
            (time, Allotment { guaranteed, maximum })
        });
        let mut steps = Steps::constant(shares.next().map(|(_, first)| first).unwrap_or_default());
        shares.for_each(|(time, allotment)| steps.change(time, allotment));
        steps
    }

    fn keep_once(&self, amounts: Resources) -> Resources {
        let mut known = self.known.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(copy) = known.get(&amounts) {
            return copy.clone();
        }
        known.insert(amounts.clone());
        amounts
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engine::{CapacityVector, split};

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
            let all = Allotments::from(parent.clone()).split(&Vec::from_iter(&children));
            for time in 0..21 {
                let own: Vec<_> = children.iter().map(|it| it.capacity_at(time)).collect();
                let vectors = own.iter().zip(children.iter().map(|it| &it.maximum));
                let found: Vec<_> = all.iter().map(|steps| steps.at(time).clone()).collect();
                assert_eq!(found, split(parent.at(time), &Vec::from_iter(vectors)).children);
                for (span, allotment) in all[0].within(Span::new(time, 21)) {
                    assert_eq!([all[0].at(span.start), all[0].at(span.end - 1)], [allotment; 2]);
                    assert_eq!(all[0].next_change(span.start).min(21), span.end);
                }
            }
        }
    }

    #[test]
    fn only_the_times_that_are_asked_about_are_worked_out() {
        let child = |start: Time| CapacitySpec {
            capacity: "[a=1w]".parse().unwrap(),
            windows: vec![(Span::new(start, start + 1), "[a=2w]".parse().unwrap())],
            ..CapacitySpec::default()
        };
        let all = Resources::from_iter([("a", 1001)]);
        let parent = Steps::constant(Allotment { guaranteed: all.clone(), maximum: all });
        let children: Vec<_> = (0..1000).map(child).collect();
        let children = Allotments::from(parent).split(&Vec::from_iter(&children));
        let amounts: Vec<_> = children.iter().map(|it| it.at(7).guaranteed.get("a")).collect();
        assert_eq!(amounts[6..9], [1, 2, 1]);

        let Source::Share { siblings, pieces, .. } = &*children[0].0 else { panic!() };
        assert_eq!(pieces.iter().flat_map(OnceLock::get).count(), 1);
        assert_eq!(siblings.pieces.iter().flat_map(OnceLock::get).count(), 1);
    }
}
