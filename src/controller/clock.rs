//! The time that decisions are made at.

use std::{
    sync::{
        Arc,
        atomic::{AtomicI64, Ordering},
    },
    time::Duration,
};

use jiff::Timestamp;
use tokio::time::Instant;

use crate::engine::Time;

/// A wall clock that never goes back, not even from one leader to the next.
#[derive(Clone)]
pub struct Clock {
    wall: Arc<dyn Fn() -> Timestamp + Send + Sync>,
    /// In microseconds.
    latest: Arc<AtomicI64>,
}

impl Clock {
    pub fn new(wall: impl Fn() -> Timestamp + Send + Sync + 'static) -> Self {
        Self { wall: Arc::new(wall), latest: Arc::default() }
    }

    pub fn now(&self) -> Time {
        self.instant().as_second()
    }

    pub fn instant(&self) -> Timestamp {
        self.advance_to((self.wall)())
    }

    pub(super) fn advance_to(&self, time: Timestamp) -> Timestamp {
        let latest = self.latest.fetch_max(time.as_microsecond(), Ordering::Relaxed);
        Timestamp::from_microsecond(latest).map_or(time, |latest| latest.max(time))
    }

    /// Looks at the wall clock every few seconds, in case it is set.
    pub async fn sleep_until(&self, time: Option<Time>) {
        let Some(time) = time else {
            return std::future::pending().await;
        };
        while self.now() < time {
            let left = time.saturating_mul(1000).saturating_sub((self.wall)().as_millisecond());
            tokio::time::sleep(Duration::from_millis(left.clamp(1, 5000).unsigned_abs())).await;
        }
    }
}

/// For ever, if there is no `instant`.
pub(super) async fn sleep_until_some(instant: Option<Instant>) {
    match instant {
        Some(instant) => tokio::time::sleep_until(instant).await,
        None => std::future::pending().await,
    }
}
