//! What keeps a new borrower waiting although there may be room. One that runs is never stopped for it.

use crate::dispatch::{
    amounts::Amounts, gate_reason::GateReason, ids::QueueIx, snapshot::RootSnapshot,
};

pub(super) fn check_new_loan(
    root: &RootSnapshot<'_>,
    queue: QueueIx,
    cost: &Amounts,
) -> Result<(), GateReason> {
    for queue in root.queues[queue].path.iter().map(|queue| root.queues[*queue].name) {
        let Some(spent) = root.calendar.spent_budgets.get(queue) else { continue };
        let mut asked = root.resources.iter().filter(|(resource, _)| cost[*resource] > 0);
        if let Some((_, resource)) = asked.find(|(_, name)| spent.resources.contains(name)) {
            return Err(GateReason::OverBudget {
                queue: queue.clone(),
                resource: resource.clone(),
                renews: spent.renews,
            });
        }
    }
    if root.spec.is_offering_room {
        return Err(GateReason::AwaitingPlanner);
    }
    Ok(())
}
