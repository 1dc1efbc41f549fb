//! What becomes of booked room that no pod uses.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::value::DURATION;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Idle {
    /// Room that a booking's pods have not held for this long is lent. They take it back within
    /// the root's `leadTime`. By default it is not lent.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(pattern(DURATION), length(min = 2, max = 32))]
    pub lend_after: Option<String>,
    /// A booking whose pods have held none of its devices for this long is ended, after a warning.
    /// With no device booked, any pod counts. By default it is kept.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(pattern(DURATION), length(min = 2, max = 32))]
    pub release_after: Option<String>,
}
