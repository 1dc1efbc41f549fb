//! The binary as a user runs it, with no cluster.

#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod blocks;
mod chart;
mod control_characters;
mod crds;
mod docs;
mod dumps;
mod hadoop_cases;
mod import;
mod layers;
mod reference;
mod replay;
mod shell;
mod simulate;
mod submit;
mod support;
mod upgrade;
