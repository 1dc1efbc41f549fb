//! Why an import fails.

use std::collections::BTreeSet;

use super::{KeyNote, settings::PREFIX};
use crate::api::FieldError;

#[derive(Debug, thiserror::Error)]
pub(crate) enum ImportError {
    #[error("no key begins with {PREFIX}; is this a capacity-scheduler.xml?")]
    NoSchedulerKeys,
    /// Each note reads on from its key.
    #[error("{} of its values cannot be carried over", .0.len())]
    Refused(Vec<KeyNote>),
    #[error("--label-capacity names {label:?}, but the file's node labels are {known:?}")]
    UnknownLabel { label: String, known: BTreeSet<String> },
    #[error("the capacity given for {root} names {resource} twice")]
    RepeatedResource { root: String, resource: String },
    #[error("the capacity given for {root} is invalid: {cause}")]
    InvalidCapacity { root: String, cause: FieldError },
    #[error("the Queue {name} would be invalid: {cause}")]
    InvalidQueue { name: String, cause: FieldError },
}
