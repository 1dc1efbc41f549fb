//! Whether many writes are waiting to be sent, for those who then do their own work in batches.

use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering},
};

#[derive(Clone, Default)]
pub(crate) struct Backlog(Arc<AtomicBool>);

impl Backlog {
    pub fn set(&self, exists: bool) {
        self.0.store(exists, Ordering::Relaxed);
    }

    pub fn exists(&self) -> bool {
        self.0.load(Ordering::Relaxed)
    }
}
