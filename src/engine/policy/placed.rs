//! What a search has placed so far. It is the same for every queue on the path, so it is kept once,
//! beside the ledger, and each policy adds it to what that holds.

use crate::engine::{Allocation, Load, resources::POD_SLOTS};

#[derive(Default)]
pub(in crate::engine) struct Placed {
    load: Load,
    pod_slots: Option<Load>,
    /// An average or a budget is limited.
    looks_back: bool,
}

impl Placed {
    pub fn new(counts_pod_slots: bool, looks_back: bool) -> Self {
        Self { load: Load::default(), pod_slots: counts_pod_slots.then(Load::default), looks_back }
    }

    /// A `sign` of -1 takes it off again.
    pub fn add(&mut self, wave: &Allocation, sign: i128, steps: &mut u64) {
        for (resource, amount) in wave.amounts() {
            self.load.add(resource, &[(wave.span, sign * amount)]);
            *steps += 2;
        }
        if let Some(slots) = &mut self.pod_slots {
            slots.add(&POD_SLOTS, &[(wave.span, sign * i128::from(wave.count))]);
        }
    }

    /// Whether what is over still counts.
    pub const fn looks_back(&self) -> bool {
        self.looks_back
    }

    pub const fn load(&self) -> &Load {
        &self.load
    }

    /// `None` unless they count.
    pub const fn pod_slots(&self) -> Option<&Load> {
        self.pod_slots.as_ref()
    }
}
