//! What the holder of the Lease shares with the election, from taking the Lease to losing it.

use std::time::Duration;

use tokio::{sync::watch, time::Instant};
use tokio_util::sync::{CancellationToken, DropGuard};

use super::in_flight_writes::InFlightWrites;

/// The right to write. Dropping it gives the Lease up, with the writes that were last recorded.
pub(crate) struct WritePermit {
    validity: LeaseValidity,
    wanted: watch::Sender<Record>,
    stored: watch::Receiver<u64>,
    _ends_validity: DropGuard,
}

/// The election's end of a [`WritePermit`].
pub(super) struct PermitLink {
    pub wanted: watch::Receiver<Record>,
    /// The serial of the last record that is on the Lease.
    pub stored: watch::Sender<u64>,
    pub expires: watch::Sender<Instant>,
}

#[derive(Clone, Debug)]
pub(super) struct Record {
    /// Counts the changes made to it under this permit.
    pub serial: u64,
    pub writes: InFlightWrites,
}

/// Whether, and for how long, a [`WritePermit`] holds. Anyone may have a copy.
#[derive(Clone, Debug)]
pub(crate) struct LeaseValidity {
    ended: CancellationToken,
    expires: watch::Receiver<Instant>,
}

impl WritePermit {
    pub(super) fn new(inherited: InFlightWrites, expires: Instant) -> (Self, PermitLink) {
        let (wanted_sender, wanted) = watch::channel(Record { serial: 0, writes: inherited });
        let (stored, stored_receiver) = watch::channel(0);
        let (expires, expires_receiver) = watch::channel(expires);
        let ended = CancellationToken::new();
        let permit = Self {
            validity: LeaseValidity { ended: ended.clone(), expires: expires_receiver },
            wanted: wanted_sender,
            stored: stored_receiver,
            _ends_validity: ended.drop_guard(),
        };
        (permit, PermitLink { wanted, stored, expires })
    }

    pub const fn validity(&self) -> &LeaseValidity {
        &self.validity
    }

    /// At first, those of earlier leaders.
    pub fn in_flight_writes(&self) -> InFlightWrites {
        self.wanted.borrow().writes.clone()
    }

    /// Has the Lease written at once.
    pub fn record_now(&self, writes: InFlightWrites) {
        self.wanted.send_modify(|record| *record = Record { serial: record.serial + 1, writes });
    }

    /// For a record that only shrinks.
    pub fn record_at_next_renewal(&self, writes: InFlightWrites) {
        self.wanted.send_if_modified(|record| {
            *record = Record { serial: record.serial + 1, writes };
            false
        });
    }

    /// Waits until the last record is on the Lease, which it never is once the Lease is lost.
    pub async fn recorded(&mut self) {
        let serial = self.wanted.borrow().serial;
        if self.stored.wait_for(|stored| *stored >= serial).await.is_err() {
            std::future::pending::<()>().await;
        }
    }
}

impl LeaseValidity {
    pub fn has_ended(&self) -> bool {
        self.ended.is_cancelled()
    }

    pub async fn ended(&self) {
        self.ended.cancelled().await;
    }

    /// Until a successor could take the Lease, if it were never renewed again.
    pub fn time_left(&self) -> Duration {
        self.expires.borrow().saturating_duration_since(Instant::now())
    }

    pub(super) fn end(&self) {
        self.ended.cancel();
    }
}
