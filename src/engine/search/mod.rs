//! Finding a place for a demand.
//!
//! `placer` finds the start of one rigid shape. `arrange` turns a demand into such shapes, and
//! `resume` does so for a demand that has already begun.

mod arrange;
mod placer;
mod progress;
mod resume;
#[cfg(test)]
mod tests;

pub use arrange::MAX_WAVES;
use placer::Placer;
pub use progress::PausedSearch;
use resume::EndedWaves;

use super::{
    Allocation, Demand, Ledger, NEVER, Name, NodePool, Preference, QueuePath, Shortfall, Time,
    Window, extent, share_node_lists,
};

/// Why a demand was not placed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum SearchError {
    /// What stood in the way of the first start that was tried.
    Short(Shortfall),
    /// The window is too short, whatever is free.
    NoTime,
    OutOfSteps,
}

/// Places demands beside what a ledger holds. The ledger is as it was once the search is dropped.
pub struct Search<'a>(Placer<'a>);

impl<'a> Search<'a> {
    pub fn new(ledger: &'a mut Ledger, path: &'a QueuePath, namespace: &Name, now: Time) -> Self {
        Self(Placer::new(ledger, path, namespace, now))
    }

    /// From now on, a pod fits only if a node of `pool` holds it.
    pub const fn use_nodes_of(&mut self, pool: &'a NodePool) {
        self.0.pool = Some(pool);
    }

    /// Lets it take no more than so many steps, if that is fewer than it has.
    pub(crate) fn limit_steps(&mut self, most: u64) {
        self.0.limit_steps(most);
    }

    /// Makes each request go to the nodes that it has in `waves`, where there is room.
    pub fn prefer_nodes_of(&mut self, waves: &[Allocation]) {
        self.0.prefer_nodes_of(waves);
    }

    /// Lets it spend in each period of a budget what `waves` do, which the ledger must leave out.
    pub fn keep_budget_of(&mut self, waves: &[Allocation]) {
        self.0.keep_budget_of(waves);
    }

    /// Places `demand` beside the ledger and all that this search has placed before.
    pub fn place(&mut self, demand: &Demand, window: Window) -> Result<(), SearchError> {
        self.run(|placer| arrange::arrange(placer, demand, window))
    }

    /// As [`Self::place`], for the occurrences of a series, which must come in order. Gives what it
    /// placed.
    pub fn place_next(
        &mut self,
        demand: &Demand,
        window: Window,
    ) -> Result<&[Allocation], SearchError> {
        self.0.advance_to(window.from);
        let mark = self.0.progress.placed.len();
        self.place(demand, window)?;
        Ok(&self.0.progress.placed[mark..])
    }

    /// Gives up all that was placed, for another search to go on from. `None` if it is out of steps.
    pub(crate) fn pause(&mut self) -> Option<PausedSearch> {
        (!self.0.is_out_of_steps()).then(|| self.0.pause())
    }

    /// For a new search, in a ledger and with nodes that are as they were for `paused`.
    pub(crate) fn go_on_from(&mut self, paused: PausedSearch) {
        self.0.go_on_from(paused);
    }

    /// Places `demand` to end by `until`, carrying on from the allocations `old`.
    pub fn resume(
        &mut self,
        demand: &Demand,
        until: Time,
        old: &[Allocation],
    ) -> Result<(), SearchError> {
        self.run(|placer| resume::resume(placer, demand, until, old, EndedWaves::StayOver))
    }

    /// As [`Self::resume`], for allocations that are over while their pods still run.
    pub(crate) fn resume_after_end(
        &mut self,
        demand: &Demand,
        until: Time,
        old: &[Allocation],
    ) -> Result<(), SearchError> {
        self.run(|placer| resume::resume(placer, demand, until, old, EndedWaves::CarryOn))
    }

    /// Places `waves` as they are laid out, with the first at `start`. Their nodes may change.
    pub fn place_again(&mut self, waves: &[Allocation], start: Time) -> Result<(), SearchError> {
        let first = extent(waves).ok_or(SearchError::NoTime)?.start;
        let shape: Vec<_> = waves.iter().map(|wave| wave.shifted(-first).with_nodes([])).collect();
        self.prefer_nodes_of(waves);
        self.run(|placer| {
            placer.slide(&shape, Window::pinned(start, NEVER), Preference::Earliest)?;
            placer.place_at(&shape, start);
            Some(())
        })
    }

    /// Takes `allocations` as they are, without checking that they fit.
    pub fn keep(&mut self, allocations: impl IntoIterator<Item = Allocation>) {
        self.0.progress.placed.extend(allocations);
    }

    /// How much work it has done so far.
    pub const fn steps(&self) -> u64 {
        self.0.steps()
    }

    /// All that was placed or kept, in order, with the parts of an unchanged wave joined.
    pub fn finish(self) -> Vec<Allocation> {
        let mut all = self.0.finish();
        all.sort_by(|a, b| (&a.request, a.origin, a.span).cmp(&(&b.request, b.origin, b.span)));
        all.dedup_by(|next, last| {
            let continues = last.span.end == next.span.start
                && last.origin == next.origin
                && *last == Allocation { span: last.span, ..next.clone() };
            if continues {
                last.span.end = next.span.end;
            }
            continues
        });
        share_node_lists(&mut all);
        all.sort();
        all.shrink_to_fit();
        all
    }

    fn run(
        &mut self,
        place: impl FnOnce(&mut Placer<'a>) -> Option<()>,
    ) -> Result<(), SearchError> {
        let placer = &mut self.0;
        placer.first_shortfall = None;
        placer.occurrence_from = placer.progress.placed.len();
        if placer.attempt(place).is_some() {
            return Ok(());
        }
        if placer.is_out_of_steps() {
            return Err(SearchError::OutOfSteps);
        }
        Err(placer.first_shortfall.take().map_or(SearchError::NoTime, SearchError::Short))
    }
}
