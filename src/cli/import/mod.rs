//! `laycan import`: from YARN's `capacity-scheduler.xml` to Queues.
//!
//! Every key is read through [`Settings`], which remembers what was used. Whatever no one asked for
//! is reported, so a key cannot be dropped in silence. A value that YARN would refuse or misread
//! fails the whole import.

mod access;
mod capacity;
mod flags;
mod names;
mod queues;
mod report;
mod review;
mod settings;
mod sharing;
mod tree;

use std::{
    io::{self, Read},
    path::{Path, PathBuf},
    process::ExitCode,
};

use anyhow::{Context, anyhow, bail};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::LabelSelector;
use settings::Settings;

use crate::{api::Quantities, cli::support::output, yarn::Configuration};

/// Hundreds of times the file of a site with a thousand queues.
const MAX_FILE_BYTES: u64 = 64 << 20;

const EXAMPLES: &str = "Examples:
  # Look first
  laycan import capacity-scheduler.xml --capacity cpu=64,memory=256Gi | laycan simulate -f -

  # Follow real nodes
  laycan import capacity-scheduler.xml --node-selector pool=batch > queues.yaml";

/// Turn YARN's capacity-scheduler.xml into Queues
#[derive(clap::Args)]
#[command(after_help = EXAMPLES, group(
    clap::ArgGroup::new("pool").required(true).multiple(true).args(["capacity", "node_selector"])
))]
pub(super) struct Args {
    /// A capacity-scheduler.xml, or - for standard input
    file: PathBuf,

    /// What the cluster's unlabelled nodes hold, such as cpu=64,memory=256Gi,nvidia.com/gpu=8
    #[arg(long, value_name = "RESOURCE=AMOUNT,...", value_parser = flags::amounts)]
    capacity: Option<Quantities>,

    /// Take the capacity from the nodes that match this label selector ("" for all)
    #[arg(long, value_name = "SELECTOR", value_parser = flags::selector)]
    node_selector: Option<LabelSelector>,

    /// The name of the Queue that YARN's root becomes
    #[arg(long, value_name = "NAME", default_value = "root", value_parser = flags::queue_name)]
    root_name: String,

    /// The Kubernetes node label whose value is a node's YARN label
    #[arg(long, value_name = "KEY", default_value = queues::YARN_LABEL, value_parser = flags::label_key)]
    label_key: String,

    /// What the nodes with one YARN label hold, in place of following nodes; repeatable
    #[arg(long, value_name = "LABEL:RESOURCE=AMOUNT,...", value_parser = flags::label_amounts)]
    label_capacity: Vec<(String, Quantities)>,

    /// The Kubernetes name of a YARN resource, such as yarn.io/gpu=amd.com/gpu; repeatable
    #[arg(long, value_name = "YARN=KUBERNETES", value_parser = flags::pair)]
    resource: Vec<(String, String)>,

    /// The value of a ${NAME} or ${env.NAME} that the file does not set; repeatable
    #[arg(short = 'D', long, value_name = "NAME=VALUE", value_parser = flags::pair)]
    define: Vec<(String, String)>,
}

pub(super) fn run(args: &Args) -> anyhow::Result<ExitCode> {
    let file = args.file.display();
    let mut settings = read(args).with_context(|| format!("cannot import {file}"))?;
    let queues = queues::convert(&mut settings, args)?;
    if let Some(errors) = report::errors(&settings) {
        bail!("cannot import {file}:\n{errors}");
    }
    output::print(&output::yaml_documents(&queues)?)?;
    report::summary(&settings, queues.len()).lines().for_each(output::eprint_line);
    Ok(ExitCode::SUCCESS)
}

fn read(args: &Args) -> anyhow::Result<Settings> {
    let bytes = match args.file.to_str() {
        Some("-") => read_whole(io::stdin()),
        _ => read_file(&args.file),
    };
    let include =
        |href: &str| read_file(&args.file.with_file_name(href)).map_err(|e| e.to_string());
    let mut configuration = Configuration::parse(&bytes?, &include).map_err(|why| {
        match why.contains("<allocations>") {
            true => anyhow!("{why}; convert a Fair Scheduler's file with `yarn fs2cs` first"),
            false => anyhow!(why),
        }
    })?;
    configuration.variables.extend(args.define.clone());
    Settings::new(configuration)
}

fn read_file(path: &Path) -> io::Result<Vec<u8>> {
    read_whole(std::fs::File::open(path)?)
}

fn read_whole(source: impl Read) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    if source.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes)? as u64 > MAX_FILE_BYTES {
        let limit = MAX_FILE_BYTES >> 20;
        return Err(io::Error::other(format!("over the limit of {limit} MiB")));
    }
    Ok(bytes)
}
