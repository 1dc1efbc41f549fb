//! `laycan describe`: where a Reservation stands, and what to do next.

mod advice;
mod pods;

use std::process::ExitCode;

use anyhow::Context;
use kube::Api;
use serde_json::json;

use crate::{
    api::{Phase, Timestamp, input::wall_clock::WallClock},
    cli::support::{
        connect::{KubeArgs, warn_unreadable},
        output::{Format, printable},
        summary::{amounts, current_waves, occurrences, quantities, state},
        time::ZoneArgs,
    },
    client::list_reservations,
    engine::{MINUTE, format_duration},
    planner::{ReservationSummary, Wave},
};

/// Of waves, of their nodes and of pods.
const MOST_LISTED: usize = 16;

/// Say when a booking starts, where, what uses it, what is in its way, and what would help
#[derive(clap::Args)]
#[command(after_help = "Examples:
  laycan describe train
  laycan describe job/evaluate")]
pub(crate) struct Args {
    /// The Reservation, or KIND/NAME of a workload that books itself
    name: String,
    /// For people, or for programs
    #[arg(short, long, value_enum, default_value_t, value_name = "FORMAT")]
    output: Format,
    #[command(flatten)]
    zone: ZoneArgs,
    #[command(flatten)]
    kube: KubeArgs,
}

pub(crate) async fn run(args: Args) -> anyhow::Result<ExitCode> {
    let (clock, client) = (args.zone.clock(), args.kube.client().await?);
    let listings =
        list_reservations(Api::default_namespaced(client.clone()), clock.now, warn_unreadable)
            .await?;
    let is_of_workload = |it: &&ReservationSummary| {
        it.workload.as_ref().is_some_and(|of| {
            args.name.eq_ignore_ascii_case(&format!("{}/{}", of.kind, of.name))
                || args.name == of.name
        })
    };
    let named = listings.iter().find(|it| *it.name == *args.name);
    let listing = named.or_else(|| listings.iter().rfind(is_of_workload)).with_context(|| {
        format!(
            "namespace {} has no Reservation {:?}; `laycan list --all` shows them",
            client.default_namespace(),
            args.name
        )
    })?;
    let pods = pods::pods_of(client, &listing.name).await?;
    let next = advice::next_steps(listing, pods.as_deref());
    let data = json!({"reservation": listing, "pods": pods, "next": next});
    args.output.print(&data, || {
        let mut facts = facts(listing, &clock);
        facts.push(("Pods", pods::lines(pods.as_deref(), MOST_LISTED)));
        facts.push(("In its way", obstacles(listing, &clock)));
        facts.push((
            "Next",
            next.iter()
                .flat_map(|step| [format!("{}:", step.purpose), format!("  {}", step.command)])
                .collect(),
        ));
        let lines = facts.iter().flat_map(|(term, lines)| {
            lines.iter().enumerate().map(move |(index, line)| {
                format!("{:12}{}\n", if index == 0 { term } else { "" }, printable(line))
            })
        });
        format!("{}/{}: {}\n\n", listing.namespace, listing.name, state(listing))
            + &lines.collect::<String>()
    })?;
    Ok(ExitCode::SUCCESS)
}

fn facts(it: &ReservationSummary, clock: &WallClock) -> Vec<(&'static str, Vec<String>)> {
    let one = |text: String| Vec::from_iter(Some(text).filter(|text| !text.is_empty()));
    let time = |time: Option<Timestamp>| Vec::from_iter(time.map(|time| from_now(time, clock)));
    let has_begun = matches!(it.phase, Some(Phase::Active | Phase::Completed));
    let later =
        occurrences(it).filter(|(span, _)| it.end.is_some_and(|end| span.start >= end.0)).count();
    vec![
        ("Queue", one(it.queue.clone())),
        ("For", it.workload.iter().map(|of| format!("{} {}", of.kind, of.name)).collect()),
        ("Booked by", one(it.booked_by.to_string())),
        ("Wants", one(it.summary.to_string())),
        (if has_begun { "Started" } else { "Starts" }, time(it.start)),
        ("Promised", time(it.promised_start.filter(|promised| Some(*promised) != it.start))),
        (if it.phase == Some(Phase::Completed) { "Ended" } else { "Ends" }, time(it.end)),
        ("Would fit", time(it.earliest_fit)),
        ("Holds", holds(current_waves(it, clock.now), clock)),
        (
            "Then",
            Vec::from_iter((later > 0).then(|| format!("{later} more occurrences are booked"))),
        ),
        ("Uses", one(quantities(&it.used))),
        ("Lends", one(quantities(&it.lent))),
    ]
}

fn from_now(Timestamp(time): Timestamp, clock: &WallClock) -> String {
    match (time - clock.now) / MINUTE * MINUTE {
        0 => clock.show(time),
        ahead @ 1.. => format!("{}, in {}", clock.show(time), format_duration(ahead)),
        ago => format!("{}, {} ago", clock.show(time), format_duration(-ago)),
    }
}

fn holds(waves: &[Wave], clock: &WallClock) -> Vec<String> {
    let mut lines = Vec::new();
    for wave in waves.iter().take(MOST_LISTED) {
        let pods = if wave.pods == 1 { "1 pod".into() } else { format!("{} pods", wave.pods) };
        lines.push(format!("{}: {pods}, {} in all", wave.request, amounts(&wave.amounts)));
        if waves.len() > 1 {
            lines.push(format!("  from {} to {}", clock.show(wave.start), clock.show(wave.end)));
        }
        let nodes: Vec<_> = wave.nodes.keys().take(MOST_LISTED).map(|node| &**node).collect();
        let more = Some(wave.nodes.len() - nodes.len())
            .filter(|more| *more > 0)
            .map(|more| format!(" and {more} more"));
        if !nodes.is_empty() {
            lines.push(format!("  on {}{}", nodes.join(", "), more.unwrap_or_default()));
        }
    }
    lines.extend(
        (waves.len() > MOST_LISTED)
            .then(|| format!("and {} more waves", waves.len() - MOST_LISTED)),
    );
    lines
}

fn obstacles(it: &ReservationSummary, clock: &WallClock) -> Vec<String> {
    let refusal = (!it.ready && it.phase.is_some()).then(|| it.message.to_string());
    let risk = it
        .risk_reason
        .as_ref()
        .zip(it.risk.as_ref())
        .map(|(reason, message)| format!("{reason}: {message}"));
    let idle =
        it.release_at.map(|time| format!("it is idle, and ends at {time} unless a pod uses it"));
    [refusal, risk, idle].into_iter().flatten().map(|line| clock.localize_times(&line)).collect()
}
