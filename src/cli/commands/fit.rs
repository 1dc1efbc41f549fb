//! `laycan fit`: when a request could start.

use std::process::ExitCode;

use crate::{
    api::input::{simple_request, wall_clock::WallClock},
    cli::support::{
        calendar_args::CalendarArgs,
        output::{Format, Tone, exit_code, table},
        request_args::RequestArgs,
        time::ZoneArgs,
    },
    planner::{Fit, Query},
};

/// Say when a request could start, and book nothing
///
/// Exits with 0 if `laycan book` would be told yes, and with 3 if not.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  laycan fit -q research --gpus 16 --for 12h
  laycan fit -q research --gpus 64 --cpu 512 --for 2d --after 'friday 18:00' --by 'monday 08:00'")]
pub(crate) struct Args {
    /// For people, or for programs
    #[arg(short, long, value_enum, default_value_t, value_name = "FORMAT")]
    output: Format,

    #[command(flatten)]
    zone: ZoneArgs,

    #[command(flatten)]
    request: RequestArgs,

    #[command(flatten)]
    calendar: CalendarArgs,
}

pub(crate) async fn run(args: Args) -> anyhow::Result<ExitCode> {
    let clock = args.zone.clock();
    args.request.check(&clock)?;
    let calendar = args.calendar.connect().await?;
    let queue = args.request.queue(&calendar.client).await?;
    let offered = calendar.offered(&queue)?;
    let spec = args.request.spec(queue, &offered, &clock)?;
    let subject = format!("{} in queue {}", simple_request::describe(&spec), spec.queue_name);
    // Requests that the operator has yet to decide are ahead of this one.
    calendar.planner().run_to_completion(clock.now, |_| {});
    let question = Query::Fit { namespace: calendar.namespace().into(), spec: spec.into() };
    let fit: Fit = calendar.ask(question).await?;
    args.output.print(&fit, || report(&fit, &subject, &args.request, &clock))?;
    Ok(exit_code(fit.fits))
}

fn report(fit: &Fit, subject: &str, request: &RequestArgs, clock: &WallClock) -> String {
    let mut text = match fit.reason.as_deref().zip(fit.message.as_deref()) {
        None => format!("{}: {}\n", Tone::Good.paint("Fits"), clock.localize_times(subject)),
        Some((reason, message)) => format!(
            "{}: {}\n{}\n{}",
            Tone::Bad.paint("Does not fit"),
            clock.localize_times(subject),
            clock.localize_times(&format!("{reason}: {message}")),
            (request.advice(reason)).map_or(String::new(), |advice| format!("{advice}\n")),
        ),
    };
    if !fit.openings.is_empty() {
        let rows = fit.openings.iter().map(|opening| {
            [
                clock.show(opening.start.0),
                clock.show(opening.end.0),
                (opening.free_until).map_or("the horizon".into(), |time| clock.show(time.0)),
            ]
        });
        text += &format!("\n{}", table(["START", "END", "FREE UNTIL"], rows));
    }
    text
}
