//! The command line: the list of commands, the flags that they share, and the exit status.

mod bench;
mod check;
mod compare;
mod console;
mod eval;
mod farm;
mod info;
mod new;
mod numbers;
mod preview;
mod progress;
mod reference;
mod request;
mod run;
mod signals;
mod slice;
mod table;
mod volume_scene;
mod watch;

use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Parser, Subcommand};

use crate::pipeline::{Failure, Work};
use crate::simd;
use console::Console;

/// Far past any machine's cores, and short of what exhausts a process's address space.
const MOST_THREADS: i64 = 1024;
/// By the shells' custom, 128 plus SIGINT.
const INTERRUPTED: u8 = 130;

/// Turns a short scene file into a smoke animation
#[derive(Parser)]
#[command(name = "plumetrace", version)]
struct Arguments {
    #[command(subcommand)]
    command: Command,

    /// Worker threads [default: every core]
    #[arg(long, global = true, help_heading = "Global options", value_name = "N")]
    #[arg(value_delimiter = ',', value_parser = clap::value_parser!(u16).range(1..=MOST_THREADS))]
    threads: Vec<u16>,

    /// Run the kernels at this SIMD level, such as avx2 or sse2 [default: the processor's best]
    #[arg(long, global = true, help_heading = "Global options", value_name = "LEVEL")]
    simd: Option<String>,

    /// Print only warnings and errors on stderr
    #[arg(short, long, global = true, help_heading = "Global options")]
    quiet: bool,

    /// Print the result on stdout as one JSON object
    #[arg(long, global = true, help_heading = "Global options")]
    json: bool,
}

#[derive(Subcommand)]
enum Command {
    /// Simulate and render, frame by frame
    Run(run::PictureArguments),
    /// Serve a page that shows the scene, and follows each save
    Watch(watch::Arguments),
    /// Simulate into the cache
    Simulate(run::Arguments),
    /// Render from the cache, or render OpenVDB files; it never simulates
    Render(run::PictureArguments),
    /// Validate a scene, and print the cells, memory and disk that it needs
    Check(request::Request),
    /// Set linear against cubic interpolation, or any values of a key, side by side
    Compare(compare::Arguments),
    /// Time the solver and the renderer; --threads takes a list, such as 1,2
    Bench(bench::Arguments),
    /// Print the value of an expression
    Eval(eval::Arguments),
    /// Write pictures of cuts through a force, the velocity or another field
    Slice(slice::Arguments),
    /// List what an OpenVDB, glTF or mesh file holds
    Info(info::Arguments),
    /// List the templates, or write one into this folder
    New(new::Arguments),
    /// Write a scene's work as jobs for a render farm
    Farm(farm::Arguments),
    /// Print a script that completes commands and flags in a shell
    Completions { shell: clap_complete::Shell },
    /// Print the manual page
    Man {
        /// Write it, and a page for each command, into this folder
        #[arg(long, value_name = "DIR")]
        out: Option<PathBuf>,
    },
    /// Print the JSON Schema with which editors complete scene files
    Schema,
}

/// Runs the command that the process was started with.
pub fn command_line() -> ExitCode {
    crate::memory::return_large_blocks();
    let arguments = Arguments::parse();
    let console = Console { json: arguments.json, quiet: arguments.quiet };
    let is_view = matches!(arguments.command, Command::Watch(_));
    let Err(failure) = execute(arguments, &console) else {
        return ExitCode::SUCCESS;
    };
    // Ctrl-C is the way to end a live view.
    if !(is_view && matches!(failure, Failure::Interrupted)) {
        console.error(&failure);
    }
    ExitCode::from(match failure {
        Failure::Work(_) => 1,
        Failure::Usage(_) => 2,
        Failure::Interrupted => INTERRUPTED,
    })
}

fn execute(arguments: Arguments, console: &Console) -> Result<(), Failure> {
    if let Some(level) = &arguments.simd {
        simd::force(level).map_err(Failure::Usage)?;
    }
    // A benchmark starts threads of its own for each count.
    start_threads(match (&arguments.command, &arguments.threads[..]) {
        (Command::Bench(_), [first, ..]) => std::slice::from_ref(first),
        (_, counts) => counts,
    })?;
    let cancellation = &signals::stop_on_signals(*console)?;
    match arguments.command {
        Command::Run(arguments) => run::render(&arguments, Work::Run, cancellation, console),
        Command::Watch(arguments) => watch::run(&arguments, cancellation, console),
        Command::Simulate(arguments) => run::simulate(&arguments, cancellation, console),
        Command::Render(arguments) => run::render(&arguments, Work::Render, cancellation, console),
        Command::Check(request) => check::run(&request, cancellation, console),
        Command::Compare(arguments) => compare::run(arguments, cancellation, console),
        Command::Bench(bench) => bench::run(bench, &arguments.threads, cancellation, console),
        Command::Eval(arguments) => eval::run(arguments, console),
        Command::Slice(arguments) => slice::run(arguments, cancellation, console),
        Command::Info(arguments) => info::run(arguments, console),
        Command::New(arguments) => new::run(&arguments, console),
        Command::Farm(farm) => farm::run(&farm, arguments.threads.first().copied(), console),
        Command::Completions { shell } => reference::completions(shell, console),
        Command::Man { out } => reference::man(out.as_deref(), console),
        Command::Schema => reference::schema(console),
    }
}

fn start_threads(counts: &[u16]) -> Result<(), Failure> {
    let count = match counts {
        [] => 0,
        [count] => usize::from(*count),
        _ => return Err(Failure::usage("only `bench` takes a list for --threads")),
    };
    let pool = rayon::ThreadPoolBuilder::new().num_threads(count).build_global();
    pool.map_err(|cause| Failure::Work(format!("cannot start the worker threads: {cause}")))
}
