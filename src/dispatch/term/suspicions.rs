//! Timing the risks that are seen for a moment whenever a pod ends or is replaced.

use std::collections::BTreeMap;

use crate::{
    engine::{Seconds, Time},
    model::{PodRisk, Uid},
};

pub(in crate::dispatch) struct Suspicion {
    pub risk: PodRisk,
    /// For how long it must last.
    pub patience: Seconds,
}

/// Since when each booking has been under suspicion. `None` before the first cycle.
#[derive(Default)]
pub(in crate::dispatch) struct SuspicionTimers(Option<BTreeMap<Uid, Time>>);

impl SuspicionTimers {
    /// Stops the timers of all other bookings. Gives the risks that have lasted.
    pub fn update(
        &mut self,
        suspicions: BTreeMap<Uid, Suspicion>,
        now: Time,
    ) -> Vec<(Uid, PodRisk)> {
        let earlier = self.0.take();
        let (timers, mut risks) = (self.0.insert(BTreeMap::new()), Vec::new());
        for (uid, Suspicion { risk, patience }) in suspicions {
            // A new leader must not take back a warning that its predecessor gave.
            let since = earlier.as_ref().map_or(now - patience, |it| *it.get(&uid).unwrap_or(&now));
            if now - since >= patience {
                risks.push((uid.clone(), risk));
            }
            timers.insert(uid, since);
        }
        risks
    }
}
