//! One plan twice: in laycan's engine, and in Hadoop 3.4.1's classes by way of `Oracle.java`.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Lines, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdout, Command, Stdio};
use std::sync::Arc;
use std::time::Duration;

use laycan::engine::{
    Account, Allocation, Arrangement, Branch, Claim, Demand, Job, Ledger, Name, Preference,
    Resources, Route, Search, Shares, Span, Tree, Window,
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
pub fn fixed(pod: Resources, span: Span) -> (Job, Window) {
    let demand =
        Demand { name: "only".into(), pod, gang_size: 1, gangs: 1, duration: span.length() };
    let job = Job {
        demands: vec![demand],
        arrangement: Arrangement::Together,
        preference: Preference::Earliest,
    };
    (job, Window::pinned(span.start, span.end))
}

pub struct Laycan {
    ledger: Ledger,
    route: Arc<Route>,
    namespace: Name,
    accounts: Vec<Account>,
}

impl Laycan {
    pub fn new(mebibytes: i64, cores: i64) -> Self {
        let capacity = format!("[memory={mebibytes},vcores={cores}]");
        let shares = Shares { capacity: capacity.parse().unwrap(), ..Shares::default() };
        let root = Branch { shares: Some(&shares), ..Branch::default() };
        let tree = Tree::build(&BTreeMap::from([("plan".into(), root)]));
        let (route, namespace) = (tree.route("plan").unwrap().clone(), "user".into());
        Self { ledger: Ledger::default(), accounts: route.accounts(&namespace), route, namespace }
    }

    /// Books nothing.
    pub fn place(&mut self, job: &Job, window: Window) -> Option<Vec<Allocation>> {
        let mut search = Search::new(&mut self.ledger, &self.route, &self.namespace, 0);
        search.place(job, window).ok()?;
        Some(search.finish())
    }

    pub fn charge(&mut self, allocations: &[Allocation]) {
        self.ledger.charge(Claim { accounts: &self.accounts, allocations });
    }

    pub fn release(&mut self, allocations: &[Allocation]) {
        self.ledger.release(Claim { accounts: &self.accounts, allocations });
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
    pub fn book(&mut self, id: usize, job: &Job, window: Window) -> Answer {
        let Window { from, until, .. } = window;
        if window.pinned {
            let amounts = words(&job.demands[0].pod, 1);
            return self.ask(format!("fixed {id} {from} {until} {amounts}"));
        }
        let interpreter = match job.arrangement {
            Arrangement::Any => "R_ANY",
            Arrangement::Independent => "R_ALL",
            Arrangement::Ordered => "R_ORDER",
            Arrangement::OrderedNoGap => "R_ORDER_NO_GAP",
            Arrangement::Together => panic!("YARN cannot say Together"),
        };
        let preference = job.preference;
        let mut line = format!("flexible {id} {preference:?} {interpreter} {from} {until}");
        for demand in &job.demands {
            let (pod, gang) = (words(&demand.pod, 1), demand.gang_size);
            line += &format!(" {pod} {} {gang} {}", demand.gangs * gang, demand.duration);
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
        nodes: Vec::new(),
        span: Span::new(start, end),
        request: "hadoop".into(),
        origin: start,
        pod: resources(mebibytes, cores),
        count: 1,
    };
    numbers.as_chunks().0.iter().map(piece).collect()
}
