//! `laycan extend`: lengthen a booking, or say how far it could go.
//!
//! An edit that is refused would otherwise wait, and be granted when nobody expects it any more.
//! So it is taken back, on the condition that the refusal still stands.

use std::process::ExitCode;

use anyhow::{Context, ensure};
use kube::{
    Api, ResourceExt,
    api::{Patch, PatchParams},
};
use serde_json::json;

use crate::{
    api::{
        Lenient, Phase, Reservation, ReservationSpec,
        input::wall_clock::{WallClock, parse_length},
        workload_keys::WORKLOAD_LABEL,
    },
    cli::support::{
        calendar_args::CalendarArgs,
        output::{Format, Tone, eprint_line, exit_code},
        time::ZoneArgs,
        wait::{Answer, WaitArgs},
    },
    client::explain_api_error,
    engine::{Seconds, Span, format_duration},
    planner::{MaxExtension, Query, extended},
};

/// The operator's own writes to the status are what an edit may collide with.
const ATTEMPTS: usize = 8;

/// Lengthen a booking, and wait for the verdict
///
/// Its start stays where it is. Exits with 0 if it is extended. If not, it exits with 3, leaves
/// the booking as it was, and says how far it could go.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  laycan extend train 2h
  laycan extend train 1d --waitlist")]
pub(crate) struct Args {
    /// The Reservation
    name: String,

    /// How much longer, like 30m or 2h
    #[arg(value_name = "DURATION", value_parser = parse_length)]
    by: Seconds,

    /// On a no, keep asking: it is then extended if room comes free before it ends
    #[arg(long)]
    waitlist: bool,

    /// For people, or for programs
    #[arg(short, long, value_enum, default_value_t, value_name = "FORMAT")]
    output: Format,

    #[command(flatten)]
    wait: WaitArgs,

    #[command(flatten)]
    zone: ZoneArgs,

    #[command(flatten)]
    calendar: CalendarArgs,
}

pub(crate) async fn run(args: Args) -> anyhow::Result<ExitCode> {
    ensure!(
        !args.name.contains('/'),
        "name a Reservation, with no kind; to extend a workload, raise its annotation \
         laycan.dev/duration"
    );
    let (clock, client) = (args.zone.clock(), args.calendar.kube.client().await?);
    let namespace = client.default_namespace().to_owned();
    let answer = extend(&args, &Api::default_namespaced(client), &clock).await?;

    let mut slack = None;
    if !answer.granted {
        let question =
            Query::MaxExtension { namespace: namespace.clone(), name: args.name.clone() };
        let ask = async { args.calendar.connect().await?.ask::<MaxExtension>(question).await };
        match ask.await {
            Ok(found) => slack = Some(found),
            Err(cause) => {
                let cause = format!("{cause:#}").replace('\n', " ");
                eprint_line(&format!("cannot say how far it could go: {cause}"));
            }
        }
    }
    let outcome = json!({
        "extended": answer.granted,
        "reason": answer.reason,
        "message": answer.message,
        "end": answer.status.end,
        "shortfall": answer.status.shortfall,
        "slack": slack,
    });
    args.output.print(&outcome, || {
        let (name, by) = (&args.name, format_duration(args.by));
        if answer.granted {
            let word = Tone::Good.paint("Extended");
            return format!("{word}: {namespace}/{name}, by {by}\nIt is {}\n", answer.message);
        }
        let (word, reason) = (Tone::Bad.paint("Not extended"), &answer.reason);
        let mut text = format!("{word}: {namespace}/{name}\n{reason}: {}\n", answer.message);
        text.extend(slack.map(|slack| match slack.seconds {
            0 if slack.at_least => String::new(),
            0 => "It cannot run any longer.\n".into(),
            most => format!(
                "It could run until {}: laycan extend {name} {} -n {namespace}\n",
                clock.show(slack.end.0),
                format_duration(most)
            ),
        }));
        if args.waitlist {
            text += "The request stays, and is granted if room comes free.\n";
        }
        text
    })?;
    Ok(exit_code(answer.granted))
}

