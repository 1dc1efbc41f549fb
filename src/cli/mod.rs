//! The commands and their output.

mod commands;
mod support;

use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};
use commands::{
    am, book, cancel, crds, describe, extend, fit, import, list, maintenance, plugin, queues,
    release, replay, run, simulate, submit, timeline, ui, ungate, usage,
};
use support::output;

/// Book shared Kubernetes capacity ahead of time.
#[derive(Parser)]
#[command(name = "laycan", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Submit(submit::Args),
    Fit(fit::Args),
    Book(book::Args),
    List(list::Args),
    Describe(describe::Args),
    Extend(extend::Args),
    Release(release::Args),
    Cancel(cancel::Args),
    Queues(queues::Args),
    Timeline(timeline::Args),
    Usage(usage::Args),
    Maintenance(maintenance::Args),
    Ui(ui::Args),
    Run(run::Args),
    /// Print the CustomResourceDefinitions
    #[command(after_help = "Example:\n  laycan crds | kubectl apply --server-side -f -")]
    Crds,
    Simulate(simulate::Args),
    Replay(replay::Args),
    Ungate(ungate::Args),
    Am(am::Args),
    Import(import::Args),
    Completion(plugin::CompletionArgs),
    InstallPlugin(plugin::InstallArgs),
}

/// The parser of the command line.
pub fn command() -> clap::Command {
    Cli::command()
}

pub fn main() -> ExitCode {
    crate::yarn::install_crypto_provider();
    let words: Vec<_> = std::env::args_os().collect();
    if let Some(completions) = plugin::kubectl_completions(&command(), &words) {
        return output::print(&completions).map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS);
    }
    let matches =
        plugin::parser(command(), &words).get_matches_from(plugin::with_command_first(words));
    let cli = Cli::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
    let outcome = match cli.command {
        Command::Submit(args) => block_on(submit::run(args)),
        Command::Fit(args) => block_on(fit::run(args)),
        Command::Book(args) => block_on(book::run(args)),
        Command::Extend(args) => block_on(extend::run(args)),
        Command::List(args) => block_on(list::run(args)),
        Command::Describe(args) => block_on(describe::run(args)),
        Command::Release(args) => block_on(release::run(args)),
        Command::Cancel(args) => block_on(cancel::run(args)),
        Command::Queues(args) => block_on(queues::run(args)),
        Command::Timeline(args) => block_on(timeline::run(args)),
        Command::Usage(args) => block_on(usage::run(args)),
        Command::Maintenance(args) => block_on(maintenance::run(args)),
        Command::Ui(args) => block_on(ui::run(args)),
        Command::Completion(args) => plugin::completion(command(), &args),
        Command::InstallPlugin(args) => plugin::install(&args),
        Command::Run(args) => block_on(run::run(args)),
        Command::Am(args) => block_on(am::run(args)),
        Command::Ungate(args) => block_on(ungate::run(args)),
        Command::Crds => crds::print(),
        Command::Simulate(args) => simulate::run(&args),
        Command::Replay(args) => replay::run(&args),
        Command::Import(args) => import::run(&args),
    };
    outcome.unwrap_or_else(|error| {
        format!("error: {error:#}").lines().for_each(output::eprint_line);
        ExitCode::FAILURE
    })
}

fn block_on(command: impl Future<Output = anyhow::Result<ExitCode>>) -> anyhow::Result<ExitCode> {
    let runtime = tokio::runtime::Builder::new_multi_thread().enable_all().build()?;
    let outcome = runtime.block_on(command);
    runtime.shutdown_background();
    outcome
}
