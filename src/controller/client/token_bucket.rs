//! A limit on how often something is done.

use std::time::Duration;

use tokio::time::Instant;

/// Kept as the instant at which it would be full again, so that nothing has to refill it.
pub(crate) struct TokenBucket {
    burst: u32,
    interval: Duration,
    full_at: Instant,
}

impl TokenBucket {
    pub fn new(burst: u32, per_second: u32) -> Self {
        Self { burst, interval: Duration::from_secs(1) / per_second, full_at: Instant::now() }
    }

    pub fn available(&self) -> usize {
        let until_full = self.full_at.saturating_duration_since(Instant::now());
        let missing = until_full.as_nanos().div_ceil(self.interval.as_nanos());
        u128::from(self.burst).saturating_sub(missing) as usize
    }

    pub fn try_take(&mut self) -> bool {
        if self.available() == 0 {
            return false;
        }
        self.full_at = self.full_at.max(Instant::now()) + self.interval;
        true
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn it_gives_its_burst_and_refills_at_its_rate_up_to_the_burst() {
        let mut bucket = TokenBucket::new(12, 5);
        assert_eq!((0..20).filter(|_| bucket.try_take()).count(), 12);
        tokio::time::advance(Duration::from_secs(1)).await;
        assert_eq!(bucket.available(), 5);
        tokio::time::advance(Duration::from_secs(60)).await;
        assert_eq!(bucket.available(), 12);
    }
}
