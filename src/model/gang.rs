//! How a borrower asks to be released and evicted together with others.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;

use super::uid::Uid;
use crate::engine::Name;

pub const GANG_SIZE_ANNOTATION: &str = "laycan.dev/gang-size";
pub const GANG_LABEL: &str = "laycan.dev/gang";
/// A gang is released in one cycle, so this bounds a cycle's writes.
pub const MAX_GANG_SIZE: u32 = 4096;

/// Pods of one namespace that ask for the same are put into gangs of `size`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct GangRequest {
    pub key: GangKey,
    pub size: u32,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum GangKey {
    Label(Name),
    Controller(Uid),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum GangError {
    /// It is not a whole number from 1 to [`MAX_GANG_SIZE`].
    InvalidSize,
    /// The pod has neither the label nor a controller.
    NoKey,
}

impl GangRequest {
    /// `None` for a pod that goes alone.
    pub fn of(pod: &ObjectMeta) -> Result<Option<Self>, GangError> {
        let annotations = pod.annotations.as_ref();
        let Some(text) = annotations.and_then(|all| all.get(GANG_SIZE_ANNOTATION)) else {
            return Ok(None);
        };
        let size = match text.parse() {
            Ok(1) => return Ok(None),
            Ok(size @ 2..=MAX_GANG_SIZE) => size,
            _ => return Err(GangError::InvalidSize),
        };
        let label = pod.labels.as_ref().and_then(|all| all.get(GANG_LABEL));
        let mut owners = pod.owner_references.iter().flatten();
        let key = match (label, owners.find(|owner| owner.controller == Some(true))) {
            (Some(label), _) => GangKey::Label(label.as_str().into()),
            (None, Some(controller)) => GangKey::Controller(controller.uid.as_str().into()),
            (None, None) => return Err(GangError::NoKey),
        };
        Ok(Some(Self { key, size }))
    }
}
