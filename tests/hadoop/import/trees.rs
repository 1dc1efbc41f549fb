//! Seeded trees of queues, with every kind of capacity and maximum on each label.

use fastrand::Rng;

use super::scheduler::{LABELS, NODE};

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Unset,
    Percent,
    Weight,
    Absolute,
    /// Another for each sibling, or each resource. Legacy mode has none.
    Mixed,
}

/// How a queue's capacity on one label is written, and about what part of a node it is.
#[derive(Clone, Copy)]
struct Share(Kind, f64);

struct Tree {
    rng: Rng,
    is_legacy: bool,
    legacy_kind: Kind,
    /// Sites leave GPUs out of their brackets. Cores stand in for them.
    instead_of_cores: Option<&'static str>,
    paths: Vec<String>,
    lines: Vec<String>,
}

/// As `KEY=VALUE` lines. Even seeds are in legacy mode.
pub fn settings(seed: u64) -> String {
    let is_legacy = seed.is_multiple_of(2);
    let lines = vec![format!("legacy-queue-mode.enabled={is_legacy}")];
    let instead_of_cores = match seed % 8 {
        0 => Some(""),
        2 => Some(",vcores=0"),
        _ => None,
    };
    let (rng, legacy_kind) = (Rng::with_seed(seed), Kind::Percent);
    let paths = vec!["root".into()];
    let mut tree = Tree { rng, is_legacy, legacy_kind, instead_of_cores, paths, lines };
    for label in LABELS {
        if !label.is_empty() && tree.rng.u8(..4) > 0 {
            tree.set("root", label, "capacity", "100");
        }
        if tree.rng.u8(..12) == 0 {
            let most = tree.absolute(0.9);
            let maximum = tree.pick(&["0", "50", &most]);
            tree.set("root", label, "maximum-capacity", maximum);
        }
    }
    let whole = tree.pick(&[1.0, 0.9]);
    tree.children("root", [Some(Share(Kind::Percent, whole)); 3]);
    tree.limit_applications();
    if !counts_cores(seed) {
        let calculator = "org.apache.hadoop.yarn.util.resource.DefaultResourceCalculator";
        tree.lines.push(format!("resource-calculator={calculator}"));
    }
    tree.lines.join("\n")
}

/// If not, the tree has YARN's default calculator, which counts only memory.
pub const fn counts_cores(seed: u64) -> bool {
    !seed.is_multiple_of(5)
}

impl Tree {
    fn absolute(&self, part: f64) -> String {
        let [memory, cores] = NODE.map(|amount| (amount as f64 * part) as i64);
        match self.instead_of_cores {
            Some(text) => format!("[memory={memory}{text}]"),
            None => format!("[memory={memory},vcores={cores}]"),
        }
    }

    fn pick<T: Copy>(&mut self, options: &[T]) -> T {
        options[self.rng.usize(..options.len())]
    }

    fn set(&mut self, path: &str, label: &str, key: &str, value: &str) {
        let infix = if label.is_empty() {
            String::new()
        } else {
            format!("accessible-node-labels.{label}.")
        };
        self.lines.push(format!("{path}.{infix}{key}={value}"));
    }

    /// `shares` are the parent's, on the labels that it may use.
    fn children(&mut self, parent: &str, shares: [Option<Share>; 3]) {
        let names = &["a", "b", "c"][..self.rng.usize(1..=3)];
        self.set(parent, "", "queues", &names.join(","));
        let paths: Vec<_> = names.iter().map(|name| format!("{parent}.{name}")).collect();
        self.paths.extend(paths.iter().cloned());
        let mut own: Vec<_> = paths.iter().map(|path| self.labels(path, shares)).collect();
        for (index, label) in LABELS.into_iter().enumerate() {
            let Some(Share(above, whole)) = shares[index] else { continue };
            let kind = self.kind(parent, label, above);
            let members: Vec<_> = (0..paths.len()).filter(|it| own[*it][index].is_some()).collect();
            let mut left = 100;
            for (place, &member) in members.iter().enumerate() {
                let is_last = place + 1 == members.len();
                let percent = if is_last { left } else { self.pick(&[0, 10, 25, 40]) };
                left -= percent;
                self.capacity(&paths[member], label, kind, percent, whole);
                self.maximum(&paths[member], label, kind, percent, whole);
                own[member][index] = Some(Share(kind, whole * f64::from(percent) / 100.0));
            }
        }
        for (path, shares) in paths.iter().zip(own) {
            if path.matches('.').count() < 3 && self.rng.u8(..3) == 0 {
                self.children(path, shares);
            }
        }
    }

