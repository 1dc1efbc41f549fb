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

/// By label and path, the minimum and the maximum, in mebibytes and cores.
pub type Bounds = BTreeMap<(String, String), [[f64; 2]; 2]>;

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
    pub fn bounds(&mut self, file: &Path) -> Option<Bounds> {
        writeln!(self.jvm.stdin.as_mut().unwrap(), "{}", file.display()).unwrap();
        let answer = self.answers.next().unwrap().unwrap();
        let rows: Option<Vec<(String, String, _)>> = serde_json::from_str(&answer).unwrap();
        let mut all = Bounds::new();
        for (label, path, mut bounds) in rows? {
            if let Some((parent, _)) = path.rsplit_once('.') {
                let ([_, above], [_, own]): (_, &mut [[f64; 2]; 2]) =
                    (all[&(label.clone(), parent.into())], &mut bounds);
                *own = [own[0].min(above[0]), own[1].min(above[1])];
            }
            all.insert((label, path), bounds);
        }
        Some(all)
    }
}
