//! Finding a place for a job.
//!
//! Everything rests on sliding a rigid shape forward: each policy says how far the shape must at
//! least move, so the search jumps from one obstacle to the next and misses no start. The latest
//! start is found by bisecting over that. What has been placed is charged to the ledger while the
//! search lasts, so that later parts see it, and is released when the search is dropped.

mod arrange;
mod resume;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

use super::{
    Account, Allocation, Charge, Demand, Ledger, Limit, NEVER, Name, NodePool, PodsPerNode,
    Preference, QueuePath, Seconds, Share, Shortfall, Span, Time, Window, extent,
    packing::{Openings, leading},
    policy::{NoOvercommit, OverTime, SharingPolicy, Slice, narrow, slices},
};

/// Of one request. It bounds the size of a status.
pub const MAX_WAVES: u32 = 256;
/// A step is about one walk down one timeline. This many take a fraction of a second.
const MAX_STEPS: u64 = 1_000_000;

/// Why a job was not placed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum SearchError {
    /// What stood in the way of the first start that was tried.
    Short(Shortfall),
    /// The window is too short, whatever is free.
    NoTime,
    OutOfSteps,
}

pub struct Search<'a> {
    ledger: &'a mut Ledger,
    path: &'a QueuePath,
    namespace: Name,
    accounts: Vec<Account>,
    now: Time,
    steps: u64,
    placed: Vec<Allocation>,
    /// How many of `placed` are in the ledger. The last to be placed never need to be.
    charged: usize,
    first_shortfall: Option<Shortfall>,
    pool: Option<&'a NodePool>,
    /// For each request, the nodes to try first.
    preferred: BTreeMap<Name, PodsPerNode>,
    /// The waves that were last seated, without their seats and with them.
    last_seated: Option<(Vec<Allocation>, Vec<Allocation>)>,
    /// In this slide, the first start at which the sums fitted and the nodes did not.
    fragmented: Option<Shortfall>,
    /// Something was held that has no seats, so the attempt that it is part of fails.
    spoiled: bool,
}

impl<'a> Search<'a> {
    pub fn new(ledger: &'a mut Ledger, path: &'a QueuePath, namespace: &Name, now: Time) -> Self {
        Self {
            accounts: path.accounts(namespace),
            namespace: namespace.clone(),
            ledger,
            path,
            now,
            steps: 0,
            placed: Vec::new(),
            charged: 0,
            first_shortfall: None,
            pool: None,
            preferred: BTreeMap::new(),
            last_seated: None,
            fragmented: None,
            spoiled: false,
        }
    }

    /// From now on, a pod fits only if a node of `pool` holds it.
    pub const fn use_nodes_of(&mut self, pool: &'a NodePool) {
        self.pool = Some(pool);
    }

    /// Makes each request go to the nodes that it has in `waves`, where there is room.
    pub fn prefer_nodes_of(&mut self, waves: &[Allocation]) {
        let seated = waves.iter().filter(|wave| !wave.nodes.is_empty());
        self.preferred.extend(seated.map(|wave| (wave.request.clone(), wave.nodes.clone())));
    }

    /// Places `demand` beside the ledger and all that this search has placed before.
    pub fn place(&mut self, demand: &Demand, window: Window) -> Result<(), SearchError> {
        self.conclude(|search| search.arrange(demand, window))
    }

    /// Takes `allocations` as they are, unjudged.
    pub fn keep(&mut self, allocations: impl IntoIterator<Item = Allocation>) {
        self.placed.extend(allocations);
    }

    /// How much work it has done so far.
    pub const fn steps(&self) -> u64 {
        self.steps
    }

    /// All that was placed or kept, in order, with the parts of an unchanged wave joined.
    pub fn finish(mut self) -> Vec<Allocation> {
        self.release_from(0);
        let mut all = std::mem::take(&mut self.placed);
        all.sort_by(|a, b| (&a.request, a.origin, a.span).cmp(&(&b.request, b.origin, b.span)));
        all.dedup_by(|next, last| {
            let continues = last.span.end == next.span.start
                && *last == Allocation { span: last.span, ..next.clone() };
            if continues {
                last.span.end = next.span.end;
            }
            continues
        });
        all.sort();
        all.shrink_to_fit();
        all
    }

    fn conclude(&mut self, place: impl FnOnce(&mut Self) -> Option<()>) -> Result<(), SearchError> {
        self.first_shortfall = None;
        self.attempt(place).ok_or_else(|| match self.first_shortfall.take() {
            _ if self.steps > MAX_STEPS => SearchError::OutOfSteps,
            Some(shortfall) => SearchError::Short(shortfall),
            None => SearchError::NoTime,
        })
    }

