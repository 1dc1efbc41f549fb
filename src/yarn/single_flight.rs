//! Lets callers who want the same thing at the same time share one piece of work.

use std::{collections::HashMap, hash::Hash, sync::Arc, time::Duration};

use futures::{
    FutureExt,
    future::{BoxFuture, Shared},
};
use parking_lot::Mutex;

pub(crate) struct SingleFlight<K, V> {
    calls: Arc<Mutex<HashMap<K, Shared<BoxFuture<'static, V>>>>>,
    keep: Arc<dyn Fn(&V) -> Duration + Send + Sync>,
}

impl<K, V> SingleFlight<K, V>
where
    K: Clone + Eq + Hash + Send + 'static,
    V: Clone + Send + Sync + 'static,
{
    /// `keep` says for how long an outcome is also given to later callers.
    pub fn new(keep: impl Fn(&V) -> Duration + Send + Sync + 'static) -> Self {
        Self { calls: Arc::default(), keep: Arc::new(keep) }
    }

    /// The outcome of the call under way for `key`, or of `work` if there is none. Work that has begun
    /// runs to its end even if every caller leaves, so it must have a deadline of its own.
    pub async fn share<F>(&self, key: K, work: impl FnOnce() -> F) -> V
    where
        F: Future<Output = V> + Send + 'static,
    {
        let mut launched = false;
        let call = (self.calls.lock().entry(key.clone()))
            .or_insert_with(|| {
                launched = true;
                self.expiring(key, work()).shared()
            })
            .clone();
        if launched {
            tokio::spawn(call.clone());
        }
        call.await
    }

    fn expiring(
        &self,
        key: K,
        work: impl Future<Output = V> + Send + 'static,
    ) -> BoxFuture<'static, V> {
        let (calls, keep) = (Arc::clone(&self.calls), Arc::clone(&self.keep));
        Box::pin(async move {
            let outcome = work.await;
            let keep = keep(&outcome);
            if keep.is_zero() {
                calls.lock().remove(&key);
            } else {
                tokio::spawn(async move {
                    tokio::time::sleep(keep).await;
                    calls.lock().remove(&key);
                });
            }
            outcome
        })
    }
}
