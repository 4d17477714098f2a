//! What the pipeline reuses is what it would have made.

mod every_key;
mod forms;

use std::fs;
use std::path::Path;

use super::*;
use crate::scene::Scene;

/// Does something after each frame, given its number.
struct AfterFrame<F>(F);

impl<F: FnMut(i32)> Observer for AfterFrame<F> {
    fn note(&mut self, _text: &str) {}

    fn warn(&mut self, _text: &str) {}

    fn frame(&mut self, done: &FrameDone) -> Result<(), Failure> {
        (self.0)(done.number);
        Ok(())
    }
}

fn run(job: &Job) -> Result<Report, Failure> {
    execute(job, &mut AfterFrame(|_| ()))
}

#[test]
fn a_movie_takes_no_frame_that_another_render_replaced() {
    let job = |albedo: &str, out: &Path| {
        let text = include_str!("../../../tests/faults/files/tiny.toml");
        let scene = Scene::parse("tiny", &format!("{text}[smoke]\nalbedo = {albedo}")).unwrap();
        Job { cache: None, ..Job::new(scene, "tiny", out.to_owned()) }
    };
    let [shared, alone] = [(); 2].map(|()| tempfile::tempdir().unwrap());
    let red = job("[1, 0, 0]", shared.path());
    let blue = Job { frames: vec![2], ..job("[0, 0, 1]", shared.path()) };
    let overlap = |number| _ = (number == 6).then(|| run(&blue).unwrap());
    let failure = execute(&red, &mut AfterFrame(overlap)).unwrap_err();
    assert!(failure.to_string().contains("tiny.0002.png was replaced"), "{failure}");

    run(&red).unwrap();
    run(&job("[1, 0, 0]", alone.path())).unwrap();
    let [found, wanted] = [&shared, &alone].map(|out| fs::read(out.path().join("tiny.gif")));
    assert!(found.unwrap() == wanted.unwrap());
}

#[test]
fn a_loop_keeps_its_cache_locked_until_its_frames_are_read_back() {
    let text = include_str!("../../../tests/faults/files/tiny.toml");
    let scene = Scene::parse("tiny", &format!("{text}[playback]\nloop = 2")).unwrap();
    let out = tempfile::tempdir().unwrap();
    let job = Job::new(scene, "tiny", out.path().to_owned());
    let is_locked = || job.open_cache().unwrap().lock(&job.cancellation).is_err();
    execute(&job, &mut AfterFrame(|number| assert!(is_locked(), "at picture {number}"))).unwrap();
}
