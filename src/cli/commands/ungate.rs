//! `laycan ungate`: lifting laycan's gate from every pod that has it.

use std::{future::ready, pin::pin, process::ExitCode};

use anyhow::{Context, ensure};
use futures::TryStreamExt;
use k8s_openapi::api::core::v1::Pod;
use kube::{
    Api, Client, ResourceExt,
    api::{ListParams, Patch, PatchParams},
};
use serde_json::json;

use crate::{
    api::Lenient,
    cli::support::{
        connect::{KubeArgs, warn_unreadable},
        output,
    },
    client::list_readable,
    model::pod::GATE,
};

const IN_FLIGHT: usize = 8;

/// Lift laycan's scheduling gate from every pod, as when uninstalling
///
/// In all namespaces, unless one is given. Remove the webhook first, or new pods are gated again.
/// Other controllers' gates stay.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  helm uninstall laycan -n laycan-system && laycan ungate")]
pub(crate) struct Args {
    /// List the pods, and change nothing
    #[arg(long)]
    dry_run: bool,

    #[command(flatten)]
    kube: KubeArgs,
}

pub(crate) async fn run(args: Args) -> anyhow::Result<ExitCode> {
    let client = args.kube.client().await?;
    let pods: Api<Lenient<Pod>> = match &args.kube.namespace {
        Some(namespace) => Api::namespaced(client.clone(), namespace),
        None => Api::all(client.clone()),
    };
    let unbound =
        list_readable(pods, ListParams::default().fields("spec.nodeName="), warn_unreadable);
    let gated = unbound.try_filter(|pod| ready(is_gated(pod)));
    let lifts = gated.map_ok(async |pod| Ok((lift(&client, &pod, args.dry_run).await, pod)));
    let mut outcomes = pin!(lifts.try_buffered(IN_FLIGHT));
    let (mut found, mut failed) = (0, 0);
    while let Some((outcome, pod)) = outcomes.try_next().await.context("cannot list pods")? {
        let name = format!("{}/{}", pod.namespace().unwrap_or_default(), pod.name_any());
        found += 1;
        match outcome {
            Ok(()) if args.dry_run => output::print(&format!("{name} ungated (dry run)\n"))?,
            Ok(()) => output::print(&format!("{name} ungated\n"))?,
            Err(kube::Error::Api(status)) if status.code == 404 => {}
            Err(error) => {
                failed += 1;
                output::eprint_line(&format!("{name}: {error}"));
            }
        }
    }
    ensure!(failed == 0, "{failed} of {found} pods are still gated");
    if found == 0 {
        output::eprint_line(&format!("No pod has the gate {GATE}."));
    }
    Ok(ExitCode::SUCCESS)
}

fn is_gated(pod: &Pod) -> bool {
    let gates = pod.spec.iter().flat_map(|spec| &spec.scheduling_gates);
    gates.flatten().any(|gate| gate.name == GATE)
}

async fn lift(client: &Client, pod: &Pod, dry_run: bool) -> kube::Result<()> {
    let pods =
        Api::<Lenient<Pod>>::namespaced(client.clone(), &pod.namespace().unwrap_or_default());
    let patch = json!({"spec": {"schedulingGates": [{"name": GATE, "$patch": "delete"}]}});
    let params = PatchParams { dry_run, ..PatchParams::default() };
    pods.patch(&pod.name_any(), &params, &Patch::Strategic(patch)).await.map(drop)
}