    /// Takes back whatever `place` placed, if it fails.
    fn attempt<T>(&mut self, place: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        let (mark, spoiled_before) = (self.placed.len(), std::mem::take(&mut self.spoiled));
        let outcome = place(self);
        let spoiled = std::mem::replace(&mut self.spoiled, spoiled_before);
        let outcome = outcome.filter(|_| !spoiled);
        if outcome.is_none() {
            self.take_back(mark);
        }
        outcome
    }

    fn take_back(&mut self, mark: usize) -> Vec<Allocation> {
        self.release_from(mark);
        self.placed.split_off(mark)
    }

    fn release_from(&mut self, mark: usize) {
        let allocations = self.placed.get(mark..self.charged).unwrap_or_default();
        self.ledger.release(Charge { accounts: &self.accounts, allocations });
        self.charged = self.charged.min(mark);
    }

    fn charge_placed(&mut self) {
        if self.charged < self.placed.len() {
            self.last_seated = None;
        }
        let allocations = self.placed.get(self.charged..).unwrap_or_default();
        self.ledger.charge(Charge { accounts: &self.accounts, allocations });
        self.charged = self.placed.len();
    }

    /// `shape`, whose times count from 0, begun at `start`; less what has already passed.
    fn moved_to(&self, shape: &[Allocation], start: Time) -> Vec<Allocation> {
        shape.iter().filter_map(|part| part.shifted(start).within(Span::since(self.now))).collect()
    }

    fn hold(&mut self, shape: &[Allocation], start: Time) {
        let waves = self.moved_to(shape, start);
        let waves = self.seat(waves).unwrap_or_else(|wave| {
            self.spoiled = true;
            vec![wave]
        });
        // The next occurrence of a series then goes to the same nodes, which keeps its status small.
        self.prefer_nodes_of(&waves);
        self.placed.extend(waves);
    }

    /// `waves`, with nodes if they need them. Fails with one that found too few.
    fn seat(&mut self, waves: Vec<Allocation>) -> Result<Vec<Allocation>, Allocation> {
        let Some(pool) = self.pool else {
            return Ok(waves);
        };
        self.charge_placed();
        if let Some((_, seated)) = self.last_seated.as_ref().filter(|(last, _)| *last == waves) {
            return Ok(seated.clone());
        }
        let seated =
            pool.seat(&mut self.ledger.nodes, waves.clone(), &self.preferred, &mut self.steps)?;
        self.last_seated = Some((waves, seated.clone()));
        Ok(seated)
    }

    /// 0 if the nodes hold `shape` at `start`, or else how far it must at least be delayed. With no
    /// `openings`, no later start will be tried, and any delay will do.
    fn delay_on_nodes(
        &mut self,
        shape: &[Allocation],
        start: Time,
        mut openings: Option<&mut Openings>,
    ) -> Seconds {
        let Some(pool) = self.pool else { return 0 };
        let waves = self.moved_to(shape, start);
        // Once they are known, the openings rule out a start sooner than seating does.
        let was_seated = !openings.as_ref().is_some_and(|openings| openings.is_begun());
        if was_seated && self.try_seats(&waves) {
            return 0;
        }
        let (each_alone, any_gain) = openings.as_mut().map_or((1, 1), |openings| {
            openings.delays(pool, &mut self.ledger.nodes, &waves, &mut self.steps)
        });
        match each_alone {
            0 if !was_seated && self.try_seats(&waves) => 0,
            0 => any_gain,
            delay => delay,
        }
    }

    fn try_seats(&mut self, waves: &[Allocation]) -> bool {
        let Err(wave) = self.seat(waves.to_vec()) else {
            return true;
        };
        let (resource, each) = leading(&wave.pod);
        let each = i128::from(each);
        self.fragmented.get_or_insert(Shortfall {
            limit: Limit::Nodes { pods: wave.count, seated: wave.pods_with_nodes() },
            queue: self.path.root().name.clone(),
            resource: resource.clone(),
            at: wave.span.start,
            wanted: narrow(each * i128::from(wave.count)),
            free: narrow(each * i128::from(wave.pods_with_nodes())),
            until: wave.span.end,
        });
        false
    }

    fn fits_at(&mut self, shape: &[Allocation], start: Time) -> bool {
        self.earliest(shape, start, start).is_some()
    }

