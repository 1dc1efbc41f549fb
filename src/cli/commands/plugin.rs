//! Being at home in a shell: completion, and life as `kubectl laycan`.

use std::{
    ffi::OsString,
    io::ErrorKind,
    path::{Path, PathBuf},
    process::ExitCode,
};

use anyhow::{Context, ensure};
use clap_complete::Shell;

use crate::cli::support::output::{eprint_line, print};

/// kubectl finds a plugin, and what completes it, by these names on the `PATH`.
const PLUGIN: &str = "kubectl-laycan";
const COMPLETER: &str = "kubectl_complete-laycan";

/// Print a script that completes commands and flags
#[derive(clap::Args)]
#[command(after_help = "Examples:
  source <(laycan completion bash)
  laycan completion fish > ~/.config/fish/completions/laycan.fish")]
pub(crate) struct CompletionArgs {
    /// The shell to complete in
    shell: Shell,
}

pub(crate) fn completion(
    mut parser: clap::Command,
    args: &CompletionArgs,
) -> anyhow::Result<ExitCode> {
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut parser, "laycan", &mut script);
    print(&String::from_utf8_lossy(&script))?;
    Ok(ExitCode::SUCCESS)
}

/// Make `kubectl laycan` work, by linking to this program
#[derive(clap::Args)]
#[command(after_help = "Examples:
  laycan install-plugin
  laycan install-plugin --dir ~/.local/bin")]
pub(crate) struct InstallArgs {
    /// A directory on your PATH [default: the one that holds this program]
    #[arg(long, value_name = "DIR")]
    dir: Option<PathBuf>,
}

pub(crate) fn install(args: &InstallArgs) -> anyhow::Result<ExitCode> {
    let program = std::env::current_exe()?.canonicalize()?;
    let dir = args.dir.as_deref().or(program.parent());
    let dir = dir.context("pass --dir")?;
    for link in [PLUGIN, COMPLETER].map(|name| dir.join(name)) {
        match std::os::unix::fs::symlink(&program, &link) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => ensure!(
                link.canonicalize().is_ok_and(|target| target == program),
                "{} is already there, and is something else; remove it first",
                link.display()
            ),
            made => made.with_context(|| format!("cannot create {}; try --dir", link.display()))?,
        }
        print(&format!("{} -> {}\n", link.display(), program.display()))?;
    }
    let path = std::env::var_os("PATH").unwrap_or_default();
    if !std::env::split_paths(&path).any(|on| on.canonicalize().ok() == dir.canonicalize().ok()) {
        eprint_line(&format!("kubectl will find it once {} is on your PATH", dir.display()));
    }
    Ok(ExitCode::SUCCESS)
}

fn is_called(args: &[OsString], name: &str) -> bool {
    let program = args.first().map(Path::new);
    program.and_then(Path::file_name).is_some_and(|it| it == name)
}

/// The parser, named as it was called.
pub(crate) fn parser(parser: clap::Command, args: &[OsString]) -> clap::Command {
    if is_called(args, PLUGIN) { parser.bin_name("kubectl laycan") } else { parser }
}

/// kubectl takes its flags before the command too, so fingers put them there.
pub(crate) fn with_command_first(mut args: Vec<OsString>) -> Vec<OsString> {
    const FLAGS: [&str; 4] = ["-n", "--namespace", "--context", "--kubeconfig"];
    let mut index = 1;
    while let Some(word) = args.get(index).and_then(|word| word.to_str()) {
        index += match word.split_once('=') {
            Some((flag, _)) if FLAGS.contains(&flag) => 1,
            None if FLAGS.contains(&word) => 2,
            _ => break,
        };
    }
    if let Some(leading) = args.get_mut(1..=index) {
        leading.rotate_right(1);
    }
    args
}

/// If kubectl is asking how to complete the last of `args`, the answer.
pub(crate) fn kubectl_completions(root: &clap::Command, args: &[OsString]) -> Option<String> {
    if !is_called(args, COMPLETER) {
        return None;
    }
    let (partial, before) = args.split_last()?;
    let partial = partial.to_string_lossy();
    let words: Vec<_> = match before.iter().find_map(|word| root.find_subcommand(word)) {
        Some(command) if partial.starts_with('-') => (command.get_arguments())
            .filter_map(|argument| Some(format!("--{}", argument.get_long()?)))
            .collect(),
        Some(_) => Vec::new(),
        None => (root.get_subcommands().map(|it| it.get_name().to_owned())).collect(),
    };
    let matching = words.into_iter().filter(|word| word.starts_with(&*partial));
    Some(matching.map(|word| word + "\n").collect())
}
