//! Naming a node for every pod.
//!
//! Each node has its own timelines. Identical pods over one span are packed exactly: a node holds as
//! many as its scarcest resource allows, whatever the others do. They go to the nodes with the
//! fewest such slots first, so that whole nodes stay free for large pods. Pods of different shapes
//! are packed largest first, which is a heuristic.

use std::{
    cmp::Reverse,
    collections::BTreeMap,
    sync::{Arc, LazyLock},
};

use super::{
    Account, Allocation, Amount, Claim, Ledger, Load, NEVER, Name, Resources, Seconds, Span, Time,
    Unit,
};

/// The resource that every pod takes one of.
pub(super) static POD_SLOTS: LazyLock<Name> = LazyLock::new(|| "pods".into());
/// How many obstacles on one node are looked past when asking when it has room.
const LOOKAHEAD: usize = 4;

pub type Labels = BTreeMap<String, String>;
/// How many pods on each node, by name.
pub type Seats = Vec<(Name, u32)>;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Node {
    pub name: Name,
    pub room: Resources,
    pub labels: Arc<Labels>,
}

impl Node {
    pub fn account(&self) -> Account {
        Account::Node(self.name.clone())
    }

    /// A node that states no number of pods has no limit on them.
    fn capacity(&self, resource: &Name) -> i128 {
        let stated = self.room.iter().find(|(name, _)| *name == resource);
        let otherwise = if *resource == *POD_SLOTS { Amount::MAX } else { 0 };
        stated.map_or(otherwise, |(_, amount)| amount).into()
    }

    /// Whether `load` outgrows it at some time within `span`.
    pub fn is_overbooked(&self, load: &Load, span: Span) -> bool {
        load.iter()
            .any(|(resource, line)| line.first_above(span, self.capacity(resource)).is_some())
    }

    /// How many more pods with these needs it holds throughout `span`.
    pub fn slots(&self, load: &Load, needs: &Needs, span: Span) -> u32 {
        let mut slots = u32::MAX;
        for (resource, each) in &needs.0 {
            let free =
                self.capacity(resource) - load.get(resource).map_or(0, |line| line.peak(span));
            if free < *each {
                return 0;
            }
            // Dividing 128-bit numbers is slow, and these fit in 64.
            slots = slots.min(u32::try_from(free as u64 / *each as u64).unwrap_or(u32::MAX));
        }
        slots
    }

    /// No later than the first start at which it holds `pods` for the length of `span`.
    fn opening(&self, load: &Load, needs: &Needs, pods: u32, mut span: Span) -> Time {
        for _ in 0..LOOKAHEAD {
            let clears = needs.0.iter().find_map(|(resource, each)| {
                let (line, limit) =
                    (load.get(resource)?, self.capacity(resource) - each * i128::from(pods));
                let blocked = line.last_above(span, limit)?;
                Some(line.first_at_most(Span::since(blocked), limit).unwrap_or(NEVER))
            });
            match clears {
                Some(time) if time < NEVER => span = span.shifted(time - span.start),
                Some(_) => return NEVER,
                None => break,
            }
        }
        span.start
    }
}

/// What one pod takes from a node, devices first: they most often rule a node out.
pub struct Needs(Vec<(Name, i128)>);

impl Needs {
    pub fn of(pod: &Resources) -> Self {
        let asked = pod.iter().filter(|(_, each)| *each > 0);
        let mut needs: Vec<_> =
            asked.map(|(name, each)| (name.clone(), i128::from(each))).collect();
        needs.sort_by_key(|(name, _)| Unit::of(name) != Unit::Devices);
        needs.push((POD_SLOTS.clone(), 1));
        Self(needs)
    }

    /// The resource that best says how large the pod is.
    pub fn leading(&self) -> (Name, i128) {
        self.0.first().cloned().unwrap_or_else(|| (POD_SLOTS.clone(), 1))
    }
}

/// The nodes of a pool, as one Reservation may use them.
#[derive(Clone, Debug, Default)]
pub struct Floor {
    /// By name.
    pub nodes: Arc<[Node]>,
    /// The labels that the nodes of each request must have.
    pub selectors: BTreeMap<Name, Labels>,
}

impl Floor {
    pub fn node(&self, name: &str) -> Option<&Node> {
        self.nodes.get(self.nodes.binary_search_by(|node| (*node.name).cmp(name)).ok()?)
    }

    pub fn admits(&self, request: &Name, node: &Node) -> bool {
        let mut wanted = self.selectors.get(request).into_iter().flatten();
        wanted.all(|(key, value)| node.labels.get(key) == Some(value))
    }

    pub fn eligible<'a>(&'a self, request: &'a Name) -> impl Iterator<Item = &'a Node> {
        let is_choosy = self.selectors.contains_key(request);
        self.nodes.iter().filter(move |node| !is_choosy || self.admits(request, node))
    }

