//! The identity of a Queue or a Reservation.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;

use crate::{
    engine::Name,
    model::Uid,
    planner::messages::{Kind, ObjectVersion},
};

/// Sorts oldest first, which is the order in which those of equal priority are served.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct ObjectId {
    pub created: jiff::Timestamp,
    /// Empty for a Queue.
    pub namespace: Name,
    pub name: Name,
    pub uid: Uid,
}

impl ObjectId {
    pub fn of(metadata: &ObjectMeta) -> Self {
        Self {
            created: metadata.creation_timestamp.as_ref().map(|time| time.0).unwrap_or_default(),
            namespace: metadata.namespace.as_deref().unwrap_or_default().into(),
            name: metadata.name.as_deref().unwrap_or_default().into(),
            uid: metadata.uid.as_deref().unwrap_or_default().into(),
        }
    }

    pub fn at_version(&self, kind: Kind, version: u64) -> ObjectVersion {
        let namespace = (kind == Kind::Reservation).then(|| self.namespace.clone());
        ObjectVersion { kind, namespace, name: self.name.clone(), uid: self.uid.clone(), version }
    }
}
