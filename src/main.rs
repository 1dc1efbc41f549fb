use std::process::ExitCode;

fn main() -> ExitCode {
    laycan::cli::main()
}
