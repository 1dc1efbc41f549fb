//! `laycan submit`: label and create a workload, and wait for its promised start.

mod flags;
mod manifest;

use std::{path::PathBuf, process::ExitCode, sync::Arc};

use anyhow::{Context, ensure};
use flags::BookingFlags;
use kube::{Api, ResourceExt, core::DynamicObject};

use crate::{
    api::{Lenient, Timestamp, input::wall_clock::WallClock},
    cli::support::{
        connect::{KubeArgs, warn_unreadable},
        kinds::KindsArgs,
        output::{self, Format, Tone, exit_code},
        time::ZoneArgs,
        wait::WaitArgs,
    },
    client::{default_queue, explain_api_error, post_params},
    workload::{BOOK_LABEL, Kind, Problem, Workload},
};

/// Create a Job or another workload that books itself, and print its promised start
///
/// Exits with 0 if it is booked, and with 3 if not. One that is not booked stays, suspended.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  laycan submit job.yaml -q research --for 12h
  laycan submit sweep.yaml -q research --for 2h --by 'monday 08:00' --restartable
  laycan submit job.yaml -q research --for 12h --dry-run > booked-job.yaml")]
pub(crate) struct Args {
    /// A YAML or JSON file with one workload, or - for standard input
    file: PathBuf,

    /// Print the workload, and create nothing
    #[arg(long)]
    dry_run: bool,

    /// A sentence, or the workload
    #[arg(short, long, value_enum, default_value_t, value_name = "FORMAT")]
    output: Format,

    #[command(flatten)]
    wait: WaitArgs,

    #[command(flatten)]
    zone: ZoneArgs,

    #[command(flatten)]
    kinds: KindsArgs,

    #[command(flatten)]
    booking: BookingFlags,

    #[command(flatten)]
    kube: KubeArgs,
}

enum Verdict {
    Promised(Timestamp),
    Refused(Problem),
}

pub(crate) async fn run(args: Args) -> anyhow::Result<ExitCode> {
    let (kind, mut object) = manifest::read(&args.file, &args.kinds.load()?)?;
    args.booking.apply(&mut object, &args.zone.clock())?;
    let in_file = object.namespace().filter(|name| !name.is_empty());
    if let Some((in_file, flag)) = in_file.as_ref().zip(args.kube.namespace.as_ref()) {
        ensure!(in_file == flag, "metadata.namespace is {in_file:?}, but -n says {flag:?}");
    }
    object.metadata.namespace = in_file.or_else(|| args.kube.namespace.clone());
    if !object.labels().contains_key(BOOK_LABEL) {
        let queue = queue_of_namespace(&args.kube, object.namespace())
            .await
            .context("name a queue with -q")?;
        object.labels_mut().insert(BOOK_LABEL.into(), queue);
    }
    manifest::check(&kind, &object)?;
    if args.dry_run {
        args.output.print_manifest(&object)?;
        return Ok(ExitCode::SUCCESS);
    }

    let client = args.kube.client().await?;
    let namespace = object.namespace().unwrap_or_else(|| client.default_namespace().into());
    let api = Api::namespaced_with(client, &namespace, &kind.api_resource());
    let created = api.create(&post_params(), &Lenient::Readable(object)).await;
    let created = created.map_err(|error| match error {
        kube::Error::Api(status) if status.code == 404 && status.details.is_none() => {
            anyhow::anyhow!("this cluster does not serve {} {}", kind.api_version, kind.kind)
        }
        other => explain_api_error(other),
    });
    let created = created?.into_result()?;
    let target = format!("{} {} -n {namespace}", kind.kind.to_lowercase(), created.name_any());
    let decided = |found| Ok(verdict(&kind, &found).map(|verdict| (found, verdict)));
    let see = format!("kubectl describe {target}");
    let (decided, verdict) = args.wait.timeout().poll(&api, &created, &see, decided).await?;
    let subject = format!("{} {namespace}/{}", kind.kind, decided.name_any());
    args.output.print(&decided, || text(&verdict, &subject, &target, &args.zone.clock()))?;
    Ok(exit_code(matches!(verdict, Verdict::Promised(_))))
}

async fn queue_of_namespace(kube: &KubeArgs, namespace: Option<String>) -> anyhow::Result<String> {
    let mut config = kube.config().await?;
    config.default_namespace = namespace.unwrap_or(config.default_namespace);
    default_queue(&config.try_into()?, warn_unreadable).await
}

fn verdict(kind: &Arc<Kind>, object: &DynamicObject) -> Option<Verdict> {
    let Workload { record, promised_start, .. } = Workload::read(kind, object);
    promised_start.map(Verdict::Promised).or_else(|| record?.problem.map(Verdict::Refused))
}

/// `target` names the workload to kubectl.
fn text(verdict: &Verdict, subject: &str, target: &str, clock: &WallClock) -> String {
    match verdict {
        Verdict::Promised(Timestamp(start)) if *start <= clock.now => {
            format!("{}: {subject} starts now\n", Tone::Good.paint("Promised"))
        }
        Verdict::Promised(Timestamp(start)) => {
            let start = clock.show(*start);
            format!("{}: {subject} starts by {start}\n", Tone::Good.paint("Promised"))
        }
        Verdict::Refused(Problem { reason, message, .. }) => format!(
            "{}: {subject}\n{}: {}\nIt stays suspended. To withdraw it: kubectl delete {target}\n",
            Tone::Bad.paint("Not booked"),
            output::printable(reason),
            clock.localize_times(message),
        ),
    }
}
