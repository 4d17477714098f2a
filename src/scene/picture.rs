//! A picture's look together with how things move in it: while the shutter is open, and by the next.

use super::loaded::Loaded;
use super::look::{Camera, Instant, Look};
use super::mappable::Moment;
use super::reader::Problem;

/// The exposure is taken at the middles of so many parts. The picture's own moment is the middle one.
const PARTS: usize = 9;
/// A step from one part to the next that is this many times any other is a cut, and no motion.
const CUT: f32 = 10.0;

impl Loaded {
    /// If it `is_retimed`, its things are at the moment that `[playback]` shows, and the rest at its own.
    pub fn picture(&self, moment: Moment, is_retimed: bool) -> Result<Look, Problem> {
        let (animation, playback) = (&self.animation, &self.keys.playback);
        let (mut simulated, mut seconds) = (moment, animation.frame_seconds());
        if is_retimed {
            let frame = playback.shown(moment.frame as i32, animation)?.moment;
            let time = animation.time_between(frame);
            (simulated, seconds) =
                (Moment { time, frame, ..moment }, playback.seconds_in(moment, animation));
        }
        let look = self.look_at(moment, simulated, seconds)?;
        let own = instant(&look);
        let after = |frames: f64| {
            let later = |moment: Moment, seconds: f64| Moment {
                time: moment.time + frames * seconds,
                frame: moment.frame + frames * seconds / animation.frame_seconds(),
                ..moment
            };
            // Values need only be sound in the frames. Where they are not, things stand still.
            let look = self.look_at(
                later(moment, animation.frame_seconds()),
                later(simulated, seconds),
                0.0,
            );
            look.map_or_else(|_| own.clone(), |look| instant(&look))
        };

        let (share, mut exposure) = (f64::from(self.shutter(moment)?), Vec::new());
        if share > 0.0 {
            exposure.extend((0..PARTS).map(|part| {
                match (part as f64 + 0.5) / PARTS as f64 - 0.5 {
                    0.0 => own.clone(),
                    offset => after(offset * share),
                }
            }));
            leave_out_cuts(&mut exposure);
        }
        if exposure.iter().all(|instant| *instant == own) {
            exposure.clear();
        }
        Ok(Look {
            exposure,
            next: look.layers.motion.then(|| (after(1.0), seconds as f32)),
            ..look
        })
    }
}

fn instant(look: &Look) -> Instant {
    let solids = look.solids.iter().map(|solid| solid.shape.clone()).collect();
    Instant { camera: look.camera, lens: look.lens, solids }
}

/// The camera and each solid stay as they were, beyond a cut of theirs.
fn leave_out_cuts(instants: &mut [Instant]) {
    let camera_step = |from: &Instant, to: &Instant| {
        let zoom =
            (from.lens.orthographic.unwrap_or(0.0) - to.lens.orthographic.unwrap_or(0.0)).abs();
        let step = |(from, to): (Camera, Camera)| {
            let turn = from.up.angle_between(to.up)
                + (from.fov_degrees - to.fov_degrees).to_radians().abs();
            from.position.distance(to.position)
                + from.look_at.distance(to.look_at)
                + turn * from.position.distance(from.look_at)
        };
        zoom + from.camera.zip(to.camera).map_or(0.0, step)
    };
    for (lost, kept) in beyond_cut(instants, camera_step) {
        (instants[lost].camera, instants[lost].lens) = (instants[kept].camera, instants[kept].lens);
    }
    for solid in 0..instants[0].solids.len() {
        for (lost, kept) in
            beyond_cut(instants, |from, to| from.solids[solid].travel(&to.solids[solid]))
        {
            instants[lost].solids[solid] = instants[kept].solids[solid].clone();
        }
    }
}

/// Each instant that a cut parts from the middle one, with the nearest that it does not.
fn beyond_cut(
    instants: &[Instant],
    step: impl Fn(&Instant, &Instant) -> f32,
) -> Vec<(usize, usize)> {
    let mut steps =
        Vec::from_iter(instants.windows(2).map(|pair| step(&pair[0], &pair[1])).zip(0..));
    steps.sort_by(|a, b| b.0.total_cmp(&a.0));
    let (lost, kept) = match steps[..] {
        [(longest, _), (second, _), ..] if longest <= CUT * second => return Vec::new(),
        [(_, before), ..] if before < PARTS / 2 => (0..before + 1, before + 1),
        [(_, before), ..] => (before + 1..PARTS, before),
        [] => return Vec::new(),
    };
    lost.map(|lost| (lost, kept)).collect()
}
