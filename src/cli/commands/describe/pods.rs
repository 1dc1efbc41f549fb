//! The pods that name a Reservation.

use k8s_openapi::api::core::v1::Pod;
use kube::{Api, Client, ResourceExt, api::ListParams};
use serde::Serialize;

use crate::{cli::support::pods::list_pods, model::pod::RESERVATION_LABEL};

#[derive(Serialize)]
pub(super) struct NamedPod {
    pub name: String,
    pub gated: bool,
    phase: Option<String>,
    pub node: Option<String>,
}

/// `None` if the user may not list them.
pub(super) async fn pods_of(
    client: Client,
    reservation: &str,
) -> anyhow::Result<Option<Vec<NamedPod>>> {
    let params = ListParams::default().labels(&format!("{RESERVATION_LABEL}={reservation}"));
    list_pods(Api::default_namespaced(client), params, |pod| Some(named(pod))).await
}

fn named(pod: Pod) -> NamedPod {
    let name = pod.name_any();
    let spec = pod.spec.unwrap_or_default();
    NamedPod {
        name,
        gated: spec.scheduling_gates.is_some_and(|gates| !gates.is_empty()),
        phase: pod.status.and_then(|status| status.phase),
        node: spec.node_name,
    }
}

pub(super) fn lines(pods: Option<&[NamedPod]>, most: usize) -> Vec<String> {
    let pods = match pods {
        None => return vec!["you may not list them".into()],
        Some([]) => return vec![format!("none has the label {RESERVATION_LABEL} with its name")],
        Some(pods) => pods,
    };
    let listed = pods.iter().take(most).map(|pod| match (&pod.node, pod.phase.as_deref()) {
        _ if pod.gated => format!("{}: gated", pod.name),
        (Some(node), phase) => format!("{}: {} on {node}", pod.name, phase.unwrap_or("Pending")),
        (None, _) => format!("{}: released, with no node yet", pod.name),
    });
    listed.chain((pods.len() > most).then(|| format!("and {} more", pods.len() - most))).collect()
}
