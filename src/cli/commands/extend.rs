//! `laycan extend`: lengthen a booking, or say how far it could go.

use std::process::ExitCode;

use anyhow::{Context, ensure};
use serde_json::json;

use crate::{
    api::input::wall_clock::parse_length,
    cli::support::{
        calendar_args::CalendarArgs,
        output::{Format, Tone, eprint_line, exit_code},
        time::ZoneArgs,
        wait::WaitArgs,
    },
    client::bookings::{Editor, Extension, IfRefused, extend},
    engine::{Seconds, format_duration},
    planner::{MaxExtension, Query},
};

/// Lengthen a booking, and wait for the answer
///
/// Its start stays where it is. Exits with 0 if it is extended. If not, it exits with 3, leaves
/// the booking as it was, and says how far it could go.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  laycan extend train 2h
  laycan extend train --until 'friday 18:00'
  laycan extend train 1d --waitlist")]
pub(crate) struct Args {
    /// The Reservation
    name: String,

    /// How much longer, like 30m or 2h
    #[arg(value_name = "DURATION", value_parser = parse_length, required_unless_present = "until")]
    by: Option<Seconds>,
    /// In place of a duration: the new end
    #[arg(long, value_name = "TIME", conflicts_with = "by")]
    until: Option<String>,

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
    let extension = match &args.until {
        Some(typed) => {
            Extension::Until(clock.parse(typed).with_context(|| format!("--until {typed:?}"))?.0)
        }
        None => Extension::By(args.by.unwrap_or_default()),
    };
    let if_refused = if args.waitlist { IfRefused::Wait } else { IfRefused::Withdraw };
    let editor = Editor::new(client, &namespace, args.wait.timeout())?;
    let answer = extend(&editor, &args.name, extension, if_refused, &clock).await?;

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
        let (name, by) = (
            &args.name,
            args.by.map(|by| format!(", by {}", format_duration(by))).unwrap_or_default(),
        );
        if answer.granted {
            let word = Tone::Good.paint("Extended");
            return format!("{word}: {namespace}/{name}{by}\nIt is {}\n", answer.message);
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
