//! `laycan list`: the Reservations of a namespace.

mod ics;

use std::process::ExitCode;

use kube::Api;
use serde_json::json;

use crate::{
    api::{Phase, Timestamp, input::wall_clock::WallClock},
    cli::support::{
        connect::{KubeArgs, warn_unreadable},
        output::{self, Format},
        summary::{current_waves, most_held, quantities, state},
        time::ZoneArgs,
    },
    client::list_reservations,
    planner::ReservationSummary,
};

/// List the bookings that run or are to come, and the requests that wait
#[derive(clap::Args)]
#[command(after_help = "Examples:
  laycan list
  laycan list -A -q research
  laycan list -o ics > bookings.ics")]
pub(crate) struct Args {
    /// Only those in this queue, or booked below it
    #[arg(short, long, value_name = "NAME")]
    queue: Option<String>,
    /// Also those that are over
    #[arg(long)]
    all: bool,
    /// Of every namespace
    #[arg(short = 'A', long, conflicts_with = "namespace")]
    all_namespaces: bool,
    /// A table, its data, or a file for a calendar program
    #[arg(short, long, value_enum, default_value_t, value_name = "FORMAT")]
    output: Output,
    #[command(flatten)]
    zone: ZoneArgs,
    #[command(flatten)]
    kube: KubeArgs,
}

#[derive(clap::ValueEnum, Clone, Copy, Default)]
enum Output {
    #[default]
    Table,
    Json,
    Yaml,
    Ics,
}

pub(crate) async fn run(args: Args) -> anyhow::Result<ExitCode> {
    let (clock, client) = (args.zone.clock(), args.kube.client().await?);
    let api = if args.all_namespaces { Api::all(client) } else { Api::default_namespaced(client) };
    let mut listings = list_reservations(api, clock.now, warn_unreadable).await?;
    listings.retain(|it| args.all || !it.phase.is_some_and(Phase::is_finished));
    if let Some(queue) = &args.queue {
        listings.retain(|it| it.queue == *queue || it.queues.iter().any(|name| **name == **queue));
    }
    let format = match args.output {
        Output::Table => Format::Table,
        Output::Json => Format::Json,
        Output::Yaml => Format::Yaml,
        Output::Ics => {
            output::print(&ics::calendar(&listings))?;
            return Ok(ExitCode::SUCCESS);
        }
    };
    format.print(&json!({"reservations": listings}), || {
        table(&listings, args.all_namespaces, &clock)
    })?;
    Ok(ExitCode::SUCCESS)
}

fn table(listings: &[ReservationSummary], with_namespace: bool, clock: &WallClock) -> String {
    if listings.is_empty() {
        return "Nothing is booked or waiting.\n".into();
    }
    let show = |time: Option<Timestamp>| time.map(|it| clock.show(it.0)).unwrap_or_default();
    let rows = listings.iter().map(|it| {
        let size = match current_waves(it, clock.now) {
            [] => it.summary.to_string(),
            waves => most_held(waves),
        };
        let cells = [
            it.namespace.to_string(),
            it.name.to_string(),
            it.queue.clone(),
            state(it),
            size,
            quantities(&it.used),
            show(it.start),
            show(it.end),
        ];
        cells
            .map(|cell| if cell.is_empty() { "-".into() } else { cell })
            .into_iter()
            .skip((!with_namespace).into())
    });
    let header = ["NAMESPACE", "NAME", "QUEUE", "STATE", "SIZE", "USES", "START", "END"];
    output::table(header.into_iter().skip((!with_namespace).into()), rows)
}
