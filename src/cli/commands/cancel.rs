//! `laycan cancel`: give up a Reservation, or one occurrence of a series.

use std::process::ExitCode;

use anyhow::Context;
use serde_json::json;

use crate::{
    api::Timestamp,
    cli::support::{
        connect::KubeArgs,
        output::{Format, Tone},
        time::ZoneArgs,
        wait::WaitArgs,
    },
    client::bookings::{Editor, cancel, skip},
};

/// Delete a Reservation, or skip one occurrence of a series
#[derive(clap::Args)]
#[command(after_help = "Examples:
  laycan cancel train
  laycan cancel nightly --on 2027-01-09
  laycan cancel hourly --on 'tomorrow 14:00'")]
pub(crate) struct Args {
    /// The Reservation
    name: String,
    /// Skip only the occurrence of this day or, with a time of day, the one that is scheduled then
    #[arg(long, value_name = "DATE")]
    on: Option<String>,
    /// For people, or for programs
    #[arg(short, long, value_enum, default_value_t, value_name = "FORMAT")]
    output: Format,
    #[command(flatten)]
    wait: WaitArgs,
    #[command(flatten)]
    zone: ZoneArgs,
    #[command(flatten)]
    kube: KubeArgs,
}

pub(crate) async fn run(args: Args) -> anyhow::Result<ExitCode> {
    let (clock, name) = (args.zone.clock(), &args.name);
    let when = args
        .on
        .as_ref()
        .map(|typed| clock.parse_span(typed).with_context(|| format!("--on {typed:?}")));
    let (when, client) = (when.transpose()?, args.kube.client().await?);
    let namespace = client.default_namespace();
    let editor = Editor::new(client.clone(), namespace, args.wait.timeout())?;
    let skipped = match when {
        Some(when) => Some(skip(&editor, name, when, &clock).await?),
        None => cancel(&editor, name).await.map(|()| None)?,
    };
    let outcome = json!({"deleted": skipped.is_none(), "skipped": skipped.map(Timestamp)});
    args.output.print(&outcome, || match skipped {
        Some(tick) => {
            format!("{}: {namespace}/{name} on {}\n", Tone::Good.paint("Skipped"), clock.show(tick))
        }
        None => format!("{}: {namespace}/{name}\n", Tone::Good.paint("Cancelled")),
    })?;
    Ok(ExitCode::SUCCESS)
}
