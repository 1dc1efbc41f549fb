//! The operator's decisions, with files in place of a cluster.
//!
//! `manifest` reads the files as kubectl would, `store` takes the objects as the API server would,
//! and `decide` gives them to the planner as the operator would.

mod decide;
mod manifest;
mod regression;
mod scalar;
mod store;
mod yaml;

use std::path::{Path, PathBuf};

pub(crate) use decide::Simulation;
use serde_json::Value;

use crate::engine::Time;

/// Each of `paths` is a file, a directory of them, or `-` for standard input. `warn` is told of all
/// that is passed over.
pub(crate) fn simulate(paths: &[PathBuf], now: Time, warn: fn(&str)) -> anyhow::Result<Simulation> {
    let mut store = store::Store::new(warn);
    for manifest in manifest::read(paths, warn)? {
        store.apply(manifest)?;
    }
    decide::decide(store.into_objects(), now, warn)
}

/// The objects that `kubectl apply -f` would send for `path`.
pub(crate) fn read_objects(path: &Path, warn: fn(&str)) -> anyhow::Result<Vec<Value>> {
    let manifests = manifest::read(&[path.into()], warn)?;
    Ok(manifests.into_iter().map(|manifest| manifest.object).collect())
}