    /// Names nodes for every pod of `waves`, beside `ledger`, which is left as it was. A wave keeps
    /// the seats that it comes with; the rest go where `liked` says, if there is room. Fails
    /// with a wave that found too few.
    pub fn seat(
        &self,
        ledger: &mut Ledger,
        mut waves: Vec<Allocation>,
        liked: &BTreeMap<Name, Seats>,
        steps: &mut u64,
    ) -> Result<Vec<Allocation>, Allocation> {
        let size = |wave: &Allocation| {
            let (resource, each) = Needs::of(&wave.pod).leading();
            (
                !wave.nodes.is_empty(),
                self.selectors.contains_key(&wave.request),
                Unit::of(&resource) == Unit::Devices,
                each,
            )
        };
        waves.sort_by_cached_key(|wave| Reverse(size(wave)));
        let mut stuck = None;
        // Whichever finds no room goes first in the next round.
        for _ in 0..waves.len() {
            let mut seated = Vec::<Allocation>::new();
            let failure = waves.iter().position(|wave| {
                ledger
                    .charge(on_nodes(seated.last().map(std::slice::from_ref).unwrap_or_default()));
                let liked = liked.get(&wave.request).map(Vec::as_slice).unwrap_or_default();
                seated.push(self.seat_one(ledger, wave, liked, steps));
                seated.last().is_some_and(|wave| !wave.is_seated())
            });
            ledger.release(on_nodes(&seated[..seated.len().saturating_sub(1)]));
            let Some(index) = failure else {
                return Ok(seated);
            };
            stuck = seated.pop();
            if index == 0 {
                break;
            }
            waves[..=index].rotate_right(1);
        }
        stuck.map_or(Ok(waves), Err)
    }

    /// `wave`, with as many of its pods seated as can be.
    pub fn seat_one(
        &self,
        ledger: &Ledger,
        wave: &Allocation,
        liked: &[(Name, u32)],
        steps: &mut u64,
    ) -> Allocation {
        let needs = Needs::of(&wave.pod);
        let slots = |node: &Node| node.slots(ledger.load(&node.account()), &needs, wave.span);
        let (mut seats, mut left) = (BTreeMap::<Name, u32>::new(), wave.count);
        for (index, (name, pods)) in wave.nodes.iter().chain(liked).enumerate() {
            let Some(node) = self.node(name).filter(|node| self.admits(&wave.request, node)) else {
                continue;
            };
            let (wanted, had) = (left.min(*pods), seats.get(name).copied().unwrap_or(0));
            let granted = wanted.min(slots(node) - had);
            *seats.entry(name.clone()).or_default() += granted;
            left -= granted;
            // Pods that are running cannot be moved, so no other node will do.
            if index < wave.nodes.len() && granted < wanted {
                return wave.seated(seats);
            }
        }

        let (mut candidates, mut tightest) = (Vec::new(), 0);
        for node in self.eligible(&wave.request) {
            // No node is a tighter fit than one with a single slot.
            if tightest >= left {
                break;
            }
            *steps += 1;
            let free = slots(node) - seats.get(&node.name).copied().unwrap_or(0);
            tightest += u32::from(free == 1);
            candidates.extend((free > 0).then_some((free, &node.name)));
        }
        candidates.sort_by_key(|(free, _)| *free);
        for (free, name) in candidates {
            if left == 0 {
                break;
            }
            *seats.entry(name.clone()).or_default() += free.min(left);
            left -= free.min(left);
        }
        wave.seated(seats)
    }

    /// How far `waves`, which cannot all be seated, must at least be delayed.
    pub(super) fn delay(&self, ledger: &Ledger, waves: &[Allocation], steps: &mut u64) -> Seconds {
        let (mut each_alone, mut any_gain) = (0, NEVER);
        for wave in waves {
            let needs = Needs::of(&wave.pod);
            let (mut seats, mut openings) = (0_u64, Vec::new());
            for node in self.eligible(&wave.request) {
                *steps += 2;
                let load = ledger.load(&node.account());
                let (slots, most) = (
                    node.slots(load, &needs, wave.span),
                    node.slots(&Load::default(), &needs, wave.span),
                );
                seats += u64::from(slots);
                if slots < most {
                    openings.push((
                        node.opening(load, &needs, slots + 1, wave.span) - wave.span.start,
                        most - slots,
                    ));
                }
            }
            openings.sort_unstable();
            any_gain = any_gain.min(openings.first().map_or(NEVER, |(delay, _)| *delay));
            if seats < u64::from(wave.count) {
                // Even if each node emptied entirely as soon as it had one slot more.
                let enough = openings.iter().find(|(_, gain)| {
                    seats += u64::from(*gain);
                    seats >= u64::from(wave.count)
                });
                each_alone = each_alone.max(enough.map_or(NEVER, |(delay, _)| *delay));
            }
        }
        if each_alone > 0 { each_alone } else { any_gain.max(1) }
    }
}

/// What `waves` take from their nodes, and from no queue.
pub const fn on_nodes(waves: &[Allocation]) -> Claim<'_> {
    Claim { accounts: &[], allocations: waves }
}

impl Allocation {
    /// How many of its pods have a node.
    pub fn seats(&self) -> u32 {
        self.nodes.iter().fold(0, |sum, (_, pods)| sum.saturating_add(*pods))
    }

    pub fn is_seated(&self) -> bool {
        self.seats() >= self.count
    }

    #[must_use]
    pub fn seated(&self, seats: impl IntoIterator<Item = (Name, u32)>) -> Self {
        let mut nodes = BTreeMap::<Name, u32>::new();
        for (node, pods) in seats.into_iter().filter(|(_, pods)| *pods > 0) {
            let sum = nodes.entry(node).or_default();
            *sum = sum.saturating_add(pods);
        }
        Self { nodes: nodes.into_iter().collect(), ..self.clone() }
    }

    /// The amount of each resource that it holds on a node with `pods` of its pods.
    pub fn amounts_on_node(&self, pods: u32) -> impl Iterator<Item = (&Name, i128)> {
        let held = self.pod.iter().filter(|(_, each)| *each > 0).chain([(&*POD_SLOTS, 1)]);
        held.map(move |(resource, each)| (resource, i128::from(each) * i128::from(pods)))
    }
}

#[cfg(test)]
mod tests;
