//! The watches on Kueue's objects. Only its AdmissionChecks are watched until one of them is laycan's.

mod activate;
mod latest;
mod watches;

pub(super) use watches::KueueWatches;