async fn extend(
    args: &Args,
    api: &Api<Lenient<Reservation>>,
    clock: &WallClock,
) -> anyhow::Result<Answer> {
    let name = &args.name;
    let mut original = ReservationSpec::default();
    let edited = edit(api, name, |found| {
        original = found.spec.clone();
        longer(found, args.by, clock).with_context(|| format!("cannot extend {name}"))
    });
    let edited = edited.await?;
    let decided = args.wait.decided(api, edited).await?;
    let mut answer = Answer::of(&decided, clock);
    if !answer.granted && !args.waitlist {
        let undone = edit(api, name, |found| {
            let untouched = found.metadata.generation == decided.metadata.generation;
            if untouched {
                answer = Answer::of(found, clock);
            }
            let stands = untouched && !answer.granted;
            Ok(if stands { &original } else { &found.spec }.clone())
        });
        (undone.await).context("it was refused, and the request could not be taken back")?;
    }
    Ok(answer)
}

fn longer(found: &Reservation, by: Seconds, clock: &WallClock) -> anyhow::Result<ReservationSpec> {
    // The workload's next edit would undo it.
    if found.labels().contains_key(WORKLOAD_LABEL)
        && let Some(owner) = found.owner_references().first()
    {
        anyhow::bail!(
            "it follows its workload; give that a longer duration in all, as with `kubectl annotate \
             --overwrite {}/{} laycan.dev/duration=13h`",
            owner.kind.to_lowercase(),
            owner.name
        );
    }
    let status = found.status.clone().unwrap_or_default();
    let phase = status.phase.context("it has not been decided yet")?;
    let booked = status.booking.zip(status.start.zip(status.end));
    let (booking, (start, end)) =
        booked.with_context(|| format!("it is {phase}, and holds no booking"))?;
    ensure!(phase != Phase::Completed, "it ended at {}; book another", clock.show(end.0));
    let span = Span::new(start.0, end.0);
    let extended = |by| extended(&booking.spec, span, by, clock.now);
    // A request that `--waitlist` left is replaced, but any other edit is someone's work.
    let timeless = |spec: &ReservationSpec| {
        let mut spec = spec.clone();
        (spec.requests.iter_mut()).for_each(|request| request.duration.clear());
        spec.deadline = None;
        spec
    };
    ensure!(
        *booking.spec == found.spec
            || extended(0).is_some_and(|same| timeless(&same) == timeless(&found.spec)),
        "an edit of it is waiting; undo that first"
    );
    extended(by).context("its duration cannot be read")
}

/// Sets the times and durations that `change` gives, provided that the object is still as it saw it.
async fn edit(
    api: &Api<Lenient<Reservation>>,
    name: &str,
    mut change: impl FnMut(&Reservation) -> anyhow::Result<ReservationSpec>,
) -> anyhow::Result<Reservation> {
    let params = PatchParams::apply("laycan-cli");
    for _ in 0..ATTEMPTS {
        let found = api.get(name).await.map_err(explain_api_error)?.into_result()?;
        let (old, new) = (json!(found), json!({"spec": change(&found)?}));
        let times = ["start", "earliestStart", "deadline", "timePreference"];
        let durations = (0..found.spec.requests.len()).map(|n| format!("requests/{n}/duration"));
        let steps = (times.map(String::from).into_iter().chain(durations)).filter_map(|field| {
            let path = format!("/spec/{field}");
            match new.pointer(&path) {
                value if value == old.pointer(&path) => None,
                Some(value) => Some(json!({"op": "add", "path": path, "value": value})),
                None => Some(json!({"op": "remove", "path": path})),
            }
        });
        let version = &found.metadata.resource_version;
        let guard = json!({"op": "replace", "path": "/metadata/resourceVersion", "value": version});
        let patch = Patch::<()>::Json(serde_json::from_value(steps.chain([guard]).collect())?);
        match api.patch(name, &params, &patch).await {
            Err(kube::Error::Api(status)) if status.code == 409 => {}
            outcome => return Ok(outcome.map_err(explain_api_error)?.into_result()?),
        }
    }
    anyhow::bail!("{name} keeps changing; try again")
}
