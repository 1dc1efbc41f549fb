//! `laycan import`: from YARN's `capacity-scheduler.xml` to Queues.

mod flags;

use std::{
    io::{self, Read},
    path::{Path, PathBuf},
    process::ExitCode,
};

use anyhow::{Context, anyhow};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::LabelSelector;

use crate::{
    api::Quantities,
    cli::support::output::{self, printable},
    yarn::{
        hadoop_xml::{HadoopXml, XmlError},
        import::{ImportError, Imported, KeyNote, Options, YARN_LABEL, import, kebab_case},
    },
};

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
pub(crate) struct Args {
    /// A capacity-scheduler.xml, or - for standard input
    file: PathBuf,

    /// What the cluster's unlabelled nodes hold, such as cpu=64,memory=256Gi,nvidia.com/gpu=8
    #[arg(long, value_name = "RESOURCE=AMOUNT,...", value_parser = flags::amounts)]
    capacity: Option<Quantities>,

    /// Take the capacity from the nodes that match this label selector ("" for all)
    #[arg(long, value_name = "SELECTOR", value_parser = flags::selector)]
    node_selector: Option<LabelSelector>,

    /// The name of the Queue that YARN's root becomes [default: root, after any --prefix]
    #[arg(long, value_name = "NAME", value_parser = flags::queue_name)]
    root_name: Option<String>,

    /// Begin each Queue's name with this and a dash, to import several clusters side by side
    #[arg(long, value_name = "NAME", value_parser = flags::prefix)]
    prefix: Option<String>,

    /// The Kubernetes node label whose value is a node's YARN label
    #[arg(long, value_name = "KEY", default_value = YARN_LABEL, value_parser = flags::label_key)]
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

pub(crate) fn run(args: &Args) -> anyhow::Result<ExitCode> {
    let cannot_import = format!("cannot import {}", args.file.display());
    let file = read(args).context(cannot_import.clone())?;
    let imported = import(file, &options(args)).map_err(|error| match error {
        ImportError::Refused(refused) => {
            let line = |KeyNote { place, key, note }: &KeyNote| format!("{place}: {key} {note}");
            anyhow!("{cannot_import}:\n{}", indented(refused.iter().map(line)).trim_end())
        }
        ImportError::NoSchedulerKeys => anyhow!(error).context(cannot_import),
        _ => anyhow!(error),
    })?;
    output::print(&output::yaml_documents(&imported.queues)?)?;
    for line in summary(&imported).lines() {
        output::eprint_line(line);
    }
    Ok(ExitCode::SUCCESS)
}

fn options(args: &Args) -> Options {
    let prefix = args.prefix.clone().unwrap_or_default();
    Options {
        capacity: args.capacity.clone(),
        node_selector: args.node_selector.clone(),
        root_name: args.root_name.clone().unwrap_or_else(|| kebab_case(&format!("{prefix} root"))),
        prefix,
        label_key: args.label_key.clone(),
        label_capacity: args.label_capacity.clone(),
        resource_names: args.resource.clone(),
    }
}

fn summary(imported: &Imported) -> String {
    let count = imported.queues.len();
    let mut text = format!("Imported {count} Queue{}.\n", if count == 1 { "" } else { "s" });
    let line = |KeyNote { place, key, note }: &KeyNote| format!("{place}: {key}: {note}");
    for (heading, lines) in [
        ("Check these", indented(imported.notes.iter().cloned())),
        ("Not carried over", indented(imported.skipped.iter().map(line))),
    ] {
        if !lines.is_empty() {
            text += &format!("\n{heading}:\n{lines}");
        }
    }
    text
}

fn indented(lines: impl Iterator<Item = String>) -> String {
    lines.map(|line| format!("  {}\n", printable(&line))).collect()
}

fn read(args: &Args) -> anyhow::Result<HadoopXml> {
    let bytes = match args.file.to_str() {
        Some("-") => read_whole(io::stdin())?,
        _ => read_file(&args.file)?,
    };
    let include = |href: &str| read_file(&args.file.with_file_name(href));
    let mut file = HadoopXml::parse(&bytes, &include).map_err(|error| match &error {
        XmlError::WrongRoot(root) if root == "allocations" => {
            anyhow!("{error}; convert a Fair Scheduler's file with `yarn fs2cs` first, which drops its minResources and maxResources")
        }
        _ => anyhow!(error),
    })?;
    if args.file != Path::new("-") {
        file.inherit(&include("core-site.xml").unwrap_or_default());
    }
    file.variables.extend(args.define.clone());
    Ok(file)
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
