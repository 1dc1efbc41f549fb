//! The dispatcher of one term, as the controllers of pods and of workloads share it.

use parking_lot::{Mutex, MutexGuard};
use tokio::sync::{Notify, watch};

use crate::{dispatch::Dispatcher, model::workload::WorkloadOrders};

#[derive(Default)]
pub(super) struct DispatcherHandle {
    dispatcher: Mutex<Dispatcher>,
    /// It has been told something that a cycle would look at.
    pub changed: Notify,
    /// It has been told of the workloads. Until then it would take their pods for any others.
    pub knows_workloads: Notify,
    /// From its last cycle.
    pub orders: watch::Sender<Option<WorkloadOrders>>,
}

impl DispatcherHandle {
    pub fn lock(&self) -> MutexGuard<'_, Dispatcher> {
        self.dispatcher.lock()
    }
}
