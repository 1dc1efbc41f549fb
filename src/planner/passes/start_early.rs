//! Starting a booking before its time, once the work queue has found that its turn has come.

use super::draft::{Amendment, Draft};
use crate::planner::{
    context::Context,
    early_start::{EarlyStart, try_now},
    state::ReservationState,
};

pub fn start_early(cx: &mut Context<'_>, reservation: &ReservationState, draft: Draft) -> Draft {
    if draft.unamended_booking().is_none() {
        return draft;
    }
    match try_now(cx, reservation) {
        EarlyStart::Now(moved) => draft.amended(moved, Amendment::StartedEarly),
        EarlyStart::NotBefore(_) => draft,
    }
}
