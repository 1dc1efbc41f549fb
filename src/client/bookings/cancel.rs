//! Giving up a Reservation, or one occurrence of a series.

use anyhow::{Context, bail, ensure};

use super::{editor::Editor, target::workload_of};
use crate::{
    api::{
        ParsedReservation, Phase, Reservation, ReservationSpec, Timestamp,
        input::wall_clock::WallClock,
    },
    client::{ATTEMPTS, wait::Answer},
    engine::{Span, Time},
};

/// Deletes it.
pub(crate) async fn cancel(editor: &Editor, name: &str) -> anyhow::Result<()> {
    for _ in 0..ATTEMPTS {
        let found = editor.get(name).await?;
        if let Some(workload) = workload_of(&found) {
            bail!(
                "{name} would be booked again for its workload; delete that: kubectl delete {workload}"
            );
        }
        if editor.delete(&found).await? {
            return Ok(());
        }
    }
    bail!("{name} keeps changing; try again")
}

/// Leaves out the one occurrence whose tick is in `when`, and gives that tick.
pub(crate) async fn skip(
    editor: &Editor,
    name: &str,
    when: Span,
    clock: &WallClock,
) -> anyhow::Result<Time> {
    let mut skipped = when.start;
    let edited = editor.edit(name, |found| {
        let (spec, tick) = without_occurrence(found, when, clock)
            .with_context(|| format!("cannot skip an occurrence of {name}"))?;
        skipped = tick;
        Ok(spec)
    });
    let answer = Answer::of(&editor.decided(edited.await?).await?, clock);
    let is_still_booked = answer.status.booking.as_ref().is_some_and(|booking| {
        booking.spec.recurrence.as_ref().is_some_and(|it| !it.except.contains(&Timestamp(skipped)))
    });
    ensure!(
        !is_still_booked,
        "it is skipped only once an earlier edit of {name} is booked: {}: {}",
        answer.reason,
        answer.message
    );
    Ok(skipped)
}

fn without_occurrence(
    found: &Reservation,
    when: Span,
    clock: &WallClock,
) -> anyhow::Result<(ReservationSpec, Time)> {
    let booked = found.status.as_ref().and_then(|status| status.booking.as_ref());
    let parsed = ParsedReservation::parse(&found.spec.as_read(booked))?;
    let series = parsed.recurrence().context("it is not a series")?;
    let mut ticks = series.since(when.start).map(|occurrence| occurrence.tick);
    let tick = ticks.next().context("it has none then or later")?;
    ensure!(when.contains(tick), "it has none then; the next is on {}", clock.show(tick));
    ensure!(
        !ticks.next().is_some_and(|next| when.contains(next)),
        "it has several on that day; give the time too"
    );

    let (period, status) =
        (series.period_containing(tick), found.status.clone().unwrap_or_default());
    let is_current = status.start.is_some_and(|start| period.contains(start.0));
    ensure!(!is_current || status.phase != Some(Phase::Active), "it has begun; release it");
    ensure!(is_current || tick > clock.now, "it is over");

    let mut spec = found.spec.clone();
    if let Some(recurrence) = &mut spec.recurrence {
        // The list is limited, and those that are over no longer count.
        let present = series.period_containing(clock.now);
        recurrence.except.retain(|time| time.0 >= present.start);
        recurrence.except.push(Timestamp(tick));
    }
    Ok((spec, tick))
}
