//! What DaemonSet and static pods take from each node.

use std::{collections::HashMap, convert::Infallible, sync::Mutex, time::Duration};

use k8s_openapi::api::core::v1::Pod;
use kube::{Api, Client};
use tokio::{select, sync::Notify};

use super::{
    Shared,
    watches::{follow, uid},
};
use crate::{
    api::{node_overhead, overhead_by_node},
    planner::{Input, Watched},
};

/// To be spawned as a task of its own, so that pod churn never delays an admission.
pub async fn follow_overhead(client: Client, shared: Shared) -> Infallible {
    let (fixtures, changed, mut synced) = (Mutex::new(HashMap::new()), Notify::new(), false);
    let watch = follow(Api::<Pod>::all(client), uid, |change| {
        let Ok(mut fixtures) = fixtures.lock() else {
            return;
        };
        let differs = match change {
            Watched::Applied(pod) => match node_overhead(&pod) {
                Some(overhead) => fixtures.insert(uid(&pod), overhead.clone()) != Some(overhead),
                None => fixtures.remove(&uid(&pod)).is_some(),
            },
            Watched::Deleted(uid) => fixtures.remove(&uid).is_some(),
            Watched::Listed(uids) => {
                fixtures.retain(|uid, _| uids.contains(uid));
                synced = true;
                true
            }
        };
        if differs && synced {
            changed.notify_one();
        }
    });
    let report = async {
        loop {
            changed.notified().await;
            if let Ok(fixtures) = fixtures.lock() {
                shared.observe(Input::Overhead(overhead_by_node(fixtures.values())));
            }
            tokio::time::sleep(Duration::from_secs(1)).await;
        }
    };
    select! {
        never = watch => never,
        never = report => never,
    }
}
