//! `laycan simulate`: the controller's decisions, with files in place of a cluster.

mod cluster;
mod report;

use std::{path::PathBuf, process::ExitCode};

use cluster::Cluster;
use serde_json::{Value, json};

use crate::{
    api::Timestamp,
    cli::{
        exit_code,
        support::{
            manifests,
            output::{Format, eprint_line},
            time,
        },
    },
};

/// Decide Queues and Reservations from files, with no cluster
///
/// Bookings that are already in a status are kept. An object that appears twice is applied over
/// its earlier self, so a dump of the cluster can be followed by a proposed change.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  laycan simulate -f examples/quickstart
  kubectl get queues.laycan.dev,lcr,nodes,ns,pods -A -o json | laycan simulate -f - -f proposed.yaml --fail-on-risk")]
pub(crate) struct Args {
    /// Queues, Reservations, Nodes, Pods and Namespaces: a YAML or JSON file, a directory, or - for standard input
    #[arg(short, long = "filename", value_name = "FILE", required = true, num_args = 1..)]
    files: Vec<PathBuf>,

    /// The time to decide at, in RFC 3339 [default: the present]
    #[arg(long, value_name = "TIME")]
    now: Option<Timestamp>,

    /// Tables, or the objects with their statuses as a List
    #[arg(short, long, value_enum, default_value_t, value_name = "FORMAT")]
    output: Format,

    /// Exit with 3 if a booking that was safe is put at risk
    #[arg(long)]
    fail_on_risk: bool,
}

pub(crate) fn run(args: &Args) -> anyhow::Result<ExitCode> {
    let now = args.now.map_or_else(time::now, |time| time.0);
    let mut cluster = Cluster::new(now);
    for manifest in manifests::read(&args.files)? {
        cluster.apply(manifest)?;
    }
    let outcome = cluster.decide()?;
    let list = json!({"apiVersion": "v1", "kind": "List", "items": outcome.objects});
    args.output.print(&list, || report::tables(&outcome.objects))?;
    for endangered in &outcome.endangered {
        eprint_line(&format!("at risk: {endangered}"));
    }
    Ok(exit_code(!args.fail_on_risk || outcome.endangered.is_empty()))
}

/// Empty unless there is a string at `pointer`.
fn text<'a>(object: &'a Value, pointer: &str) -> &'a str {
    object.pointer(pointer).and_then(Value::as_str).unwrap_or_default()
}
