//! Where a simulation is in time, and how its frames are cut into steps.

use serde::{Deserialize, Serialize};

use crate::scene::Animation;
use crate::scene::physics::Advection;

/// Time goes by in intervals: the pieces of the pre-roll, each a frame long at most, and then the
/// frames. A step never spans two.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Clock {
    pub frames_done: u32,
    /// Pieces of the pre-roll that are not finished.
    preroll_left: u64,
    /// Of the interval that is under way.
    steps_done: u32,
    /// In seconds, as are the other times.
    time: f64,
    /// When the last step began; the same as `time` before the first.
    last_step_from: f64,
}

impl Clock {
    pub(super) fn at_start(animation: &Animation) -> Self {
        let time = 0.0 - animation.preroll;
        let preroll_left = preroll_pieces(animation) as u64;
        Self { frames_done: 0, preroll_left, steps_done: 0, time, last_step_from: time }
    }

    /// At the end of a frame, which is taken to have been one step.
    pub(crate) fn after_frames(frames_done: u32, animation: &Animation) -> Self {
        let time = f64::from(frames_done) * animation.frame_seconds();
        let last_step_from = time - animation.frame_seconds();
        Self { frames_done, preroll_left: 0, steps_done: 0, time, last_step_from }
    }

    pub(crate) fn time(&self) -> f64 {
        self.time
    }

    pub(crate) fn steps_done(&self) -> u32 {
        self.steps_done
    }

    pub(super) fn last_step(&self) -> Option<[f64; 2]> {
        (self.last_step_from < self.time).then_some([self.last_step_from, self.time])
    }

    /// The start and the end of the interval that is under way.
    pub(super) fn interval(&self, animation: &Animation) -> [f64; 2] {
        match self.preroll_left {
            0 => [0, 1].map(|more| f64::from(self.frames_done + more) * animation.frame_seconds()),
            left => [left, left - 1]
                .map(|left| -animation.preroll * left as f64 / preroll_pieces(animation)),
        }
    }

    /// Takes the first of `steps_left` equal steps to the interval's end, and gives its two ends.
    pub(super) fn tick(&mut self, animation: &Animation, steps_left: f64) -> [f64; 2] {
        let [_, end] = self.interval(animation);
        self.last_step_from = self.time;
        if steps_left > 1.0 {
            self.time += (end - self.time) / steps_left;
            self.steps_done += 1;
        } else {
            (self.time, self.steps_done) = (end, 0);
            match self.preroll_left {
                0 => self.frames_done += 1,
                _ => self.preroll_left -= 1,
            }
        }
        [self.last_step_from, self.time]
    }
}

fn preroll_pieces(animation: &Animation) -> f64 {
    (animation.preroll / animation.frame_seconds()).ceil()
}

/// One advection's place in its step. Only a step with reflection has halves.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Part {
    Whole,
    FirstHalf,
    SecondHalf,
}

/// The advections that make up a step, each with its start and its end.
pub(super) fn parts(advection: Advection, [from, to]: [f64; 2]) -> Vec<(Part, [f64; 2])> {
    let middle = from.midpoint(to);
    match advection {
        Advection::SemiLagrangian | Advection::MacCormack => vec![(Part::Whole, [from, to])],
        Advection::Reflection => {
            vec![(Part::FirstHalf, [from, middle]), (Part::SecondHalf, [middle, to])]
        }
    }
}
