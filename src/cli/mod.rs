//! The commands and their output. This is also where the operator's parts are wired together.

mod am;
mod connect;
mod crds;
mod import;
mod manifests;
mod output;
mod run;
mod serve_am;
mod serve_pods;
mod simulate;
mod ungate;

use std::{io, process::ExitCode};

use clap::{Parser, Subcommand};

/// Book shared Kubernetes capacity ahead of time.
#[derive(Parser)]
#[command(name = "laycan", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Run(run::Args),
    /// Print the CustomResourceDefinitions
    #[command(after_help = "Example:\n  laycan crds | kubectl apply --server-side -f -")]
    Crds,
    Simulate(simulate::Args),
    Ungate(ungate::Args),
    Am(am::Args),
    Import(import::Args),
}

pub fn main() -> ExitCode {
    let _ = crate::am::crypto().install_default();
    let outcome = match Cli::parse().command {
        Command::Run(args) => block_on(run::run(args)),
        Command::Am(args) => block_on(am::run(args)),
        Command::Ungate(args) => block_on(ungate::run(args)),
        Command::Crds => crds::print(),
        Command::Simulate(args) => simulate::run(&args),
        Command::Import(args) => import::run(&args),
    };
    outcome.unwrap_or_else(|error| match error.downcast_ref::<io::Error>() {
        // Whoever was reading, such as `head`, has seen enough.
        Some(error) if error.kind() == io::ErrorKind::BrokenPipe => ExitCode::SUCCESS,
        _ => {
            let message = format!("{error:#}");
            eprintln!(
                "error: {}",
                message
                    .lines()
                    .map(output::printable)
                    .collect::<Vec<_>>()
                    .join("\n")
            );
            ExitCode::FAILURE
        }
    })
}

fn block_on(command: impl Future<Output = anyhow::Result<ExitCode>>) -> anyhow::Result<ExitCode> {
    let runtime = tokio::runtime::Builder::new_multi_thread()
        .enable_all()
        .build()?;
    let outcome = runtime.block_on(command);
    runtime.shutdown_background();
    outcome
}
