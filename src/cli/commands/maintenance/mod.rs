//! `laycan maintenance`: take nodes out of a pool for a time, and say what that does to bookings.

mod effects;

use std::{collections::BTreeMap, process::ExitCode};

use anyhow::{Context, bail, ensure};
use effects::Effects;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::LabelSelector;
use kube::{Api, api::Patch};
use serde_json::json;

use crate::{
    api::{
        Lenient, Maintenance, Queue, Timestamp,
        input::wall_clock::{WallClock, parse_length},
        limits,
    },
    cli::support::{
        calendar_args::CalendarArgs,
        output::{Format, Tone, exit_code},
        time::ZoneArgs,
    },
    client::{ATTEMPTS, CalendarClient, explain_api_error, patch_params},
    engine::{NodeName, Seconds},
};

/// Take nodes out of a pool for a time, and say who moves and who is at risk
///
/// It adds an entry to the root's `maintenance`, or replaces the one of that name. It neither
/// cordons nor drains a node. With --dry-run, it exits with 3 if a booking would be at risk.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  laycan maintenance firmware -q gpus --nodes gpu-07,gpu-08 --at \"monday 08:00\" --for 6h --dry-run
  laycan maintenance power -q gpus --selector rack=r3 --at \"2027-01-09 18:00\" --for 2h
  laycan maintenance power -q gpus --cancel")]
pub(crate) struct Args {
    /// A name for the entry
    name: String,

    /// The root whose nodes they are
    #[arg(short, long, value_name = "NAME")]
    queue: String,

    /// The nodes, by name
    #[arg(long, value_name = "NAME", value_delimiter = ',', required_unless_present_any = ["selector", "cancel"])]
    nodes: Vec<String>,

    /// The nodes that have all these labels
    #[arg(short = 'l', long, value_name = "LABEL=VALUE", value_delimiter = ',', value_parser = parse_label, conflicts_with = "nodes")]
    selector: Vec<(String, String)>,

    /// From when: now, +2h, "monday 08:00", "2027-01-09 18:00" or RFC 3339
    #[arg(long, value_name = "TIME", required_unless_present = "cancel")]
    at: Option<String>,

    /// For how long, like 6h
    #[arg(long = "for", value_name = "DURATION", value_parser = parse_length, required_unless_present = "cancel")]
    length: Option<Seconds>,

    /// Remove the entry
    #[arg(long, conflicts_with_all = ["nodes", "selector", "at", "length"])]
    cancel: bool,

    /// Change nothing
    #[arg(long)]
    dry_run: bool,

    /// For people, or for programs
    #[arg(short, long, value_enum, default_value_t, value_name = "FORMAT")]
    output: Format,

    #[command(flatten)]
    zone: ZoneArgs,

    #[command(flatten)]
    calendar: CalendarArgs,
}

fn parse_label(text: &str) -> Result<(String, String), &'static str> {
    let (key, value) =
        text.split_once('=').ok_or("expected a label and its value, like rack=r3")?;
    Ok((key.into(), value.into()))
}

pub(crate) async fn run(args: Args) -> anyhow::Result<ExitCode> {
    let clock = args.zone.clock();
    let entry = entry(&args, &clock)?;
    let calendar = args.calendar.connect().await?;
    ensure!(
        calendar.is_complete(),
        "to say whom it affects, you must be able to list Reservations, nodes, namespaces and pods \
         in the whole cluster, and pass no --server"
    );
    calendar.offered(&args.queue)?;
    calendar.planner().step(clock.now, 0);
    let api = Api::<Lenient<Queue>>::all(calendar.client.clone());
    let edited = edited_queue(&api, &args, entry.as_ref(), &clock).await?;
    let nodes = match &entry {
        Some(entry) => nodes_of(entry, &args.queue, &calendar)?,
        None => Vec::new(),
    };
    let effects = Effects::of(&mut calendar.planner(), edited, clock.now)?;
    if !args.dry_run {
        store(&api, &args, entry.as_ref(), &clock).await?;
    }

    let data = json!({
        "dryRun": args.dry_run, "maintenance": entry, "nodes": nodes, "moved": effects.moved, "atRisk": effects.at_risk,
    });
    args.output
        .print(&data, || headline(&args, entry.as_ref(), &nodes, &clock) + &effects.text(&clock))?;
    Ok(exit_code(!args.dry_run || effects.at_risk.is_empty()))
}

