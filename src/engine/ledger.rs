//! Everything that is booked, as timelines for each account and resource.

use std::collections::{BTreeMap, HashMap};

use super::{Account, Allocation, Amount, Name, NodeLoads, Resources, Span, Time, Timeline};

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
    /// Calls `entry` with each account, resource, span and amount that is charged.
    fn for_each_entry(self, mut entry: impl FnMut(&Account, &Name, Span, i128)) {
        for allocation in self.allocations {
            for (resource, amount) in allocation.amounts() {
                for account in self.accounts {
                    entry(account, resource, allocation.span, amount);
                }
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

/// What `waves` take from their nodes, and from no queue.
pub const fn on_nodes(waves: &[Allocation]) -> Charge<'_> {
    Charge { accounts: &[], allocations: waves }
}

/// Where one charge differs from another.
#[derive(Clone, Debug, Default)]
pub struct ChargeDelta(Vec<Difference>);

#[derive(Clone, Debug)]
struct Difference {
    account: Account,
    resource: Name,
    span: Span,
    /// Negative where the new charge is the smaller.
    amount: i128,
}

impl ChargeDelta {
    pub fn between(old: Charge<'_>, new: Charge<'_>) -> Self {
        let mut differences = Vec::new();
        // The usual case, which has nothing to cancel out.
        if old.allocations.is_empty() {
            new.for_each_entry(|account, resource, span, amount| {
                differences.push(Difference {
                    account: account.clone(),
                    resource: resource.clone(),
                    span,
                    amount,
                });
            });
            return Self(differences);
        }
        let mut deltas = BTreeMap::<(Account, Name), BTreeMap<Time, i128>>::new();
        for (charge, sign) in [(old, -1), (new, 1)] {
            charge.for_each_entry(|account, resource, span, amount| {
                let line = deltas.entry((account.clone(), resource.clone())).or_default();
                *line.entry(span.start).or_default() += sign * amount;
                *line.entry(span.end).or_default() -= sign * amount;
            });
        }
        for ((account, resource), line) in deltas {
            let (mut since, mut level) = (0, 0);
            for (time, delta) in line.into_iter().filter(|(_, delta)| *delta != 0) {
                if level != 0 {
                    differences.push(Difference {
                        account: account.clone(),
                        resource: resource.clone(),
                        span: Span::new(since, time),
                        amount: level,
                    });
                }
                (since, level) = (time, level + delta);
            }
        }
        Self(differences)
    }

    /// When the new charge holds more of something, from the first such second to the last.
    pub fn taken(&self) -> Option<Span> {
        self.0.iter().filter(|part| part.amount > 0).map(|part| part.span).reduce(Span::hull)
    }

    /// When the new charge holds less of something, from the first such second to the last.
    pub fn freed(&self) -> Option<Span> {
        self.0.iter().filter(|part| part.amount < 0).map(|part| part.span).reduce(Span::hull)
    }
}

#[derive(Clone, Debug, Default)]
pub struct Ledger {
    /// What each queue and tenant holds.
    loads: HashMap<Account, Load>,
    pub nodes: NodeLoads,
}

impl Ledger {
    /// What a queue or a tenant holds. For a node, see [`Ledger::timeline`].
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

    /// Each resource of which `account` holds any.
    pub fn timelines(&self, account: &Account) -> Vec<(&Name, &Timeline)> {
        match account {
            Account::Node(node) => self.nodes.timelines_of(node).collect(),
            _ => self.load(account).iter().collect(),
        }
    }

    pub fn charge(&mut self, charge: Charge<'_>) {
        charge.for_each_entry(|account, resource, span, amount| {
            self.add(account, resource, span, amount)
        });
    }

    pub fn release(&mut self, charge: Charge<'_>) {
        charge.for_each_entry(|account, resource, span, amount| {
            self.add(account, resource, span, -amount)
        });
    }

    /// Charges only what `delta` adds. With the old charge still charged, the ledger then holds
    /// the larger of the two at every instant, which is safe whichever ends up stored.
    pub fn charge_growth(&mut self, delta: &ChargeDelta) {
        self.apply(delta, |amount| amount.max(0));
    }

    /// Undoes [`Ledger::charge_growth`]: the old charge stays.
    pub fn release_growth(&mut self, delta: &ChargeDelta) {
        self.apply(delta, |amount| -amount.max(0));
    }

    /// Completes [`Ledger::charge_growth`]: the new charge stays.
    pub fn release_shrinkage(&mut self, delta: &ChargeDelta) {
        self.apply(delta, |amount| amount.min(0));
    }

    fn apply(&mut self, delta: &ChargeDelta, part: impl Fn(i128) -> i128) {
        for Difference { account, resource, span, amount } in &delta.0 {
            self.add(account, resource, *span, part(*amount));
        }
    }

    fn add(&mut self, account: &Account, resource: &Name, span: Span, amount: i128) {
        if amount == 0 {
            return;
        }
        if let Account::Node(node) = account {
            self.nodes.add(node, resource, span, amount);
            return;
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
