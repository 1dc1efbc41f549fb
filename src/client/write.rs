//! What all writes on a user's behalf share.

use kube::api::{PatchParams, PostParams};

/// The operator's own writes to the status are what a write may collide with.
pub(crate) const ATTEMPTS: usize = 8;
const FIELD_MANAGER: &str = "laycan-cli";

pub(crate) fn patch_params() -> PatchParams {
    PatchParams { field_manager: Some(FIELD_MANAGER.into()), ..PatchParams::default() }
}

pub(crate) fn post_params() -> PostParams {
    PostParams { field_manager: Some(FIELD_MANAGER.into()), ..PostParams::default() }
}
