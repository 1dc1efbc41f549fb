//! The applications that bookings link to, for whoever looks them up.

use crate::{
    api::{ApplicationRef, ApplicationStatus, Phase},
    engine::{Name, Time},
    model::Uid,
    planner::store::Reservations,
};

/// A booking, and the application that uses it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ApplicationLink {
    pub uid: Uid,
    pub namespace: Name,
    pub created: Time,
    pub application: ApplicationRef,
    /// As stored.
    pub status: Option<ApplicationStatus>,
    /// Of a series, the current or next occurrence.
    pub occurrence_start: Option<Time>,
}

/// Of the bookings that are not over.
pub fn links(reservations: &Reservations) -> Vec<ApplicationLink> {
    let live = reservations
        .with_application()
        .filter(|reservation| reservation.status.phase != Some(Phase::Completed));
    let links = live.filter_map(|reservation| {
        let booking = reservation.booking()?;
        let occurrence_start = booking.series.as_ref().and(reservation.status.start);
        Some(ApplicationLink {
            application: *booking.spec.application.clone()?,
            uid: reservation.id.uid.clone(),
            namespace: reservation.id.namespace.clone(),
            created: reservation.id.created.as_second(),
            status: reservation.status.application.as_deref().cloned(),
            occurrence_start: occurrence_start.map(|start| start.0),
        })
    });
    links.collect()
}
