//! The `plumetrace` command.

fn main() -> std::process::ExitCode {
    plumetrace::command_line()
}