    /// For the whole scheduler, and for single queues.
    fn limit_applications(&mut self) {
        let limits = [
            ("maximum-applications", "10000"),
            ("global-queue-max-application", "1000"),
            ("max-parallel-apps", "5"),
            ("user.max-parallel-apps", "5"),
            ("user.ada.max-parallel-apps", "5"),
            ("user-limit-factor", "2"),
            ("user-limit-factor", "-1"),
            ("minimum-user-limit-percent", "50"),
        ];
        let prefixes = self.paths.iter().map(|path| format!("{path}.")).chain([String::new()]);
        for prefix in prefixes {
            for (key, some) in limits {
                match self.rng.u8(..32) {
                    // The ResourceManager is asked as ada, and cannot speak for other users.
                    0 if !key.contains("ada") => self.lines.push(format!("{prefix}{key}=0")),
                    1..=4 => self.lines.push(format!("{prefix}{key}={some}")),
                    _ => {}
                }
            }
        }
    }

    fn labels(&mut self, path: &str, [none, gpu, ssd]: [Option<Share>; 3]) -> [Option<Share>; 3] {
        let (value, shares) = match self.rng.u8(..8) {
            0 => (" ", [none, None, None]),
            1 if gpu.is_some() => ("gpu", [none, gpu, None]),
            2 if gpu.and(ssd).is_some() => (self.pick(&["*", "gpu,ssd"]), [none, gpu, ssd]),
            _ => return [none, gpu, ssd],
        };
        self.set(path, "", "accessible-node-labels", value);
        shares
    }

    /// Legacy mode wants absolute amounts all the way down or not at all, and one kind among siblings.
    fn kind(&mut self, parent: &str, label: &str, above: Kind) -> Kind {
        let may_be_unset = !label.is_empty() || !self.is_legacy && self.rng.u8(..8) == 0;
        if may_be_unset && (self.rng.u8(..5) == 0 || above == Kind::Unset && self.rng.u8(..4) > 0) {
            return Kind::Unset;
        }
        if !self.is_legacy {
            return self.pick(&[Kind::Percent, Kind::Weight, Kind::Absolute, Kind::Mixed]);
        }
        if parent == "root" && label.is_empty() {
            let kind = self.pick(&[Kind::Percent, Kind::Percent, Kind::Weight, Kind::Absolute]);
            self.legacy_kind = kind;
        }
        self.legacy_kind
    }

    fn capacity(&mut self, path: &str, label: &str, kind: Kind, percent: u8, whole: f64) {
        let part = whole * f64::from(percent) / 100.0;
        let value = match kind {
            Kind::Unset => return,
            _ if percent == 0 && !label.is_empty() && self.rng.bool() => return,
            Kind::Percent => percent.to_string(),
            Kind::Weight => format!("{percent}w"),
            Kind::Absolute => self.absolute(part),
            Kind::Mixed if self.rng.u8(..8) == 0 => format!("[vcores={percent}%]"),
            Kind::Mixed if self.rng.bool() => format!("[memory={percent}%,vcores={percent}w]"),
            Kind::Mixed => {
                let kind = self.pick(&[Kind::Percent, Kind::Weight, Kind::Absolute]);
                return self.capacity(path, label, kind, percent, whole);
            }
        };
        self.set(path, label, "capacity", &value);
    }

    fn maximum(&mut self, path: &str, label: &str, kind: Kind, percent: u8, whole: f64) {
        // YARN refuses an absolute maximum that is below its minimum, or above its parent's.
        let least = if kind == Kind::Absolute && self.is_legacy { percent } else { percent / 2 };
        let most = self.pick(&[percent.max(50), percent.max(80), percent, least]);
        let is_absolute = (kind == Kind::Absolute) != (self.rng.u8(..8) == 0);
        let value = match self.rng.u8(..24) {
            0 => "0".into(),
            1 => self.pick(&["-1", "100"]).into(),
            8 if !self.is_legacy => self.pick(&["[memory=90%]", "[vcores=90%]"]).into(),
            2..=7 if is_absolute => self.absolute(whole * f64::from(most) / 100.0),
            2..=7 => most.to_string(),
            _ => return,
        };
        self.set(path, label, "maximum-capacity", &value);
    }
}
