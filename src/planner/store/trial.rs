//! Trying things out on the ledger. Whatever a [`Trial`] changes is undone when it is dropped.

use crate::{
    engine::{
        Allocation, Ledger, Move, Name, NodeName, NodePool, Occupant, QueuePath, Search, Span,
        Time, on_nodes,
    },
    planner::state::{ChargedBooking, WaveId, charge_of},
};

pub struct Trial<'a> {
    ledger: &'a mut Ledger,
    /// Counts the work of searches, so that the planner knows when to return to its caller.
    steps: &'a mut u64,
    released: Vec<ChargedBooking>,
    charged_to_nodes: Vec<Allocation>,
}

impl<'a> Trial<'a> {
    pub fn new(ledger: &'a mut Ledger, steps: &'a mut u64) -> Self {
        Self { ledger, steps, released: Vec::new(), charged_to_nodes: Vec::new() }
    }

    /// A trial that sees this one's changes, and undoes only its own.
    pub fn nested(&mut self) -> Trial<'_> {
        Trial::new(self.ledger, self.steps)
    }

    /// A trial on another ledger, whose work counts as this one's.
    pub fn on<'b>(&'b mut self, ledger: &'b mut Ledger) -> Trial<'b> {
        Trial::new(ledger, self.steps)
    }

    pub const fn ledger(&self) -> &Ledger {
        self.ledger
    }

    pub fn release(&mut self, charged: &ChargedBooking) {
        self.ledger.release(charge_of(Some(charged)));
        self.released.push(charged.clone());
    }

    /// Charges the nodes that `wave` names, and no queue.
    pub fn charge_nodes(&mut self, wave: Allocation) {
        self.ledger.charge(on_nodes(std::slice::from_ref(&wave)));
        self.charged_to_nodes.push(wave);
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
        if let Some(nodes) = nodes {
            search.use_nodes_of(nodes);
        }
        let outcome = place(&mut search);
        *self.steps += search.steps();
        let waves = search.finish();
        *self.steps += waves.len() as u64;
        (outcome, waves)
    }

    /// `wave`, with nodes for as many of its pods as there is room for. Nothing is charged.
    pub fn assign_nodes(
        &mut self,
        nodes: &NodePool,
        wave: &Allocation,
        preferred: &[(NodeName, u32)],
    ) -> Allocation {
        nodes.assign_nodes(&mut self.ledger.nodes, wave, preferred, self.steps)
    }

    /// The moves of `movable` pods, in order, after which the nodes have room for `waves`.
    pub fn find_moves(
        &mut self,
        nodes: &NodePool,
        waves: &[Allocation],
        movable: impl FnMut(&NodeName, Span) -> Vec<Occupant<WaveId>>,
    ) -> Option<Vec<Move<WaveId>>> {
        nodes.make_room(&mut self.ledger.nodes, waves, movable, self.steps)
    }
}

impl Drop for Trial<'_> {
    fn drop(&mut self) {
        self.ledger.release(on_nodes(&self.charged_to_nodes));
        for charged in &self.released {
            self.ledger.charge(charge_of(Some(charged)));
        }
    }
}
