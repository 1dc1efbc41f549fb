//! What has changed. Whoever makes a change reports it as one of these, and `workqueue::triggers`
//! alone decides what work follows from it.

use std::collections::BTreeMap;

use super::{cluster::TreeDiff, state::ChargedBooking};
use crate::{
    engine::{Name, NodeName, QueueName, Span},
    model::{Uid, Usage},
};

pub enum Change {
    /// Something that reconciling this Reservation reads.
    Reservation(Uid),
    ReservationDeleted(Uid),
    /// A list has ended, so the deleted no longer count beside those that took their place.
    ReservationsListed,
    /// The last pod that was released against this Reservation has gone.
    PodsGone(Uid),
    /// How much of this booking its pods use.
    ReservationUsage(Uid),
    /// What pods take from this node beyond what is booked there.
    UnbookedUse(NodeName),
    /// This booking holds more during the span, or holds it elsewhere.
    Taken(ChargedBooking, Span),
    /// What was taken for this booking during the span is now stored.
    Stored(ChargedBooking, Span),
    /// What this booking held during the span is free.
    Freed(ChargedBooking, Span),
    /// This booking has left some nodes during the span. The room is meant for the request that it
    /// moved for, so those that wait are not judged again at once.
    Moved(ChargedBooking, Span),
    /// A booking under this root is not the one that was last checked for a shortage.
    BookingReplaced(QueueName),
    /// A status under this root has been stored.
    StatusStored(QueueName),
    /// Which roots admit nothing, because of a booking whose room cannot be read.
    UnknownRoom,
    /// This Queue's stored status, or what its pods use.
    QueueFigures(QueueName),
    QueueWriteRefused(QueueName),
    Tree(TreeDiff),
    NamespaceLabels(Name),
    /// The dispatcher has reported for the first time in this term, so stored usage may be wrong.
    FirstUsage,
}

/// What differs between two reports of the dispatcher.
pub fn usage_changes(old: Option<&Usage>, new: &Usage) -> Vec<Change> {
    let mut changes = Vec::from_iter(old.is_none().then_some(Change::FirstUsage));
    let nothing = Usage::default();
    let old = old.unwrap_or(&nothing);
    changes.extend(differing(&old.queues, &new.queues).map(Change::QueueFigures));
    changes.extend(differing(&old.reservations, &new.reservations).map(Change::ReservationUsage));
    changes.extend(differing(&old.borrowed, &new.borrowed).map(Change::QueueFigures));
    changes.extend(differing(&old.lent, &new.lent).map(Change::ReservationUsage));
    changes.extend(differing(&old.risks, &new.risks).map(Change::Reservation));
    changes.extend(differing(&old.idle, &new.idle).map(Change::Reservation));
    changes.extend(differing(&old.pods, &new.pods).map(Change::Reservation));
    let grown = new.unbooked.iter().filter(|(node, uses)| old.unbooked.get(*node) != Some(uses));
    changes.extend(grown.map(|(node, _)| Change::UnbookedUse(node.clone())));
    changes.extend(old.with_pods.difference(&new.with_pods).cloned().map(Change::PodsGone));
    changes
}

fn differing<'a, K: Clone + Ord, V: PartialEq>(
    old: &'a BTreeMap<K, V>,
    new: &'a BTreeMap<K, V>,
) -> impl Iterator<Item = K> {
    old.keys().chain(new.keys()).filter(|key| old.get(key) != new.get(key)).cloned()
}
