//! The `plumetrace` command.

mod allocator;

#[global_allocator]
static ALLOCATOR: allocator::ExitOnFailure = allocator::ExitOnFailure;

fn main() -> std::process::ExitCode {
    plumetrace::command_line()
}
