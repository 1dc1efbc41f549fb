//! `laycan replay`.

use std::{fs, io::Write};

use flate2::{Compression, write::GzEncoder};
use serde_json::{Value, json};

use crate::{
    blocks::blocks,
    support::{Ran, laycan, repository},
};

const EXAMPLE: &str = "examples/replay/jobs.sacct";
const DAY: i64 = 86_400;

fn run(log: impl AsRef<[u8]>, flags: &[&str]) -> Ran {
    laycan(&[&["replay", "-", "--time-zone", "UTC"], flags].concat(), log)
}

fn replay(log: impl AsRef<[u8]>, flags: &[&str]) -> Value {
    let ran = run(log, &[&["-o", "json"], flags].concat());
    assert_eq!(ran.code, 0, "{}", ran.stderr);
    serde_json::from_str(&ran.stdout).unwrap()
}

fn column(report: &Value, field: &str) -> Value {
    report["jobs"].as_array().unwrap().iter().map(|job| job[field].clone()).collect()
}

fn left_out(report: &Value) -> Value {
    let causes = report["summary"]["leftOut"].as_object().unwrap().iter();
    causes.map(|(cause, found)| (cause.clone(), found["rows"].clone())).collect()
}

/// Each job is its submit time, run time, size and the time that it asked for. None waited.
fn swf(max_procs: u32, jobs: &[[i64; 4]]) -> String {
    let mut log = format!("; MaxProcs: {max_procs}\n");
    for (id, [submit, run, size, asked]) in (1..).zip(jobs) {
        log +=
            &format!("{id} {submit} 0 {run} {size} -1 -1 {size} {asked} -1 1 1 1 -1 -1 -1 -1 -1\n");
    }
    log
}

fn gzip(text: &str) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(text.as_bytes()).unwrap();
    encoder.finish().unwrap()
}

#[test]
fn an_early_end_starts_the_shortest_job_that_waits() {
    let log = swf(4, &[[0, 100, 4, 3600], [10, 500, 4, 1800], [20, 900, 4, 600]]);
    let report = replay(log, &[]);
    let expected = json!([
        {"id": 1, "size": 4, "submit": 0, "promised": 0, "start": 0, "end": 100},
        {"id": 2, "size": 4, "submit": 10, "promised": 3720, "start": 700, "end": 1200},
        {"id": 3, "size": 4, "submit": 20, "promised": 5640, "start": 100, "end": 700},
    ]);
    assert_eq!(report["jobs"], expected);
    let summary = &report["summary"];
    let fields = ["medianWait", "longestWait", "promisesKept", "cutAtTimeLimit", "capacity"];
    assert_eq!(fields.map(|field| summary[field].as_i64().unwrap()), [80, 690, 3, 1, 4]);
    assert_eq!((&summary["utilisation"], &summary["log"]["meanWait"]), (&json!(1.0), &json!(0.0)));
}

#[test]
fn a_restartable_job_borrows_a_gap_and_loses_its_work_if_it_is_stopped() {
    // Half of the machine is free until job 2 starts, at 3720, and jobs 3 and 4 ask for longer.
    let log =
        swf(4, &[[0, 3600, 2, 3600], [1, 1000, 4, 1000], [2, 50, 2, 7200], [100, 5000, 2, 7200]]);
    assert_eq!(column(&replay(&log, &[]), "start"), json!([0, 3600, 4600, 4600]));
    let report = replay(&log, &["--restartable"]);
    assert_eq!(column(&report, "start"), json!([0, 3600, 2, 4600]));
    let summary = &report["summary"];
    assert_eq!((&summary["stops"], &summary["secondsOvercommitted"]), (&json!(1), &json!(0)));
    assert_eq!(summary["lostWork"], 7000.0 / 21_300.0);
}

#[test]
fn a_job_beyond_the_horizon_gets_its_promise_later_and_is_counted() {
    let log = swf(1, &[[0, 200 * DAY, 1, 200 * DAY]; 3]);
    let report = replay(&log, &[]);
    assert_eq!(column(&report, "start"), json!([0, 200 * DAY, 400 * DAY]));
    assert_eq!(report["summary"]["waitlisted"], 2);
    assert!(run(&log, &[]).stdout.contains("2 jobs got a promise only later"));
}