    /// The start for `shape` that `preference` likes best.
    fn slide(
        &mut self,
        shape: &[Allocation],
        window: Window,
        preference: Preference,
    ) -> Option<Time> {
        let last = window.until - extent(shape)?.end;
        let (first, last) = match window.pinned {
            true => (window.from, last.min(window.from)),
            false => (window.from.max(self.now), last),
        };
        self.fragmented = None;
        if first == last {
            return self.stand(shape, first);
        }
        let start = match preference {
            Preference::Earliest => self.earliest(shape, first, last),
            Preference::Latest => latest(first, last, |from, to| self.earliest(shape, from, to)),
        };
        if start.is_none() && first <= last && self.first_shortfall.is_none() {
            self.first_shortfall =
                self.fragmented.take().or_else(|| self.shortfall(&self.moved_to(shape, first)));
        }
        start
    }

    /// With one start to try, how far to jump is of no use, so only what is wrong is asked.
    fn stand(&mut self, shape: &[Allocation], start: Time) -> Option<Time> {
        if self.steps > MAX_STEPS || start > NEVER / 2 {
            return None;
        }
        self.charge_placed();
        let in_sum = self.shortfall(&self.moved_to(shape, start));
        if in_sum.is_none() && self.delay_on_nodes(shape, start, None) == 0 {
            return Some(start);
        }
        self.first_shortfall = self.first_shortfall.take().or(in_sum).or(self.fragmented.take());
        None
    }

    /// The first start from `first` to `last`, both included, at which `shape` fits.
    fn earliest(&mut self, shape: &[Allocation], first: Time, last: Time) -> Option<Time> {
        self.charge_placed();
        let mut demand = slices(&self.moved_to(shape, first));
        let (mut start, last, mut openings) = (first, last.min(NEVER / 2), Openings::default());
        loop {
            start += self.delay_in_sum(&mut demand, last - start)?;
            match self.delay_on_nodes(shape, start, (start < last).then_some(&mut openings)) {
                0 => return Some(start),
                delay => {
                    postpone(&mut demand, delay);
                    start += delay;
                }
            }
        }
    }

    /// Postpones `demand`, by `most` at most, until every policy lets it be. Gives by how much.
    fn delay_in_sum(&mut self, demand: &mut [Slice], most: Seconds) -> Option<Seconds> {
        let (policies, mut steps, mut total) = (self.policies(), self.steps, 0);
        let found = loop {
            if total > most || steps > MAX_STEPS {
                break None;
            }
            steps += 1;
            let mut delays = policies.iter().map(|policy| policy.delay(demand, &mut steps));
            let Some(delay) = delays.find(|delay| *delay > 0) else { break Some(total) };
            postpone(demand, delay);
            total += delay;
        };
        drop(policies);
        self.steps = steps;
        found
    }

    fn shortfall(&mut self, allocations: &[Allocation]) -> Option<Shortfall> {
        let (demand, mut steps) = (slices(allocations), self.steps + 1);
        let all = self.policies().into_iter().filter_map(|it| it.validate(&demand, &mut steps));
        let first = all.min_by_key(|shortfall| (shortfall.limit, shortfall.at));
        self.steps = steps;
        first
    }

    fn policies(&self) -> Vec<Box<dyn SharingPolicy + '_>> {
        let mut policies = Vec::<Box<dyn SharingPolicy>>::new();
        for level in self.path.queues() {
            let queue = level.name.clone();
            let load = self.ledger.load(&Account::Queue(queue.clone()));
            policies.push(Box::new(NoOvercommit { level, load, portion: Share::HUNDRED }));
            if let Some(sharing) = level.sharing {
                let tenant = Account::Tenant { queue, namespace: self.namespace.clone() };
                policies.push(Box::new(OverTime {
                    level,
                    sharing,
                    load: self.ledger.load(&tenant),
                }));
            }
        }
        policies
    }
}

impl Drop for Search<'_> {
    fn drop(&mut self) {
        self.release_from(0);
    }
}

fn postpone(demand: &mut [Slice], delay: Seconds) {
    demand.iter_mut().for_each(|slice| slice.span = slice.span.shifted(delay));
}

/// The last start from `first` to `last` that `earliest`, given two bounds, can find. It gallops
/// back from the end and then bisects, so no stretch is searched more than a few times.
fn latest(
    first: Time,
    mut last: Time,
    mut earliest: impl FnMut(Time, Time) -> Option<Time>,
) -> Option<Time> {
    let mut reach = 0;
    let mut best = loop {
        if last < first {
            return None;
        }
        let from = (last - reach).max(first);
        match earliest(from, last) {
            Some(start) => break start,
            None => (last, reach) = (from - 1, 2 * reach + 1),
        }
    };
    while best < last {
        let from = best.midpoint(last) + 1;
        match earliest(from.min(last), last) {
            Some(start) => best = start,
            None => last = from.min(last) - 1,
        }
    }
    Some(best)
}
