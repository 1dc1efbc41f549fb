//! Hadoop 3.4.1's ResourceManager, set up anew for each file by `Scheduler.java`.

use std::{
    collections::BTreeMap,
    io::{BufRead, BufReader, Lines, Write},
    path::Path,
    process::{Child, ChildStdout, Command, Stdio},
};

use crate::{
    harness::repo,
    servers::{fetched, java, run},
};

/// Each has one node. The first is no label.
pub const LABELS: [&str; 3] = ["", "gpu", "ssd"];
/// Large, so that YARN's rounding to whole units hides nothing.
pub const NODE: [i64; 2] = [4_096_000, 100_000];

/// What a queue gets on one label.
#[derive(Clone, Copy, Debug, Default)]
pub struct Bounds {
    /// The minimum and the maximum, in mebibytes and cores.
    pub amounts: [[f64; 2]; 2],
    /// It is a leaf in which no work starts.
    pub is_closed: bool,
}

/// By label and path.
pub type AllBounds = BTreeMap<(String, String), Bounds>;

/// A label, a path, and the fields of [`Bounds`].
type Row = (String, String, [[f64; 2]; 2], bool);

/// It ends with its input.
pub struct Scheduler {
    jvm: Child,
    answers: Lines<BufReader<ChildStdout>>,
}

impl Scheduler {
    pub fn start(directory: &Path) -> Self {
        let jars = std::fs::read_to_string(fetched("3.4.1.classpath")).unwrap();
        run(Command::new(fetched("tools/bin/javac"))
            .args([
                "-proc:none",
                "-Werror",
                "-Xlint:all,-path,-classfile",
                "-cp",
                jars.trim(),
                "-d",
            ])
            .args([directory, &repo("tests/hadoop/import/Scheduler.java")]));
        std::fs::write(directory.join("log4j.properties"), "log4j.rootLogger=OFF").unwrap();
        let mut jvm = java("3.4.1", directory)
            .args(["-Xmx2g", "Scheduler"])
            .args(NODE.map(|amount| amount.to_string()))
            .args(LABELS)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        Self { answers: BufReader::new(jvm.stdout.take().unwrap()).lines(), jvm }
    }

    /// `None` if YARN refuses the file. A maximum is what the queue can reach, under its ancestors'.
    pub fn bounds(&mut self, file: &Path) -> Option<AllBounds> {
        writeln!(self.jvm.stdin.as_mut().unwrap(), "{}", file.display()).unwrap();
        let answer = self.answers.next().unwrap().unwrap();
        let rows: Option<Vec<Row>> = serde_json::from_str(&answer).unwrap();
        let mut all = AllBounds::new();
        for (label, path, [minimum, mut maximum], is_closed) in rows? {
            if let Some((parent, _)) = path.rsplit_once('.') {
                let [_, above] = all[&(label.clone(), parent.into())].amounts;
                maximum = [maximum[0].min(above[0]), maximum[1].min(above[1])];
            }
            all.insert((label, path), Bounds { amounts: [minimum, maximum], is_closed });
        }
        Some(all)
    }
}
