//! Whether a runtime's thread still gets round to its tasks.

use std::time::Duration;

use tokio::{
    runtime::Handle,
    sync::watch,
    time::{Instant, sleep},
};

pub(super) struct Heartbeat {
    last: watch::Receiver<Instant>,
    limit: Duration,
}

impl Heartbeat {
    /// The thread counts as stuck once one task has kept it for `limit`.
    pub fn start(runtime: &Handle, limit: Duration) -> Self {
        let (sender, last) = watch::channel(Instant::now());
        runtime.spawn(async move {
            while sender.send(Instant::now()).is_ok() {
                sleep(limit / 100).await;
            }
        });
        Self { last, limit }
    }

    pub fn is_stuck(&self) -> bool {
        self.last.borrow().elapsed() >= self.limit
    }
}

#[cfg(test)]
mod tests {
    use std::sync::mpsc;

    use tokio::{runtime::Builder, time::timeout};

    use super::*;

    #[tokio::test]
    async fn a_thread_is_stuck_only_while_a_task_keeps_it() {
        let runtime = Builder::new_multi_thread().worker_threads(1).enable_time().build().unwrap();
        let heartbeat = Heartbeat::start(runtime.handle(), Duration::from_millis(200));
        let becomes = async |is_stuck: bool| {
            while heartbeat.is_stuck() != is_stuck {
                sleep(Duration::from_millis(5)).await;
            }
        };
        let (unblock, blocked) = mpsc::channel();
        runtime.spawn(async move { blocked.recv() });
        timeout(Duration::from_secs(60), becomes(true)).await.unwrap();
        unblock.send(()).unwrap();
        timeout(Duration::from_secs(60), becomes(false)).await.unwrap();
        runtime.shutdown_background();
    }
}
