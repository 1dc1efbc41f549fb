//! Work is counted in *steps*. One is about one walk down one timeline.

/// What one search may take: about a tenth of a second.
pub const MAX_STEPS: u64 = 1_000_000;
