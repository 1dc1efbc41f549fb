//! When room that is free now was last offered to the Reservations that wait. Lending it meanwhile
//! would start borrowers only to evict them.

use std::collections::BTreeMap;

use crate::engine::{QueueName, Seconds, Time};

/// Lending waits no longer than this, and then goes on for at least as long, whatever tenants do.
const LONGEST_OFFER: Seconds = 3;

/// By root.
#[derive(Default)]
pub struct Offers(BTreeMap<QueueName, Time>);

impl Offers {
    pub(super) fn begin(&mut self, root: &QueueName, now: Time) {
        self.0.retain(|_, began| now < *began + 2 * LONGEST_OFFER);
        self.0.entry(root.clone()).or_insert(now);
    }

    pub fn is_recent(&self, root: &QueueName, now: Time) -> bool {
        self.0.get(root).is_some_and(|began| now < began + LONGEST_OFFER)
    }
}
