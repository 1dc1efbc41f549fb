//! What the pods that are on nodes hold, by whom it is charged to.

use std::collections::HashMap;

use super::{
    context::Context,
    snapshot::{Pod, RootSnapshot, Termination},
};
use crate::{
    engine::Name,
    model::accounting::{Consumer, Rate, Rates, path_name},
};

pub(super) fn rates(cx: Context<'_>) -> Rates {
    let root = cx.root;
    let mut sums = HashMap::new();
    for (index, pod) in root.pods.iter_enumerated().filter(|(_, pod)| pod.is_bound()) {
        // With its node lost it may never finish terminating.
        if pod.off_pool && pod.termination == Termination::Stuck {
            continue;
        }
        let key = (pod.queue, pod.deleted_queue.as_ref(), &pod.info.id.namespace, user(root, pod));
        let [whole, borrowed] =
            sums.entry(key).or_insert_with(|| [root.resources.zero(), root.resources.zero()]);
        *whole += &pod.cost;
        *borrowed += cx.unbooked_cost(index, root.now);
    }
    let rates = sums.into_iter().map(|((queue, deleted, namespace, user), [whole, borrowed])| {
        let path = root.queues[queue].path.iter().rev().map(|queue| root.queues[*queue].name);
        let consumer = Consumer {
            namespace: namespace.clone(),
            path: path_name(path.chain(deleted)),
            user: user.cloned().unwrap_or_default(),
        };
        let used = root.resources.resources(&(&whole - &borrowed));
        (consumer, Rate { used, borrowed: root.resources.resources(&borrowed) })
    });
    rates.collect()
}

/// Whoever booked the Reservation that the pod names.
fn user<'a>(root: &RootSnapshot<'a>, pod: &Pod<'_>) -> Option<&'a Name> {
    let user = match pod.booking() {
        Some(booking) => &root.bookings[booking].info.user,
        None => {
            let booking = root.calendar.distant.get(pod.reservation?)?;
            (booking.namespace == pod.info.id.namespace).then_some(&booking.user)?
        }
    };
    (!user.is_empty()).then_some(user)
}
