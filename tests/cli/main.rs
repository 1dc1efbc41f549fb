//! The binary as a user runs it, with no cluster.

#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod crds;
mod hadoop_cases;
mod import;
mod layers;
mod simulate;
mod support;
