//! The pods on one node, other than those of its DaemonSets.

use k8s_openapi::api::core::v1::Pod;
use kube::{Api, Client, ResourceExt, api::ListParams};
use serde::Serialize;

use crate::{
    api::{Quantities, quantities},
    cli::support::{output::printable, pods::list_pods},
    engine::Name,
    model::{PodInfo, Role, pod::RESERVATION_LABEL, pod_cost},
};

#[derive(Serialize)]
pub(super) struct RunningPod {
    namespace: Name,
    name: Name,
    /// The one that it was released against.
    reservation: Option<String>,
    /// Whether laycan released it.
    managed: bool,
    requests: Quantities,
}

/// `None` if the user may not list them.
pub(super) async fn pods_on(client: Client, node: &str) -> anyhow::Result<Option<Vec<RunningPod>>> {
    let params = ListParams::default().fields(&format!("spec.nodeName={node}"));
    list_pods(Api::all(client), params, RunningPod::of).await
}

impl RunningPod {
    fn of(pod: Pod) -> Option<Self> {
        let (requests, reservation) =
            (quantities(&pod_cost(&pod)), pod.labels().get(RESERVATION_LABEL).cloned());
        let PodInfo { id, role, .. } = PodInfo::of(pod).filter(|pod| pod.role != Role::Daemon)?;
        let managed = matches!(role, Role::Released(_));
        Some(Self {
            namespace: id.namespace,
            name: id.name,
            reservation: reservation.filter(|_| managed),
            managed,
            requests,
        })
    }
}

pub(super) fn text(pods: Option<&[RunningPod]>) -> String {
    let pods = match pods {
        None => return "\nYou may not list the pods that run there.\n".into(),
        Some([]) => return "\nNo pod runs there, but for those of DaemonSets.\n".into(),
        Some(pods) => pods,
    };
    let mut text = String::from("\nRunning there:\n");
    for RunningPod { namespace, name, reservation, managed, requests } in pods {
        let role = match reservation {
            Some(reservation) => format!("of Reservation {reservation}"),
            None if *managed => "a borrower".into(),
            None => "not laycan's".into(),
        };
        let amounts: String = requests
            .iter()
            .map(|(resource, amount)| format!(", {} {resource}", amount.0))
            .collect();
        text += &(printable(&format!("  {namespace}/{name}: {role}{amounts}")) + "\n");
    }
    text
}
