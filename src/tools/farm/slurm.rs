//! A plan as Slurm batch scripts, and the script that submits them.

use std::path::Path;
use std::process::{Command, Stdio};

use super::Plan;
use crate::pipeline::{Failure, shell_line};

pub(crate) const SUBMIT_SCRIPT: &str = "submit.sh";

/// It leaves no job half submitted: if one is refused, those before it are cancelled.
const SUBMIT_START: &str = r#"#!/bin/sh
# Submits the jobs, each to start when the one before has succeeded, and prints their numbers.
# Arguments go to every sbatch, as in: sh submit.sh --partition=render --time=30
set -eu
cd "$(dirname "$0")"
# Slurm takes % in a log's path for a pattern, and cannot open one that has a backslash.
logs=$(pwd | sed 's/%/%%/g')
submitted= after=
trap '[ $? -eq 0 ] || [ -z "$submitted" ] || scancel $submitted' EXIT
"#;

const SUBMIT_EACH: &str = r#"    case $logs in *\\*) log=/dev/null ;; *) log=$logs/$stage.%j.log ;; esac
    job=$(sbatch --parsable --output="$log" $after "$@" "$stage.sbatch")
    job=${job%%;*}
    submitted="$submitted $job" after="--dependency=afterok:$job --kill-on-invalid-dep=yes"
    echo "$stage $job"
done
"#;

/// Each file's name and text, with [`SUBMIT_SCRIPT`] last.
pub(crate) fn files(plan: &Plan) -> Vec<(String, String)> {
    // With `exec`, Slurm's SIGTERM reaches plumetrace, which then saves its state.
    let run = |arguments: &[String]| {
        format!("exec {}", shell_line(&[std::slice::from_ref(&plan.program), arguments].concat()))
    };
    let cpus =
        plan.cpus.map(|count| format!("#SBATCH --cpus-per-task={count}\n")).unwrap_or_default();
    let gpu = if plan.simulates_on_gpu { "#SBATCH --gres=gpu:1\n" } else { "" };
    let stage = |stage: &'static str, body: String| {
        let name = &plan.name;
        let header = format!("#SBATCH --job-name={name}-{stage}\n");
        (stage, format!("#!/bin/sh\n{header}{cpus}{body}\n"))
    };
    let array = format!(
        "#SBATCH --array=0-{}\nset -- {}\nshift \"$SLURM_ARRAY_TASK_ID\"\n{} --frames=\"$1\"",
        plan.chunks.len() - 1,
        shell_line(&plan.chunks),
        run(&plan.render)
    );
    let stages = [
        plan.simulate.as_ref().map(|command| stage("simulate", format!("{gpu}{}", run(command)))),
        Some(stage("render", array)),
        plan.movies.as_ref().map(|command| stage("movies", run(command))),
    ];
    let (names, scripts): (Vec<_>, Vec<_>) = stages.into_iter().flatten().unzip();
    let submit = format!("{SUBMIT_START}for stage in {}; do\n{SUBMIT_EACH}", names.join(" "));
    let batches = names.iter().map(|name| format!("{name}.sbatch")).zip(scripts);
    batches.chain([(SUBMIT_SCRIPT.to_owned(), submit)]).collect()
}

/// Runs the submit script in `folder`, and returns each stage's name and job number.
pub(crate) fn submit(folder: &Path) -> Result<Vec<(String, u64)>, Failure> {
    let script = folder.join(SUBMIT_SCRIPT);
    let output = Command::new("sh").arg(&script).stderr(Stdio::inherit()).output();
    let output = output.map_err(|cause| Failure::file("run", &script, cause))?;
    if !output.status.success() {
        return Err(Failure::Work(format!(
            "sbatch did not take the jobs; once that is put right, submit them with `{}`",
            shell_line(&["sh".to_owned(), script.display().to_string()])
        )));
    }
    let job = |line: &str| {
        let (stage, number) = line.split_once(' ')?;
        Some((stage.to_owned(), number.parse().ok()?))
    };
    Ok(String::from_utf8_lossy(&output.stdout).lines().filter_map(job).collect())
}
