//! Everything that is booked, as timelines for each account and resource.

use std::collections::{BTreeMap, HashMap};

use super::{Allocation, Amount, Name, NodeLoads, QueuePath, Resources, Span, Time, Timeline};

/// Something that bookings are counted against.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Account {
    /// A queue, with everything below it.
    Queue(Name),
    /// One namespace's part of a queue that limits sharing.
    Tenant {
        queue: Name,
        namespace: Name,
    },
    Node(Name),
}

impl QueuePath {
    /// The accounts that a booking by `namespace` is charged to.
    pub fn accounts(&self, namespace: &Name) -> Vec<Account> {
        let queues = self.queues().map(|level| Account::Queue(level.name.clone()));
        let tenants = self.queues().filter(|level| level.sharing.is_some()).map(|level| {
            Account::Tenant { queue: level.name.clone(), namespace: namespace.clone() }
        });
        queues.chain(tenants).collect()
    }
}

/// What one account holds over time.
#[derive(Clone, Debug, Default)]
pub struct Load(Vec<(Name, Timeline)>);

impl Load {
    pub fn get(&self, resource: &str) -> Option<&Timeline> {
        self.0.iter().find(|(name, _)| **name == *resource).map(|(_, timeline)| timeline)
    }

    pub fn iter(&self) -> impl Iterator<Item = (&Name, &Timeline)> {
        self.0.iter().map(|(name, timeline)| (name, timeline))
    }

    pub fn at(&self, time: Time) -> Resources {
        let amount = |line: &Timeline| Amount::try_from(line.at(time)).unwrap_or(Amount::MAX);
        self.iter().map(|(name, timeline)| (name.clone(), amount(timeline))).collect()
    }

    pub fn add(&mut self, resource: &Name, span: Span, amount: i128) {
        let index =
            self.0.binary_search_by(|(name, _)| name.cmp(resource)).unwrap_or_else(|index| {
                self.0.insert(index, (resource.clone(), Timeline::default()));
                index
            });
        self.0[index].1.add(span, amount);
        if self.0[index].1.is_empty() {
            self.0.remove(index);
        }
    }
}

/// Some allocations, and where they are charged besides the nodes that they name.
#[derive(Clone, Copy, Debug, Default)]
pub struct Charge<'a> {
    pub accounts: &'a [Account],
    pub allocations: &'a [Allocation],
}

impl Charge<'_> {
    fn post(self, mut entry: impl FnMut(&Account, &Name, Span, i128)) {
        for allocation in self.allocations {
            for (resource, amount) in allocation.amounts() {
                self.accounts
                    .iter()
                    .for_each(|account| entry(account, resource, allocation.span, amount));
            }
            for (node, pods) in &allocation.nodes {
                let account = Account::Node(node.clone());
                for (resource, amount) in allocation.amounts_on_node(*pods) {
                    entry(&account, resource, allocation.span, amount);
                }
            }
        }
    }
}

/// Where one claim differs from another.
#[derive(Clone, Debug, Default)]
pub struct ChargeDelta(Vec<(Account, Name, Span, i128)>);

impl ChargeDelta {
    pub fn between(old: Charge<'_>, new: Charge<'_>) -> Self {
        let mut stretches = Vec::new();
        // The usual case, which has nothing to cancel out.
        if old.allocations.is_empty() {
            new.post(|account, resource, span, amount| {
                stretches.push((account.clone(), resource.clone(), span, amount))
            });
            return Self(stretches);
        }
        let mut deltas = BTreeMap::<(Account, Name), BTreeMap<Time, i128>>::new();
        for (claim, sign) in [(old, -1), (new, 1)] {
            claim.post(|account, resource, span, amount| {
                let line = deltas.entry((account.clone(), resource.clone())).or_default();
                *line.entry(span.start).or_default() += sign * amount;
                *line.entry(span.end).or_default() -= sign * amount;
            });
        }
        for ((account, resource), line) in deltas {
            let (mut since, mut level) = (0, 0);
            for (time, delta) in line.into_iter().filter(|(_, delta)| *delta != 0) {
                if level != 0 {
                    stretches.push((
                        account.clone(),
                        resource.clone(),
                        Span::new(since, time),
                        level,
                    ));
                }
                (since, level) = (time, level + delta);
            }
        }
        Self(stretches)
    }

    /// When the new claim holds more of something, from the first such second to the last.
    pub fn taken(&self) -> Option<Span> {
        self.0.iter().filter(|part| part.3 > 0).map(|part| part.2).reduce(Span::hull)
    }

    /// When it holds less.
    pub fn freed(&self) -> Option<Span> {
        self.0.iter().filter(|part| part.3 < 0).map(|part| part.2).reduce(Span::hull)
    }
}

#[derive(Clone, Debug, Default)]
pub struct Ledger {
    /// Of queues and tenants.
    loads: HashMap<Account, Load>,
    pub nodes: NodeLoads,
}

impl Ledger {
    /// Of a queue or a tenant.
    pub fn load(&self, account: &Account) -> &Load {
        static NOTHING: Load = Load(Vec::new());
        self.loads.get(account).unwrap_or(&NOTHING)
    }

    pub fn timeline(&self, account: &Account, resource: &str) -> Option<&Timeline> {
        match account {
            Account::Node(node) => self.nodes.timeline(node, resource),
            _ => self.load(account).get(resource),
        }
    }

    pub fn charge(&mut self, claim: Charge<'_>) {
        claim.post(|account, resource, span, amount| self.add(account, resource, span, amount));
    }

    pub fn release(&mut self, claim: Charge<'_>) {
        claim.post(|account, resource, span, amount| self.add(account, resource, span, -amount));
    }

    /// Charges only what a change takes. With the old claim still charged, the ledger then holds
    /// the larger of the two at every instant, which is safe whichever ends up stored.
    pub fn charge_growth(&mut self, change: &ChargeDelta) {
        self.apply(change, |amount| amount.max(0));
    }

    /// Undoes [`Ledger::charge_growth`]: the old claim stays.
    pub fn release_growth(&mut self, change: &ChargeDelta) {
        self.apply(change, |amount| -amount.max(0));
    }

    /// Completes [`Ledger::charge_growth`]: the new claim stays.
    pub fn release_shrinkage(&mut self, change: &ChargeDelta) {
        self.apply(change, |amount| amount.min(0));
    }

    fn apply(&mut self, change: &ChargeDelta, part: impl Fn(i128) -> i128) {
        for (account, resource, span, amount) in &change.0 {
            self.add(account, resource, *span, part(*amount));
        }
    }

    fn add(&mut self, account: &Account, resource: &Name, span: Span, amount: i128) {
        if amount == 0 {
            return;
        }
        if let Account::Node(node) = account {
            return self.nodes.add(node, resource, span, amount);
        }
        let load = self.loads.entry(account.clone()).or_default();
        load.add(resource, span, amount);
        if load.0.is_empty() {
            self.loads.remove(account);
        }
    }

    /// Every level in it, for comparing two ledgers.
    #[cfg(test)]
    pub(crate) fn contents(&self) -> BTreeMap<(Account, Name), Vec<(Time, i128)>> {
        let lines = self.loads.iter().flat_map(|(account, load)| {
            load.iter()
                .map(|(name, line)| ((account.clone(), name.clone()), line.steps(super::ALWAYS)))
        });
        let on_nodes = self.nodes.timelines().map(|(node, name, line)| {
            ((Account::Node(node.clone()), name.clone()), line.steps(super::ALWAYS))
        });
        lines.chain(on_nodes).collect()
    }
}
