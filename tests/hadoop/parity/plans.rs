//! One plan twice: in laycan's engine, and in Hadoop 3.4.1's classes by way of `Oracle.java`.

use std::{
    collections::BTreeMap,
    io::{BufRead, BufReader, Lines, Write},
    path::{Path, PathBuf},
    process::{Child, ChildStdout, Command, Stdio},
    sync::Arc,
    time::Duration,
};

use laycan::engine::{
    Account, Allocation, Arrangement, CapacitySpec, Charge, Demand, Ledger, Name, PodSet,
    Preference, QueueInput, QueuePath, QueueTree, Resources, Search, Span, Window,
};
use tempfile::TempDir;

const MIB: i64 = 1 << 20;

pub fn resources(mebibytes: i64, cores: i64) -> Resources {
    Resources::from_iter([("memory", mebibytes * MIB), ("cpu", cores * 1000)])
}

fn words(pod: &Resources, count: u32) -> String {
    let all = pod.times(count).unwrap();
    format!("{} {}", all.get("memory") / MIB, all.get("cpu") / 1000)
}

/// One pod for exactly `span`.
pub fn fixed(pod: Resources, span: Span) -> (Demand, Window) {
    let pod_set =
        PodSet { name: "only".into(), pod, gang_size: 1, gangs: 1, duration: span.length() };
    let demand = Demand {
        pod_sets: vec![pod_set],
        arrangement: Arrangement::Together,
        preference: Preference::Earliest,
    };
    (demand, Window::pinned(span.start, span.end))
}

pub struct Laycan {
    ledger: Ledger,
    path: Arc<QueuePath>,
    namespace: Name,
    accounts: Vec<Account>,
}

impl Laycan {
    pub fn new(mebibytes: i64, cores: i64) -> Self {
        let capacity = format!("[memory={mebibytes},vcores={cores}]");
        let shares =
            CapacitySpec { capacity: capacity.parse().unwrap(), ..CapacitySpec::default() };
        let root = QueueInput { shares: Some(&shares), ..QueueInput::default() };
        let tree = QueueTree::build(&BTreeMap::from([("plan".into(), root)]));
        let (path, namespace) = (tree.path("plan").unwrap().clone(), "user".into());
        Self { ledger: Ledger::default(), accounts: path.accounts(&namespace), path, namespace }
    }

    /// Books nothing.
    pub fn place(&mut self, demand: &Demand, window: Window) -> Option<Vec<Allocation>> {
        let mut search = Search::new(&mut self.ledger, &self.path, &self.namespace, 0);
        search.place(demand, window).ok()?;
        Some(search.finish())
    }

    pub fn charge(&mut self, allocations: &[Allocation]) {
        self.ledger.charge(Charge { accounts: &self.accounts, allocations, is_series: false });
    }

    pub fn release(&mut self, allocations: &[Allocation]) {
        self.ledger.release(Charge { accounts: &self.accounts, allocations, is_series: false });
    }
}

pub struct Answer {
    /// What Hadoop booked, or why it did not.
    pub booked: Result<Vec<Allocation>, String>,
    /// Inside Hadoop's classes, so without the pipe and the parsing.
    pub took: Duration,
}

pub struct Hadoop {
    jvm: Child,
    answers: Lines<BufReader<ChildStdout>>,
    _classes: TempDir,
}

