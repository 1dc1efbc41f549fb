//! Lets callers who want the same thing at the same time share one piece of work.

use std::{collections::HashMap, hash::Hash, sync::Arc, time::Duration};

use futures::{
    FutureExt,
    future::{BoxFuture, Shared},
};
use parking_lot::Mutex;

pub(crate) struct Flights<K, V> {
    flights: Arc<Mutex<HashMap<K, Shared<BoxFuture<'static, V>>>>>,
    keep: fn(&V) -> Duration,
}

impl<K, V> Flights<K, V>
where
    K: Clone + Eq + Hash + Send + 'static,
    V: Clone + Send + Sync + 'static,
{
    /// `keep` says for how long an outcome is also given to later callers.
    pub fn new(keep: fn(&V) -> Duration) -> Self {
        Self { flights: Arc::default(), keep }
    }

    /// The outcome of the flight for `key`, or of `work` if there is none. Work that has begun
    /// runs to its end even if every caller leaves, so it must have a deadline of its own.
    pub async fn share<F>(&self, key: K, work: impl FnOnce() -> F) -> V
    where
        F: Future<Output = V> + Send + 'static,
    {
        let mut launched = false;
        let flight = (self.flights.lock().entry(key.clone()))
            .or_insert_with(|| {
                launched = true;
                self.expiring(key, work()).shared()
            })
            .clone();
        if launched {
            tokio::spawn(flight.clone());
        }
        flight.await
    }

    fn expiring(
        &self,
        key: K,
        work: impl Future<Output = V> + Send + 'static,
    ) -> BoxFuture<'static, V> {
        let (flights, keep) = (Arc::clone(&self.flights), self.keep);
        Box::pin(async move {
            let outcome = work.await;
            let keep = keep(&outcome);
            if keep.is_zero() {
                flights.lock().remove(&key);
            } else {
                tokio::spawn(async move {
                    tokio::time::sleep(keep).await;
                    flights.lock().remove(&key);
                });
            }
            outcome
        })
    }
}
