//! `laycan timeline`: the calendar, in a terminal.

mod drawing;
mod running;

use std::{collections::BTreeMap, process::ExitCode};

use anyhow::{Context, ensure};
use drawing::{draw, remarks, rows};
use k8s_openapi::api::core::v1::Node;
use kube::Api;
use serde_json::json;

use crate::{
    api::{
        Lenient, Timestamp,
        input::wall_clock::{WallClock, parse_length},
        limits,
    },
    cli::support::{
        calendar_args::CalendarArgs,
        output::{Format, printable},
        time::ZoneArgs,
        tree::tree,
    },
    client::{CalendarClient, explain_api_error},
    engine::{DAY, NEVER, Seconds, Span, Time, Unit, format_duration},
    planner::{Query, QueueLoad},
};

/// Show the calendar: how full each queue is, who has booked it, and who waits
///
/// Totals count everyone. Names are those that you may read.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  laycan timeline
  laycan timeline -q research --from monday --for 5d
  laycan timeline --node gpu-07")]
pub(crate) struct Args {
    /// Only this queue, and those below it
    #[arg(short, long, value_name = "NAME")]
    queue: Option<String>,

    /// Where to begin: +2h, -1d, tomorrow, "monday 08:00", "2027-01-09 18:00" or RFC 3339
    #[arg(long, value_name = "TIME", default_value = "now", allow_hyphen_values = true)]
    from: String,

    /// How much to show [default: 7d; with --node, all that is booked]
    #[arg(long = "for", value_name = "DURATION", value_parser = parse_length)]
    length: Option<Seconds>,

    /// In place of --for: where to end
    #[arg(long, value_name = "TIME", conflicts_with = "length")]
    until: Option<String>,
    /// Only what runs on this node, and what is booked there under `placement: Nodes`
    #[arg(long, value_name = "NAME", conflicts_with_all = ["queue", "namespace"])]
    node: Option<String>,

    /// The resource to draw [default: the pool's devices, or else its CPUs]
    #[arg(short, long, value_name = "NAME")]
    resource: Option<String>,

    /// Fail unless every namespace's bookings can be named
    #[arg(short = 'A', long, conflicts_with = "namespace")]
    all_namespaces: bool,

    /// A drawing, or its data
    #[arg(short, long, value_enum, default_value_t, value_name = "FORMAT")]
    output: Format,

    #[command(flatten)]
    zone: ZoneArgs,

    #[command(flatten)]
    calendar: CalendarArgs,
}

pub(crate) async fn run(mut args: Args) -> anyhow::Result<ExitCode> {
    let clock = args.zone.clock();
    let from = clock.parse(&args.from).with_context(|| format!("--from {:?}", args.from))?.0;
    if let Some(typed) = &args.until {
        let until = clock.parse(typed).with_context(|| format!("--until {typed:?}"))?.0;
        ensure!(
            (1..=limits::DURATION).contains(&(until - from)),
            "--until must be after --from, and within {} of it",
            format_duration(limits::DURATION)
        );
        args.length = Some(until - from);
    }
    let calendar = args.calendar.connect().await?;
    ensure!(
        calendar.all_namespaces || !(args.all_namespaces || args.node.is_some()),
        "you may not list Reservations in every namespace"
    );
    if let Some(node) = &args.node {
        return on_node(&args, &calendar, node, from, &clock).await;
    }
    let span = Span::new(from, from + args.length.unwrap_or(7 * DAY));
    let own_only = args.calendar.kube.namespace.is_some() || !calendar.all_namespaces;
    let mut listings = calendar.planner().reservation_summaries(span, None);
    listings.retain(|listing| !own_only || *listing.namespace == *calendar.namespace());

    let mut queues = calendar.planner().queue_summaries();
    if let Some(top) = &args.queue {
        calendar.offered(top)?;
        queues.retain(|queue| {
            let path = queue.status.path.as_deref().unwrap_or(&queue.name);
            path.split('/').any(|name| name == top)
        });
        listings.retain(|listing| queues.iter().any(|queue| *queue.name == listing.queue));
    }
    let parents = queues.iter().map(|queue| {
        let is_top = args.queue.as_deref() == Some(&*queue.name);
        (&*queue.name, if is_top { None } else { queue.parent.as_deref() })
    });
    let mut loads = Vec::new();
    for row in tree(&parents.collect()) {
        // One that is in no tree has no capacity to draw.
        if queues.iter().any(|it| *it.name == *row.name && it.status.path.is_some()) {
            let question = Query::Load {
                queue: row.name.into(),
                from: Some(Timestamp(span.start)),
                until: Some(Timestamp(span.end)),
            };
            loads.push((row.lead, calendar.ask::<QueueLoad>(question).await?));
        }
    }
    if let Some(resource) = &args.resource {
        let known = loads.iter().any(|(_, it)| it.resources.contains_key(resource));
        ensure!(known, "no queue has {resource:?}; `laycan queues` lists what they have");
    }

    let borrowed: BTreeMap<_, _> =
        queues.iter().map(|queue| (&*queue.name, &queue.status.borrowed)).collect();
    let data = json!({
        "from": Timestamp(span.start),
        "until": Timestamp(span.end),
        "queues": loads.iter().map(|(_, load)| load).collect::<Vec<_>>(),
        "borrowed": borrowed,
        "reservations": listings,
    });
    args.output.print(&data, || {
        let rows = rows(&loads, &listings, &borrowed, args.resource.as_deref());
        let mut text = draw(&rows, span, &clock) + &remarks(&listings, &clock);
        if own_only {
            let namespace = calendar.namespace();
            text += &format!("\nTotals count everyone; only namespace {namespace} is named.\n");
        }
        text
    })?;
    Ok(ExitCode::SUCCESS)
}

async fn on_node(
    args: &Args,
    calendar: &CalendarClient,
    node: &str,
    from: Time,
    clock: &WallClock,
) -> anyhow::Result<ExitCode> {
    let until = args.length.map(|length| from + length);
    let listings = (calendar.planner())
        .reservation_summaries(Span::new(from, until.unwrap_or(NEVER)), Some(node));
    if listings.is_empty() {
        // A mistyped name must not read as a node that is safe to drain.
        let nodes = Api::<Lenient<Node>>::all(calendar.client.clone());
        nodes.get(node).await.map_err(explain_api_error)?;
    }
    let waves = || listings.iter().flat_map(|listing| &listing.waves);
    let pods = running::pods_on(calendar.client.clone(), node).await?;
    let data = json!({"node": node, "reservations": listings, "pods": pods});
    let booked = || {
        let Some(end) = waves().map(|wave| wave.end).max() else {
            return format!(
                "No booking names node {}. Only pools with `placement: Nodes` name their nodes.\n",
                printable(node)
            );
        };
        let mut held = waves().flat_map(|wave| wave.amounts.keys());
        let device = held.find(|name| Unit::of(name) == Unit::Devices);
        let resource = (args.resource.as_deref()).or(device.map(|name| &**name)).unwrap_or("cpu");
        let span = Span::new(from, until.unwrap_or(end));
        printable(&format!("{resource} on node {node}"))
            + "\n"
            + &draw(&rows(&[], &listings, &BTreeMap::new(), Some(resource)), span, clock)
            + &remarks(&listings, clock)
            + &format!("\nThe last of these ends at {}.\n", clock.show(end))
    };
    args.output.print(&data, || booked() + &running::text(pods.as_deref()))?;
    Ok(ExitCode::SUCCESS)
}
