//! Waiting on conditions.

use std::time::{Duration, Instant};

/// Only a failing test waits this long, so it can afford to suit a very busy machine.
pub const PATIENCE: Duration = Duration::from_secs(120);

/// Polls until `attempt` gives `Ok`. Its `Err` says what it saw instead.
pub async fn eventually<T>(what: &str, mut attempt: impl AsyncFnMut() -> Result<T, String>) -> T {
    let started = Instant::now();
    loop {
        let outcome = tokio::time::timeout(PATIENCE, attempt()).await;
        match outcome.unwrap_or_else(|_| Err("no reply".into())) {
            Ok(value) => return value,
            Err(seen) => {
                assert!(started.elapsed() < PATIENCE, "gave up waiting for {what}; last saw {seen}")
            }
        }
        let pause = started.elapsed() / 10;
        tokio::time::sleep(pause.clamp(Duration::from_millis(20), Duration::from_millis(250)))
            .await;
    }
}