#[test]
fn swf_rows_that_are_left_out_are_counted_by_cause() {
    let mut log = swf(
        4,
        &[[0, 60, 1, 60], [0, -1, 1, 60], [0, 60, -1, 60], [0, 60, 5, 60], [0, 60, 1, 400 * DAY]],
    );
    log += "1 0 0 60 1 -1 -1 1 60 -1 1 1 1 -1 -1 -1 -1 -1\n\
            1 0 0 30 1 -1 -1 1 60 -1 2 1 1 -1 -1 -1 -1 -1\n\
            6 1e300 0 60 1 -1 -1 1 60 -1 1 1 1 -1 -1 -1 -1 -1\n\
            7 0 0 NaN 1 -1 -1 1 60 -1 1 1 1 -1 -1 -1 -1 -1\n\
            8 5.2 -1 59.7 2 -1 -1 -1 -1 -1 1 1 1 -1 -1 -1 -1 -1\n\
            9 0 0 60";
    let report = replay(&log, &[]);
    assert_eq!((column(&report, "id"), column(&report, "end")), (json!([1, 8]), json!([60, 65])));
    let expected = json!({
        "neverRan": 1, "noCpus": 1, "largerThanMachine": 1, "asksTooLong": 1, "repeated": 1,
        "partOfAJob": 1, "unreadable": 3,
    });
    assert_eq!(left_out(&report), expected);
    let warning = "warning: left out 3 rows: cannot be read (first on line 9: field 2, submit time";
    assert!(run(&log, &[]).stderr.starts_with(warning));

    assert_eq!(report["summary"]["withoutTimeLimit"], 1);
    assert_eq!(column(&replay(&log, &["--default-duration", "10s"]), "end"), json!([60, 15]));
}

const SACCT: &str = "\
state|JobName|JOBID|AllocTRES|Submit|Eligible|Start|End|Timelimit|Constraints|NCPUS|
COMPLETED|a|b|7_10|cpu=8,gres/gpu:a100=4,gres/gpu=4|1970-01-01T01:00:00|1970-01-01T01:00:00|3600|4200|1-00:00:00||8|
COMPLETED|batch|7_10.batch|cpu=8,gres/gpu=4|3600|3600|3600|4200|||8|
FAILED|c|7_9|cpu=2,gres/gpu:v100=1|3600|3600|3700|3760|UNLIMITED|x|y|2|
TIMEOUT|d|8+0|cpu=4,gres/gpu=2|3600|5000|5010|5640|10:00||4|
COMPLETED|e|9|cpu=16,mem=1G|3600|3600|3600|3660|Partition_Limit||16|
CANCELLED by 5|f|10||3600|Unknown|None|3700|10:00||1|
PENDING|g|11_[1-9%2]||3600|3600|Unknown|Unknown|10:00||1|
RUNNING|h|12|cpu=1,gres/gpu=1|3600|3600|3600|Unknown|10:00||1|
";

#[test]
fn sacct_is_read_by_its_header() {
    let report = replay(SACCT, &[]);
    let expected = json!([
        {"id": "7_9", "size": 1, "submit": 3600, "promised": 3600, "start": 3600, "end": 3660},
        {"id": "7_10", "size": 4, "submit": 3600, "promised": 3600, "start": 3600, "end": 4200},
        {"id": "8+0", "size": 2, "submit": 5000, "promised": 5000, "start": 5000, "end": 5600},
    ]);
    assert_eq!(report["jobs"], expected);
    assert_eq!(
        left_out(&report),
        json!({"partOfAJob": 1, "neverRan": 2, "notEnded": 1, "noGpus": 1})
    );
    let summary = &report["summary"];
    let machine = json!([summary["resource"], summary["capacity"], summary["capacityFrom"]]);
    assert_eq!(machine, json!(["gpu", 5, "peakUse"]));
    assert_eq!(summary["log"]["longestWait"], 100);

    let on_cpus = replay(SACCT, &["--resource", "cpu", "--capacity", "16"]);
    assert_eq!(column(&on_cpus, "size"), json!([2, 8, 16, 4]));
}

