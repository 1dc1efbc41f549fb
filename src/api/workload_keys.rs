//! What marks a Reservation as one that laycan made for a workload.

/// Its value is the workload's UID.
pub const WORKLOAD_LABEL: &str = "laycan.dev/workload";
/// Digests of the workload and of the spec that was made from it.
pub const DERIVED_FROM_ANNOTATION: &str = "laycan.dev/derived-from";
