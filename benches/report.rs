//! The figures that the benchmarks print, and `docs/performance.md` holds.

#![allow(dead_code, reason = "each benchmark uses a part")]

use std::time::Duration;

pub fn header(cells: &[&str]) {
    println!("\n| {} |\n|{}", cells.join(" | "), "---|".repeat(cells.len()));
}

pub fn row(cells: &[&str]) {
    println!("| {} |", cells.join(" | "));
}

/// By nearest rank.
pub fn percentile(figures: impl IntoIterator<Item = f64>, percent: usize) -> Option<f64> {
    let mut figures = Vec::from_iter(figures);
    figures.sort_by(f64::total_cmp);
    figures.get((figures.len() * percent).div_ceil(100).checked_sub(1)?).copied()
}

pub fn median(figures: impl IntoIterator<Item = f64>) -> Option<f64> {
    percentile(figures, 50)
}

pub fn percentile_ms(times: impl IntoIterator<Item = Duration>, percent: usize) -> f64 {
    percentile(times.into_iter().map(|time| time.as_secs_f64() * 1e3), percent).unwrap()
}

/// The most memory that the process has had resident.
pub fn peak_mebibytes(pid: u32) -> f64 {
    mebibytes(pid, "VmHWM:")
}

pub fn resident_mebibytes(pid: u32) -> f64 {
    mebibytes(pid, "VmRSS:")
}

fn mebibytes(pid: u32, key: &str) -> f64 {
    let status = std::fs::read_to_string(format!("/proc/{pid}/status")).unwrap();
    let line = status.lines().find_map(|line| line.strip_prefix(key)).unwrap();
    line.trim_end_matches("kB").trim().parse::<f64>().unwrap() / 1024.0
}

fn named_parts() -> impl Iterator<Item = String> {
    std::env::args().skip(1).filter(|word| !word.starts_with('-'))
}

/// Fails if the command line names any part but these.
pub fn check_parts(parts: &[String]) {
    for named in named_parts() {
        assert!(parts.contains(&named), "there is no part {named}, only {}", parts.join(", "));
    }
}

/// Whether the command line names `part`, or names none.
pub fn is_wanted(part: &str) -> bool {
    let mut named = named_parts().peekable();
    named.peek().is_none() || named.any(|word| word == part)
}
