//! Trying things out on the ledger. Whatever a [`Trial`] changes is undone when it is dropped.

use std::collections::BTreeMap;

use crate::{
    engine::{
        Allocation, Effort, Improvement, Ledger, MAX_STEPS, Move, Name, NodeName, NodePool,
        Occupant, PodsPerNode, QueuePath, STEPS_PER_NODE_CHARGED, Search, Span, Time, assign_all,
        assign_nodes, improve, make_room, on_nodes,
    },
    planner::state::{ChargedBooking, WaveId, charge_of},
};

/// What it costs, in steps, to copy, charge and store a wave, for each of its [size](Allocation::size).
const STEPS_PER_SIZE: u64 = 10;

pub struct Trial<'a> {
    ledger: &'a mut Ledger,
    /// Counts the work of searches, so that the planner knows when to return to its caller.
    steps: &'a mut u64,
    /// No search goes on once `steps` has passed this.
    max_steps: u64,
    released: Vec<ChargedBooking>,
    charged: Vec<ChargedBooking>,
    charged_to_nodes: Vec<Allocation>,
    released_from_nodes: Vec<Allocation>,
}

impl<'a> Trial<'a> {
    pub fn new(ledger: &'a mut Ledger, steps: &'a mut u64) -> Self {
        Self {
            ledger,
            steps,
            max_steps: u64::MAX,
            released: Vec::new(),
            charged: Vec::new(),
            charged_to_nodes: Vec::new(),
            released_from_nodes: Vec::new(),
        }
    }

    /// A trial that sees this one's changes, and undoes only its own.
    pub fn nested(&mut self) -> Trial<'_> {
        Trial::new(self.ledger, self.steps).stopping_at(self.max_steps)
    }

    /// A trial on another ledger, whose work counts as this one's.
    pub fn on<'b>(&'b mut self, ledger: &'b mut Ledger) -> Trial<'b> {
        Trial::new(ledger, self.steps).stopping_at(self.max_steps)
    }

    /// All its searches together, and those of the trials within it, stop when [`Self::steps`] is `most`.
    pub fn stopping_at(mut self, most: u64) -> Self {
        self.max_steps = self.max_steps.min(most);
        self
    }

    pub const fn ledger(&self) -> &Ledger {
        self.ledger
    }

    /// Whether its searches have had all their steps.
    pub const fn is_out_of_steps(&self) -> bool {
        *self.steps > self.max_steps
    }

    /// The work done so far in this call of the planner.
    pub const fn steps(&self) -> u64 {
        *self.steps
    }

    /// The value of [`Self::steps`] at which a search that begins now stops.
    fn end_of_search(&self) -> u64 {
        self.max_steps.min(*self.steps + MAX_STEPS)
    }

    pub const fn count_steps(&mut self, steps: u64) {
        *self.steps += steps;
    }

    /// Counts the work of going through `waves`.
    pub fn count_work_on(&mut self, waves: &[Allocation]) {
        *self.steps += STEPS_PER_SIZE * waves.iter().map(Allocation::size).sum::<usize>() as u64;
    }

    pub fn charge(&mut self, charged: ChargedBooking) {
        *self.steps += STEPS_PER_SIZE * charged.size() as u64;
        self.ledger.charge(charge_of(Some(&charged)));
        self.charged.push(charged);
    }

    pub fn release(&mut self, charged: &ChargedBooking) {
        *self.steps += STEPS_PER_SIZE * charged.size() as u64;
        self.ledger.release(charge_of(Some(charged)));
        self.released.push(charged.clone());
    }

    /// Charges the nodes that `wave` names, and no queue.
    pub fn charge_nodes(&mut self, wave: Allocation) {
        *self.steps += STEPS_PER_NODE_CHARGED * wave.size() as u64;
        self.ledger.charge(on_nodes(std::slice::from_ref(&wave)));
        self.charged_to_nodes.push(wave);
    }

    /// Frees the nodes that `wave` names, which it must be charged to.
    pub fn release_nodes(&mut self, wave: Allocation) {
        *self.steps += STEPS_PER_NODE_CHARGED * wave.size() as u64;
        self.ledger.release(on_nodes(std::slice::from_ref(&wave)));
        self.released_from_nodes.push(wave);
    }

    /// Gives what `place` returns, and the waves that it placed or kept.
    pub fn search<T>(
        &mut self,
        path: &QueuePath,
        namespace: &Name,
        nodes: Option<&NodePool>,
        now: Time,
        place: impl FnOnce(&mut Search<'_>) -> T,
    ) -> (T, Vec<Allocation>) {
        let mut search = Search::new(self.ledger, path, namespace, now);
        search.limit_steps(self.max_steps.saturating_sub(*self.steps));
        if let Some(nodes) = nodes {
            search.use_nodes_of(nodes);
        }
        let outcome = place(&mut search);
        *self.steps += search.steps();
        let waves = search.finish();
        self.count_work_on(&waves);
        (outcome, waves)
    }

    /// `wave`, with nodes for as many of its pods as there is room for. Nothing is charged.
    pub fn assign_nodes(
        &mut self,
        nodes: &NodePool,
        wave: &Allocation,
        preferred: &PodsPerNode,
    ) -> Allocation {
        assign_nodes(nodes, &mut self.ledger.nodes, wave, preferred, self.steps)
    }

    /// `waves`, if all their pods can have nodes. Nothing is charged.
    pub fn assign_all(
        &mut self,
        nodes: &NodePool,
        waves: &[Allocation],
    ) -> Option<Vec<Allocation>> {
        let (preferred, max_steps) = (BTreeMap::new(), self.end_of_search());
        assign_all(nodes, &mut self.ledger.nodes, waves.to_vec(), &preferred, self.steps, max_steps)
            .ok()
    }

    /// Looks for better nodes for `waves`, which must not be charged.
    pub fn improve(&mut self, nodes: &NodePool, waves: &[Allocation]) -> Improvement {
        let max_steps = self.end_of_search();
        improve(nodes, &mut self.ledger.nodes, waves, self.steps, max_steps)
    }

    /// The moves of `movable` pods, in order, after which the nodes have room for `waves`.
    pub fn find_moves(
        &mut self,
        nodes: &NodePool,
        waves: &[Allocation],
        movable: impl FnMut(&NodeName, Span) -> Vec<Occupant<WaveId>>,
        effort: Effort,
    ) -> Option<Vec<Move<WaveId>>> {
        let max_steps = self.end_of_search();
        make_room(nodes, &mut self.ledger.nodes, waves, movable, effort, self.steps, max_steps)
    }
}

impl Drop for Trial<'_> {
    fn drop(&mut self) {
        self.ledger.release(on_nodes(&self.charged_to_nodes));
        self.ledger.charge(on_nodes(&self.released_from_nodes));
        for charged in &self.charged {
            self.ledger.release(charge_of(Some(charged)));
        }
        for charged in &self.released {
            self.ledger.charge(charge_of(Some(charged)));
        }
    }
}
