//! `laycan release`: end a booking that is under way.

use std::process::ExitCode;

use crate::{
    api::Phase,
    cli::support::{
        connect::KubeArgs,
        output::{Format, Tone},
        time::ZoneArgs,
        wait::WaitArgs,
    },
    client::bookings::{Editor, release},
};

/// End a running booking now, and keep its record
///
/// A series loses only the occurrence under way. Pods that still run become borrowers, or are
/// stopped if it was booked with --stop-at-end.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  laycan release train")]
pub(crate) struct Args {
    /// The Reservation
    name: String,
    /// A sentence, or the Reservation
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
    let client = args.kube.client().await?;
    let namespace = client.default_namespace();
    let editor = Editor::new(client.clone(), namespace, args.wait.timeout())?;
    let released = release(&editor, &args.name).await?;
    args.output.print(&released, || {
        let status = released.status.as_ref().filter(|it| it.phase == Some(Phase::Admitted));
        let next = status.and_then(|status| status.start).map(|start| {
            format!("Its next occurrence starts {}\n", args.zone.clock().show(start.0))
        });
        format!(
            "{}: {namespace}/{}\n{}",
            Tone::Good.paint("Released"),
            args.name,
            next.unwrap_or_default()
        )
    })?;
    Ok(ExitCode::SUCCESS)
}