/// `None` with `--cancel`.
fn entry(args: &Args, clock: &WallClock) -> anyhow::Result<Option<Maintenance>> {
    let Some((at, length)) = args.at.as_ref().zip(args.length) else { return Ok(None) };
    let start = clock.parse(at).with_context(|| format!("--at {at:?}"))?;
    let end = Timestamp(start.0 + length);
    ensure!(end.0 > clock.now, "it would have ended at {}; check --at", clock.show(end.0));
    ensure!(
        (1..=limits::NAME).contains(&args.name.len()),
        "its name must have 1 to {} characters",
        limits::NAME
    );
    let labels = BTreeMap::from_iter(args.selector.iter().cloned());
    let node_selector = (!labels.is_empty())
        .then_some(LabelSelector { match_labels: Some(labels), match_expressions: None });
    Ok(Some(Maintenance {
        name: args.name.clone(),
        node_names: args.nodes.clone(),
        node_selector,
        start,
        end,
    }))
}

/// A mistyped name must not read as a node that is safe to take down.
fn nodes_of(
    entry: &Maintenance,
    root: &str,
    calendar: &CalendarClient,
) -> anyhow::Result<Vec<NodeName>> {
    let mut all = calendar.planner().nodes_of(&root.into());
    if let Some(unknown) = entry.node_names.iter().find(|name| !all.contains_key(name.as_str())) {
        bail!("pool {root} has no node named {unknown:?}");
    }
    match entry.node_selector.as_ref().and_then(|selector| selector.match_labels.as_ref()) {
        Some(wanted) => {
            all.retain(|_, labels| wanted.iter().all(|(key, value)| labels.get(key) == Some(value)))
        }
        None => all.retain(|name, _| entry.node_names.iter().any(|wanted| **name == **wanted)),
    }
    ensure!(!all.is_empty(), "no node of pool {root} matches --selector");
    Ok(all.into_keys().collect())
}

/// The Queue as it is stored, but with `entry`, and without the entries that are over.
async fn edited_queue(
    api: &Api<Lenient<Queue>>,
    args: &Args,
    entry: Option<&Maintenance>,
    clock: &WallClock,
) -> anyhow::Result<Queue> {
    let (root, name) = (&args.queue, &args.name);
    let mut queue = api.get(root).await.map_err(explain_api_error)?.into_result()?;
    ensure!(
        queue.spec.node_selector.is_some(),
        "queue {root} has no nodes; name a root that has a nodeSelector"
    );
    let all = &mut queue.spec.maintenance;
    ensure!(
        entry.is_some() || all.iter().any(|it| it.name == *name),
        "queue {root} has no maintenance named {name:?}"
    );
    all.retain(|it| it.name != *name && it.end.0 > clock.now);
    all.extend(entry.cloned());
    ensure!(
        all.len() <= limits::MAINTENANCE_ENTRIES,
        "queue {root} is at the limit of {} entries",
        limits::MAINTENANCE_ENTRIES
    );
    Ok(queue)
}

async fn store(
    api: &Api<Lenient<Queue>>,
    args: &Args,
    entry: Option<&Maintenance>,
    clock: &WallClock,
) -> anyhow::Result<()> {
    for _ in 0..ATTEMPTS {
        let Queue { metadata, spec, .. } = edited_queue(api, args, entry, clock).await?;
        let all = Some(spec.maintenance).filter(|all| !all.is_empty());
        let patch = json!({"metadata": {"resourceVersion": metadata.resource_version}, "spec": {"maintenance": all}});
        match api.patch(&args.queue, &patch_params(), &Patch::Merge(patch)).await {
            Err(kube::Error::Api(status)) if status.code == 409 => {}
            outcome => return outcome.map(drop).map_err(explain_api_error),
        }
    }
    bail!("queue {} keeps changing; try again", args.queue)
}

fn headline(
    args: &Args,
    entry: Option<&Maintenance>,
    nodes: &[NodeName],
    clock: &WallClock,
) -> String {
    let word = match entry {
        _ if args.dry_run => "Dry run".into(),
        Some(_) => Tone::Good.paint("Scheduled"),
        None => Tone::Good.paint("Cancelled"),
    };
    let mut text = format!("{word}: maintenance {} of pool {}\n", args.name, args.queue);
    if let Some(Maintenance { start, end, .. }) = entry {
        let nodes = effects::list(nodes.iter());
        text += &format!("Out from {} to {}: {nodes}\n", clock.show(start.0), clock.show(end.0));
    }
    text
}
