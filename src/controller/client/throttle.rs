//! How many writes may be in flight: fewer while the API server is slow or says that it is busy.

use std::time::Duration;

use tokio::time::Instant;

use super::call::CallError;

/// More than this gains nothing, and only takes the API server from others.
pub(crate) const MOST_IN_FLIGHT: usize = 8;
/// So that one write that hangs does not stop the rest.
const FEWEST_IN_FLIGHT: usize = 2;
/// Kubernetes' own objective for a write.
const SLOW: Duration = Duration::from_secs(1);
/// So many quick replies in a row earn one more write in flight.
const QUICK_TO_WIDEN: u32 = 50;
const LONGEST_PAUSE: Duration = Duration::from_secs(30);

pub(crate) struct Throttle {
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

    /// Writes that are sent together are stored together, which takes both ends less CPU.
    pub const fn is_half_free(&self, in_flight: usize) -> bool {
        2 * in_flight <= self.width
    }

    /// When it allows another, unless it would take a reply to make it.
    pub fn reopens_at(&self, in_flight: usize) -> Option<Instant> {
        (in_flight < self.width).then_some(self.paused_until)
    }

    /// The end of a write that was `sent` then.
    pub fn note(&mut self, sent: Instant, error: Option<&CallError>) {
        let now = Instant::now();
        if let Some(&CallError::Throttled { retry_after }) = error {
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
            throttle
                .note(now, Some(&CallError::Throttled { retry_after: Duration::from_secs(told) }));
            assert_eq!(
                (throttle.paused_until - now, throttle.width),
                (Duration::from_secs(paused), 4)
            );
        }
    }
}