impl Hadoop {
    /// Unlike the daemons of the other tests, this JVM keeps its optimising compiler.
    pub fn start() -> Self {
        let fetched = std::env::var_os("LAYCAN_HADOOP").map(PathBuf::from);
        let fetched = fetched.expect("set LAYCAN_HADOOP=$(hack/hadoop.sh 3.4.1)");
        let jars = std::fs::read_to_string(fetched.join("3.4.1.jars")).unwrap();
        let classes = TempDir::new().unwrap();
        let classpath = format!("{}:{}", classes.path().display(), jars.trim());
        let compiled = Command::new(fetched.join("tools/bin/javac"))
            .args(["-proc:none", "-Werror", "-Xlint:all,-path,-classfile", "-d"])
            .arg(classes.path())
            .arg(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/hadoop/parity/Oracle.java"))
            .env("CLASSPATH", &classpath)
            .status();
        assert!(compiled.unwrap().success(), "Oracle.java does not compile");
        let mut jvm = Command::new(fetched.join("tools/bin/java"))
            .args(["-Xmx1g", "Oracle"])
            .env("CLASSPATH", &classpath)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        Self { answers: BufReader::new(jvm.stdout.take().unwrap()).lines(), jvm, _classes: classes }
    }

    /// Begins an empty plan.
    pub fn plan(&mut self, mebibytes: i64, cores: i64) {
        self.ask(format!("plan 0 {mebibytes} {cores}"));
    }

    /// A pinned request goes straight to the plan, as an update if `id` is taken. Any other goes
    /// to the greedy agent.
    pub fn book(&mut self, id: usize, demand: &Demand, window: Window) -> Answer {
        let Window { from, until, .. } = window;
        if window.pinned {
            let amounts = words(&demand.pod_sets[0].pod, 1);
            return self.ask(format!("fixed {id} {from} {until} {amounts}"));
        }
        let interpreter = match demand.arrangement {
            Arrangement::Any => "R_ANY",
            Arrangement::Independent => "R_ALL",
            Arrangement::Ordered => "R_ORDER",
            Arrangement::OrderedNoGap => "R_ORDER_NO_GAP",
            Arrangement::Together => panic!("YARN cannot say Together"),
        };
        let preference = demand.preference;
        let mut line = format!("flexible {id} {preference:?} {interpreter} {from} {until}");
        for pod_set in &demand.pod_sets {
            let (pod, gang) = (words(&pod_set.pod, 1), pod_set.gang_size);
            line += &format!(" {pod} {} {gang} {}", pod_set.gangs * gang, pod_set.duration);
        }
        self.ask(line)
    }

    /// Whether `NoOverCommitPolicy` would admit `allocations` as `id`.
    pub fn admits(&mut self, id: usize, allocations: &[Allocation]) -> bool {
        let mut line = format!("check {id}");
        for Allocation { span, pod, count, .. } in allocations {
            line += &format!(" {} {} {}", span.start, span.end, words(pod, *count));
        }
        self.ask(line).booked.is_ok()
    }

    pub fn delete(&mut self, id: usize) {
        self.ask(format!("delete {id}")).booked.unwrap();
    }

    fn ask(&mut self, line: String) -> Answer {
        let input = self.jvm.stdin.as_mut().unwrap();
        input.write_all(format!("{line}\n").as_bytes()).unwrap();
        let Some(Ok(answer)) = self.answers.next() else {
            panic!("Hadoop failed at `{line}`");
        };
        let mut parts = answer.splitn(3, ' ');
        let mut next = || parts.next().unwrap_or_default();
        let (verdict, nanoseconds, rest) = (next(), next(), next());
        Answer {
            took: Duration::from_nanos(nanoseconds.parse().unwrap()),
            booked: match verdict {
                "yes" => Ok(pieces(rest)),
                _ => Err(rest.to_owned()),
            },
        }
    }
}

impl Drop for Hadoop {
    /// `wait` closes its input, which ends it.
    fn drop(&mut self) {
        let _ = self.jvm.wait();
    }
}

fn pieces(text: &str) -> Vec<Allocation> {
    let numbers: Vec<i64> = (text.split_whitespace().map(|word| word.parse().unwrap())).collect();
    let piece = |&[start, end, mebibytes, cores]: &[i64; 4]| Allocation {
        nodes: Default::default(),
        span: Span::new(start, end),
        request: "hadoop".into(),
        origin: start,
        pod: resources(mebibytes, cores),
        count: 1,
    };
    numbers.as_chunks().0.iter().map(piece).collect()
}
