//! End-to-end tests: the real binary against a real API server. See `docs/testing.md`.
//!
//! A test's top-level module says what it needs, and `hack/e2e.sh` picks modules by name.

#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

#[path = "../cli/blocks.rs"]
mod blocks;
#[allow(dead_code, reason = "the benchmarks share it")]
mod harness;
#[path = "../promises/mod.rs"]
mod promises;

/// Any cluster with an operator: `Cluster::any`.
mod anywhere;
/// An API server of its own, and Chromium with chromedriver.
mod browser;
/// The operator installed as pods, from `deploy/install.yaml`: `Cluster::installed`.
mod installed;
/// An API server of its own, to start, stop and break things on: `Cluster::local`.
mod local;
/// The same with a scheduler and a controller manager: `Cluster::scheduled` or `Cluster::shared`.
mod scheduled;
