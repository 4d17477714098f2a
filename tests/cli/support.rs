//! A scratch folder to run the command in, and what comes back from it.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use serde_json::Value;
use tempfile::TempDir;

/// Four frames of a small plume, which take a few hundredths of a second.
pub const TINY_PLUME: &str = r#"
[animation]
frames = 4

[domain]
min = [0, 0, 0]
max = [1, 1.5, 1]
resolution = 24

[[emitter]]
name = "source"
shape.sphere = { center = [0.5, 0.3, 0.5], radius = 0.15 }
velocity = [0, 1, 0]

[render]
width = 32
height = 48
samples = 1
"#;

/// A temporary working directory.
pub struct Folder(TempDir);

impl Folder {
    pub fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    /// A folder that holds [`TINY_PLUME`] as `plume.toml`.
    pub fn with_plume() -> Self {
        let folder = Self::new();
        folder.write("plume.toml", TINY_PLUME);
        folder
    }

    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, contents).unwrap();
    }

    #[track_caller]
    pub fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap_or_else(|cause| panic!("cannot read {name}: {cause}"))
    }

    /// The names in a subfolder, sorted. One that is missing has none.
    pub fn list(&self, name: &str) -> Vec<String> {
        let entries = fs::read_dir(self.path(name)).into_iter().flatten();
        let mut names: Vec<_> =
            entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }

    /// The command, ready to start in this folder.
    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_plumetrace"));
        command.args(arguments).current_dir(self.0.path());
        command
    }

    /// Runs the command with `line` split at spaces.
    pub fn run(&self, line: &str) -> Outcome {
        self.run_with(&line.split_whitespace().collect::<Vec<_>>())
    }

    pub fn run_with(&self, arguments: &[&str]) -> Outcome {
        self.command(arguments).output().unwrap().into()
    }

    /// Runs `line` with `--json`, and returns the object of a run that succeeded.
    #[track_caller]
    pub fn json(&self, line: &str) -> Value {
        self.run(&format!("{line} --json")).succeeds().json()
    }
}

/// How a command ended.
#[derive(Debug)]
pub struct Outcome {
    /// Absent if a signal killed it.
    pub status: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl From<Output> for Outcome {
    fn from(output: Output) -> Self {
        Self {
            status: output.status.code(),
            stdout: String::from_utf8(output.stdout).unwrap(),
            stderr: String::from_utf8(output.stderr).unwrap(),
        }
    }
}

impl Outcome {
    #[track_caller]
    pub fn succeeds(self) -> Self {
        self.exits(0)
    }

    #[track_caller]
    pub fn exits(self, status: i32) -> Self {
        assert_eq!(self.status, Some(status), "stderr was:\n{}", self.stderr);
        self
    }

    /// Asserts that stderr holds `words`.
    #[track_caller]
    pub fn says(self, words: &str) -> Self {
        assert!(self.stderr.contains(words), "no {words:?} in stderr:\n{}", self.stderr);
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap()
    }
}

/// The value of a variable that names an outside program or file. Without it the test is skipped,
/// unless `PLUMETRACE_REQUIRE_OUTSIDE=1` makes that a failure.
pub fn outside(variable: &str) -> Option<PathBuf> {
    let value = std::env::var_os(variable).map(PathBuf::from);
    if value.is_none() {
        let required = std::env::var("PLUMETRACE_REQUIRE_OUTSIDE").is_ok_and(|flag| flag == "1");
        assert!(!required, "{variable} is not set");
        eprintln!("skipped: {variable} is not set");
    }
    value
}
