//! `[animation]`: which frames there are, and what time each shows.

use crate::scene::mappable::Moment;
use crate::scene::reader::{Number, Origin, Problem, Range, Rule, Whole, table};

pub(super) const MOST_FRAMES: u32 = 1_000_000;
/// Above a day of timecode at 60 frames a second, and exact as the `f32` of `$frame`.
pub(super) const LARGEST_FRAME_NUMBER: i32 = 10_000_000;

table! {
    struct AnimationKeys {
        /// How many frames. By default 72, or those on disk for a `[volume]`.
        frames: Option<u32> = Whole(1, MOST_FRAMES).optional(),
        /// Frames per second of playback.
        fps: f64 = Number(Range(0.01, 1e6)).or("24"),
        /// The number of the first frame, which shows time 1/fps. By default 1.
        first_frame: Option<i32> = Whole(-LARGEST_FRAME_NUMBER, LARGEST_FRAME_NUMBER).optional(),
        /// Simulated seconds per second of playback.
        time_scale: f64 = Number(Range(1e-6, 1e6)).or("1"),
        /// Seconds simulated before time 0 and not written.
        preroll: (f64, Origin) = Number(Range::NOT_NEGATIVE).or("0").located(),
    }
}

/// Ties frame numbers to the solver's time.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Animation {
    /// At least 1.
    pub frames: u32,
    pub fps: f64,
    pub first_frame: i32,
    pub time_scale: f64,
    /// In seconds of the solver's time.
    pub preroll: f64,
}

impl Animation {
    /// The solver's seconds from one frame to the next.
    pub(crate) fn frame_seconds(&self) -> f64 {
        self.time_scale / self.fps
    }

    /// The solver's time that a frame shows.
    pub(crate) fn time_of(&self, frame: i32) -> f64 {
        (f64::from(frame) - f64::from(self.first_frame) + 1.0) * self.time_scale / self.fps
    }

    /// The same between frames.
    pub(crate) fn time_between(&self, frame: f64) -> f64 {
        (frame - f64::from(self.first_frame - 1)) * self.frame_seconds()
    }

    pub(crate) fn last_frame(&self) -> i32 {
        self.first_frame + (self.frames as i32 - 1)
    }

    pub(in crate::scene) fn at_frame(&self, frame: i32) -> Moment {
        Moment::new(self.time_of(frame), frame.into())
    }

    pub(in crate::scene) fn at_time(&self, time: f64) -> Moment {
        Moment::new(time, time / self.frame_seconds() + f64::from(self.first_frame - 1))
    }
}

impl AnimationKeys {
    /// `on_disk` are the frames of a `[volume]`, in order, which stand in for what is not given.
    pub fn resolve(&self, on_disk: &[i32]) -> Result<Animation, Problem> {
        let first_frame = self.first_frame.or(on_disk.first().copied()).unwrap_or(1);
        let up_to_last = on_disk.last().map(|last| (last - first_frame).max(0) as u32 + 1);
        let animation = Animation {
            frames: self.frames.or(up_to_last).unwrap_or(72),
            fps: self.fps,
            first_frame,
            time_scale: self.time_scale,
            preroll: self.preroll.0,
        };
        if animation.preroll / animation.frame_seconds() > f64::from(MOST_FRAMES) {
            return Err(self
                .preroll
                .1
                .problem(format!("is over the limit of {MOST_FRAMES} frames")));
        }
        Ok(animation)
    }
}
