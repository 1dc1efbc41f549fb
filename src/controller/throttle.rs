//! How many writes may be in flight: fewer while the API server is slow or says that it is busy.

use std::{future::pending, time::Duration};

use kube::core::Status;
use tokio::time::{Instant, sleep_until};

/// More than this gains nothing, and only takes the API server from others.
pub(super) const MOST_IN_FLIGHT: usize = 8;
/// So that one write that hangs does not stop the rest.
const FEWEST_IN_FLIGHT: usize = 2;
/// Kubernetes' own objective for a write.
const SLOW: Duration = Duration::from_secs(1);
/// So many quick replies in a row earn one more write in flight.
const QUICK_TO_WIDEN: u32 = 50;
const LONGEST_PAUSE: Duration = Duration::from_secs(30);

/// How long a 429 asks its caller to wait.
pub(super) fn retry_after(status: &Status) -> Duration {
    let seconds = status.details.as_ref().map_or(0, |details| details.retry_after_seconds);
    Duration::from_secs(seconds.into())
}

pub(super) struct Throttle {
    width: usize,
    quick: u32,
    narrowed: Option<Instant>,
    paused_until: Instant,
}

impl Throttle {
    pub fn new() -> Self {
        Self { width: MOST_IN_FLIGHT, quick: 0, narrowed: None, paused_until: Instant::now() }
    }

    pub fn allows_another(&self, in_flight: usize) -> bool {
        in_flight < self.width && Instant::now() >= self.paused_until
    }

    /// Ends when it allows another, unless it would take a reply to make it.
    pub async fn reopens(&self, in_flight: usize) {
        if in_flight >= self.width {
            pending::<()>().await;
        }
        sleep_until(self.paused_until).await;
    }

    /// The reply to a write that was `sent` then. If it was a 429, it has a `retry_after`.
    pub fn note(&mut self, sent: Instant, retry_after: Option<Duration>) {
        let now = Instant::now();
        if let Some(retry_after) = retry_after {
            self.paused_until = self.paused_until.max(now + retry_after.clamp(SLOW, LONGEST_PAUSE));
        } else if now - sent < SLOW {
            self.quick += 1;
            if self.quick == QUICK_TO_WIDEN {
                (self.width, self.quick) = (MOST_IN_FLIGHT.min(self.width + 1), 0);
            }
            return;
        }
        self.quick = 0;
        // Those that were already in flight tell nothing new.
        if self.narrowed < Some(sent) {
            (self.width, self.narrowed) = (FEWEST_IN_FLIGHT.max(self.width / 2), Some(now));
        }
    }
}

#[cfg(test)]
mod tests {
    use tokio::time::advance;

    use super::*;

    #[tokio::test(start_paused = true)]
    async fn it_halves_once_for_each_round_of_slow_replies_and_recovers() {
        let mut throttle = Throttle::new();
        for expected in [4, 2, 2] {
            advance(SLOW).await;
            let sent = Instant::now();
            advance(2 * SLOW).await;
            (0..8).for_each(|_| throttle.note(sent, None));
            assert_eq!(throttle.width, expected);
        }
        (0..10 * QUICK_TO_WIDEN).for_each(|_| throttle.note(Instant::now(), None));
        assert_eq!(throttle.width, MOST_IN_FLIGHT);
    }

    #[tokio::test(start_paused = true)]
    async fn it_pauses_for_as_long_as_it_is_told_within_bounds() {
        for (told, paused) in [(0, 1), (4, 4), (u64::MAX, 30)] {
            let (mut throttle, now) = (Throttle::new(), Instant::now());
            throttle.note(now, Some(Duration::from_secs(told)));
            assert_eq!(
                (throttle.paused_until - now, throttle.width),
                (Duration::from_secs(paused), 4)
            );
        }
    }
}
