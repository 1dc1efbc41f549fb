//! Work is counted in *steps*. One is about one walk down one timeline.

/// What one search may take: about a tenth of a second.
pub const MAX_STEPS: u64 = 1_000_000;

/// To charge a wave to one node, and to release it again.
pub const STEPS_PER_NODE_CHARGED: u64 = 16;
