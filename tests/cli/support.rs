//! A scratch folder to run the command in, and what comes back from it.

use std::fs;
use std::io::{BufRead, BufReader, Cursor};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStderr, Command, Output, Stdio};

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

    /// Asserts that two subfolders hold the same files, bit for bit. It does not look deeper.
    #[track_caller]
    pub fn assert_same_files(&self, first: &str, second: &str) {
        assert_eq!(self.list(first), self.list(second));
        assert!(!self.list(first).is_empty(), "{first} is empty");
        for name in self.list(first).iter().filter(|name| self.path(first).join(name).is_file()) {
            let same =
                self.read(&format!("{first}/{name}")) == self.read(&format!("{second}/{name}"));
            assert!(same, "{name} differs between {first} and {second}");
        }
    }

    /// A PNG's width, and its green values.
    pub fn green(&self, name: &str) -> (usize, Vec<u8>) {
        let mut reader = png::Decoder::new(Cursor::new(self.read(name))).read_info().unwrap();
        let mut codes = vec![0; reader.output_buffer_size().unwrap()];
        let frame = reader.next_frame(&mut codes).unwrap();
        (
            frame.width as usize,
            codes.chunks(frame.color_type.samples()).map(|pixel| pixel[1]).collect(),
        )
    }

    /// An EXR's red, green, blue and alpha, row after row.
    pub fn exr(&self, name: &str) -> Vec<glam::Vec4> {
        let picture = image::load_from_memory(&self.read(name)).unwrap().into_rgba32f();
        picture.pixels().map(|pixel| pixel.0.into()).collect()
    }

    /// One of an EXR's channels, row after row.
    #[track_caller]
    pub fn channel(&self, name: &str, channel: &str) -> Vec<f32> {
        let file = exr::prelude::read_first_flat_layer_from_file(self.path(name)).unwrap();
        let found = file.layer_data.channel_data.list.iter().find(|it| it.name == *channel);
        found
            .unwrap_or_else(|| panic!("{name} has no {channel}"))
            .sample_data
            .values_as_f32()
            .collect()
    }

    pub fn picture(&self, name: &str) -> image::DynamicImage {
        image::load_from_memory(&self.read(name)).unwrap()
    }

    /// Writes a sky with a colour for each column and row, in the format that its name asks for.
    pub fn write_sky(&self, name: &str, width: u32, color: impl Fn(u32, u32) -> [f32; 3]) {
        let sky = image::Rgb32FImage::from_fn(width, width / 2, |x, y| color(x, y).into());
        sky.save(self.path(name)).unwrap();
    }

    /// Runs `script` in a shell, in which `plumetrace` is the command.
    #[cfg(unix)]
    pub fn shell(&self, script: &str) -> Outcome {
        let script = format!("plumetrace() {{ exec \"$0\" \"$@\"; }}; {script}");
        let mut shell = Command::new("sh");
        shell.args(["-c", &script, env!("CARGO_BIN_EXE_plumetrace")]).current_dir(self.0.path());
        shell.output().unwrap().into()
    }

    /// Starts `line`, and returns once it has written `words` on stderr.
    pub fn start_until(&self, line: &str, words: &str) -> Running {
        Running::start_until(self.command(&line.split_whitespace().collect::<Vec<_>>()), words)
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

/// A command that is still at work. It is killed when this is dropped.
pub struct Running {
    child: Child,
    stderr: BufReader<ChildStderr>,
}

impl Running {
    /// Starts `command`, and returns once it has written `words` on stderr.
    pub fn start_until(mut command: Command, words: &str) -> Self {
        let mut child = command.stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
        let mut running = Self { stderr: BufReader::new(child.stderr.take().unwrap()), child };
        running.read_until(words);
        running
    }

    /// Starts `command`, and returns with the first line of its stdout.
    pub fn start_with_line(mut command: Command) -> (Self, String) {
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let mut line = String::new();
        BufReader::new(child.stdout.take().unwrap()).read_line(&mut line).unwrap();
        (Self { stderr: BufReader::new(child.stderr.take().unwrap()), child }, line)
    }

    /// Returns once it has written `words` on stderr.
    pub fn read_until(&mut self, words: &str) {
        let mut said = String::new();
        while !said.contains(words) {
            assert!(self.stderr.read_line(&mut said).unwrap() > 0, "it ended with:\n{said}");
        }
    }

    /// Sends a signal, such as `INT`, and waits for the end.
    #[cfg(unix)]
    pub fn signal(mut self, name: &str) -> Outcome {
        let kill = format!("kill -{name} {}", self.child.id());
        assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());
        let stderr = std::io::read_to_string(&mut self.stderr).unwrap();
        Outcome { status: self.child.wait().unwrap().code(), stdout: String::new(), stderr }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        self.child.kill().and_then(|()| self.child.wait()).unwrap();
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
