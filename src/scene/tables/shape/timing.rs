//! The keys that tie a clip or a sequence to the scene's frames.

use crate::scene::reader::{Flag, Number, Range, Rule, Whole, table};
use crate::scene::tables::animation::{Animation, LARGEST_FRAME_NUMBER};

/// A frame's number is a quotient, so it may fall a rounding error off the file meant for it.
const ROUNDING: f64 = 1e-6;

table! {
    struct Timing {
        /// Starts a clip or a sequence again when it ends. Otherwise its ends hold.
        r#loop: bool = Flag.or("false"),
        /// 2 plays it twice as fast.
        speed: f64 = Number(Range(1e-3, 1e3)).or("1"),
        /// Plays it this many frames later.
        frame_offset: i32 = Whole(-LARGEST_FRAME_NUMBER, LARGEST_FRAME_NUMBER).or("0"),
    }
}

impl Timing {
    /// The seconds within a clip that a frame shows. Frame N is at N/fps, as exporters have it.
    pub(super) fn in_clip(&self, frame: f64, animation: &Animation, [start, end]: [f64; 2]) -> f64 {
        let seconds =
            (frame - f64::from(self.frame_offset)) * animation.frame_seconds() * self.speed;
        match self.r#loop && end > start {
            true => start + (seconds - start).rem_euclid(end - start),
            false => seconds.clamp(start, end),
        }
    }

    /// The frames at which a clip begins and ends, unless it loops.
    pub(super) fn frames_of_clip(&self, animation: &Animation, span: [f64; 2]) -> Option<[f64; 2]> {
        let frame = |seconds: f64| {
            seconds / (animation.frame_seconds() * self.speed) + f64::from(self.frame_offset)
        };
        (!self.r#loop).then(|| span.map(frame))
    }

    /// The two of `count` files about a frame, and the share of the way between them. In a loop the
    /// first follows the last.
    pub(super) fn among_files(
        &self,
        frame: f64,
        first_number: i32,
        count: usize,
    ) -> ([usize; 2], f32) {
        let place = (frame - f64::from(self.frame_offset) - f64::from(first_number)) * self.speed;
        let place = if (place - place.round()).abs() < ROUNDING { place.round() } else { place };
        let place = if self.r#loop {
            place.rem_euclid(count as f64)
        } else {
            place.clamp(0.0, count as f64 - 1.0)
        };
        ([place.floor(), place.ceil()].map(|index| index as usize % count), place.fract() as f32)
    }

    pub(super) fn frames_of_files(&self, first_number: i32, count: usize) -> Option<[f64; 2]> {
        let first = f64::from(first_number) + f64::from(self.frame_offset);
        (!self.r#loop).then_some([first, first + (count as f64 - 1.0) / self.speed])
    }
}
