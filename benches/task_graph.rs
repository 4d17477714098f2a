//! Counts the solver's tasks in a scene: `cargo bench --bench task_graph -- SCENE [KEY=VALUE]...`

use std::process::ExitCode;

use plumetrace::Workload;

fn main() -> ExitCode {
    let mut arguments = std::env::args().skip(1).filter(|argument| argument != "--bench");
    let scene = arguments.next().unwrap_or_else(|| "benches/cases/plume.toml".to_owned());
    match Workload::task_graph(&scene, &Vec::from_iter(arguments)) {
        Ok(table) => {
            print!("{table}");
            ExitCode::SUCCESS
        }
        Err(cause) => {
            eprintln!("{cause}");
            ExitCode::FAILURE
        }
    }
}