#[test]
fn raw_columns_are_read_and_local_times_keep_their_distance_when_the_clocks_change() {
    let log = "JobIDRaw|Submit|Start|ElapsedRaw|TimelimitRaw|ReqTRES|AllocCPUS\n\
               5|2027-03-28T01:59:00|2027-03-28T03:01:00|500|2|cpu=1|2\n";
    let ran = laycan(&["replay", "-", "--time-zone", "Europe/Berlin", "-o", "json"], log);
    let report: Value = serde_json::from_str(&ran.stdout).unwrap();
    let submit = 1_806_195_540;
    let job = json!({
        "id": "5", "size": 2, "submit": submit, "promised": submit, "start": submit, "end": submit + 120,
    });
    assert_eq!(report["jobs"], json!([job]));
    assert_eq!(report["summary"]["log"]["longestWait"], 120);
}

#[test]
fn a_log_reads_the_same_however_it_was_saved() {
    let example = fs::read_to_string(repository(EXAMPLE)).unwrap();
    let sacct = example.lines().take(10).collect::<Vec<_>>().join("\n") + "\n";
    let swf = swf(4, &[[0, 100, 4, 3600], [10, 500, 4, 1800], [10, 900, 4, 1800]]);
    for clean in [sacct, swf] {
        let expected = replay(&clean, &[]);
        let (header, rows) = clean.split_once('\n').unwrap();
        let reversed: Vec<_> = [header].into_iter().chain(rows.lines().rev()).collect();
        let (front, back) = clean.split_at(clean.len() / 2);
        let utf16 = format!("\u{feff}{clean}").encode_utf16().flat_map(u16::to_le_bytes).collect();
        let forms: [Vec<u8>; _] = [
            format!("\u{feff}{}", clean.replace('\n', "\r\n\r\n")).into(),
            reversed.join("\n").into(),
            clean.replace('\n', "\r").into(),
            format!("{clean}{header}\n").into(),
            [gzip(front), gzip(back)].concat(),
            utf16,
        ];
        for (index, form) in forms.iter().enumerate() {
            assert_eq!(replay(form, &[]), expected, "form {index} of {header}");
        }
    }
}

#[test]
fn what_cannot_be_replayed_is_refused_with_the_cause() {
    let zipped = gzip(SACCT);
    let cases: [(Vec<u8>, &str); _] = [
        (" \n".into(), "standard input: it is empty"),
        ("JobID   State\n------- -----\n".into(), "sacct --parsable2"),
        ("JobID|State|NCPUS\n1|FAILED|1\n".into(), "line 1: the header lacks Submit, Elapsed"),
        (
            "JobID|Submit|Elapsed|NCPUS\n1|\x1b[2J|01:00|1\n".into(),
            r#"1 row: cannot be read (line 2: Submit ("\u{1b}[2J") is not a time"#,
        ),
        ("; MaxProcs: 99999999999\n".into(), "line 1: MaxProcs is not a number from 1 to"),
        (swf(1, &[[1_800_000_000_000, 60, 1, 60]]).into(), "is not a number up to 8589934592"),
        (swf(1, &[[0, 365 * DAY, 1, 365 * DAY]; 12]).into(), "give a larger --capacity"),
        (zipped[..zipped.len() / 2].into(), "cannot read standard input: as gzip"),
    ];
    for (log, expected) in cases {
        let ran = run(log, &[]);
        assert_eq!((ran.code, &*ran.stdout), (1, ""), "{expected}");
        assert!(ran.stderr.contains(expected), "{expected}: {}", ran.stderr);
    }
}

#[test]
fn the_manual_shows_what_is_printed() {
    let mut shown = blocks();
    shown.retain(|block| block.page == "docs/replay.md" && block.text.contains(EXAMPLE));
    shown.retain(|block| block.language == "console");
    assert!(!shown.is_empty());
    for block in shown {
        let (command, output) = block.text.split_once('\n').unwrap();
        let words: Vec<_> = command.split(' ').skip(2).collect();
        assert_eq!(laycan(&words, "").stdout, output, "{}", block.place());
    }
}
