//! The `mutua` command.

fn main() -> std::process::ExitCode {
    mutua_cli::run(std::env::args_os().collect()).into()
}
