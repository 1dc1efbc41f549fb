//! Lengthening a booking.
//!
//! An edit that is refused would otherwise wait, and be granted when nobody expects it any more.
//! So it is taken back, on the condition that the refusal still stands.

use anyhow::{Context, bail, ensure};

use super::{
    editor::{Editor, IfRefused},
    target::workload_of,
};
use crate::{
    api::{Phase, Reservation, ReservationSpec, input::wall_clock::WallClock},
    client::wait::Answer,
    engine::{Seconds, Span, Time},
    planner::extended,
};

#[derive(Clone, Copy)]
pub(crate) enum Extension {
    By(Seconds),
    Until(Time),
}

pub(crate) async fn extend(
    editor: &Editor,
    name: &str,
    extension: Extension,
    if_refused: IfRefused,
    clock: &WallClock,
) -> anyhow::Result<Answer> {
    let mut original = ReservationSpec::default();
    let edited = editor.edit(name, |found| {
        original = found.spec.clone();
        longer(found, extension, clock).with_context(|| format!("cannot extend {name}"))
    });
    let edited = edited.await?;
    let decided = editor.decided(edited).await?;
    let mut answer = Answer::of(&decided, clock);
    if answer.granted
        && decided.spec.recurrence.is_some()
        && answer.status.phase == Some(Phase::Active)
    {
        answer.message += ". The occurrence under way keeps its end; the later ones are longer";
    }
    if !answer.granted && if_refused == IfRefused::Withdraw {
        let undone = editor.edit(name, |found| {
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

fn longer(
    found: &Reservation,
    extension: Extension,
    clock: &WallClock,
) -> anyhow::Result<ReservationSpec> {
    if let Some(workload) = workload_of(found) {
        bail!(
            "it follows its workload; give that a longer duration in all, as with `kubectl annotate \
             --overwrite {workload} laycan.dev/duration=13h`"
        );
    }
    let status = found.status.clone().unwrap_or_default();
    let phase = status.phase.context("it has not been decided yet")?;
    let booked = status.booking.zip(status.start.zip(status.end));
    let (booking, (start, end)) =
        booked.with_context(|| format!("it is {phase}, and holds no booking"))?;
    ensure!(phase != Phase::Completed, "it ended at {}; book another", clock.show(end.0));
    let span = Span::new(start.0, end.0);
    let by = match extension {
        Extension::By(by) => by,
        Extension::Until(time) => time - span.end,
    };
    ensure!(
        booking.spec.recurrence.is_none() || matches!(extension, Extension::By(_)),
        "a series has no one end; give a duration"
    );
    ensure!(by > 0, "it is booked until {} already", clock.show(span.end));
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
