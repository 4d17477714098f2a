//! `[playback]`: which simulated moment each picture shows.

use super::animation::{Animation, MOST_FRAMES};
use crate::scene::mappable::{Mappable, Mapped, Moment};
use crate::scene::reader::{Origin, Problem, Range, Rule, Whole, show, table};

/// In frames. An expression works in `f32`, so a moment may fall a rounding error off a whole frame.
const ROUNDING: f64 = 1e-4;

table! {
    struct PlaybackKeys {
        /// The simulated moment that each picture shows, in seconds. `$time` and `$frame` are the picture's.
        time: Option<Mappable> = Mapped::number(Range::ANY).optional(),
        /// How many pictures. By default as many as there are frames, less `loop`.
        frames: Option<(u32, Origin)> = Whole(1, MOST_FRAMES).located().optional(),
        /// This many moments past the last picture fade into the first pictures, to make a loop.
        r#loop: (u32, Origin) = Whole(0, MOST_FRAMES).or("0").located(),
    }
}

/// What one picture shows, in frame numbers that may be fractions.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Shown {
    pub moment: f64,
    /// At the start of a loop: the moment past its end, and the share of the picture that it still has.
    pub fading: Option<(f64, f32)>,
}

impl Shown {
    /// The simulated frames that it is made from. A moment before the first is traced back from that.
    pub(crate) fn frames(&self, animation: &Animation) -> impl Iterator<Item = i32> + use<> {
        let (first, moments) =
            (animation.first_frame, [self.moment].into_iter().chain(self.fading.map(|it| it.0)));
        moments.flat_map(|it| [it.floor(), it.ceil()]).map(move |frame| (frame as i32).max(first))
    }
}

impl PlaybackKeys {
    pub fn is_given(&self) -> bool {
        self.time.is_some() || self.frames.is_some() || self.r#loop.0 > 0
    }

    pub fn pictures(&self, animation: &Animation) -> u32 {
        self.frames.as_ref().map_or(animation.frames.saturating_sub(self.r#loop.0), |it| it.0)
    }

    /// Finds every picture's moment to be among the frames.
    pub fn review(&self, animation: &Animation) -> Result<(), Problem> {
        let (pictures, (fading, origin)) = (self.pictures(animation), &self.r#loop);
        if *fading > pictures {
            let fault =
                format!("is {fading} frames, which is longer than the shot's {pictures} pictures");
            return Err(origin
                .problem(fault)
                .note("the frames that fade are not pictures of their own")
                .help("shorten it, or raise `playback.frames` or `animation.frames`"));
        }
        (0..pictures as i32)
            .try_for_each(|nth| self.shown(animation.first_frame + nth, animation).map(drop))
    }

    pub fn shown(&self, picture: i32, animation: &Animation) -> Result<Shown, Problem> {
        let (nth, fading) = (picture.abs_diff(animation.first_frame) + 1, self.r#loop.0);
        let past_the_end = || self.moment(picture + self.pictures(animation) as i32, animation);
        // It is eased, so that the fade neither starts nor ends with a jolt.
        let eased = |share: f32| 1.0 - share * share * (3.0 - 2.0 * share);
        Ok(Shown {
            moment: self.moment(picture, animation)?,
            fading: (nth <= fading)
                .then(past_the_end)
                .transpose()?
                .map(|it| (it, eased(nth as f32 / (fading + 1) as f32))),
        })
    }

    fn moment(&self, picture: i32, animation: &Animation) -> Result<f64, Problem> {
        let (now, last) = (animation.at_frame(picture), animation.last_frame());
        let frame = self
            .time
            .as_ref()
            .map_or(Ok(now.frame), |key| Ok(animation.at_time(key.value(now)?.x).frame))?;
        let since_start = frame - f64::from(animation.first_frame - 1);
        let rounding = ROUNDING.max(4.0 * f64::from(f32::EPSILON) * since_start);
        let frame = if (frame - frame.round()).abs() < rounding { frame.round() } else { frame };
        if (f64::from(animation.first_frame - 1)..=f64::from(last)).contains(&frame) {
            return Ok(frame);
        }
        let origin =
            self.time.as_ref().map(|key| &key.origin).or(self.frames.as_ref().map(|it| &it.1));
        let (time, end) = (show(animation.time_between(frame)), show(animation.time_of(last)));
        let problem = origin.unwrap_or(&self.r#loop.1).problem(format!(
            "has picture {picture} show {time} s, but the frames run from 0 to {end} s"
        ));
        let problem = problem.help("keep `playback.time` within them, lower `playback.frames`, or raise `animation.frames`");
        Err(if self.r#loop.0 > 0 {
            problem.note("a loop reads on past its last picture")
        } else {
            problem
        })
    }

    /// The simulated seconds that pass in a picture's frame, which motion goes by. They are negative in reverse.
    pub fn seconds_in(&self, picture: Moment, animation: &Animation) -> f64 {
        let Some(time) = &self.time else { return animation.frame_seconds() };
        let at = |offset: f64| {
            time.value(animation.at_time(picture.time + offset * animation.frame_seconds()))
        };
        // At a cut, the slope on the gentler side is the picture's own.
        let slope = |side: f64| Some(4.0 * side * (at(0.25 * side).ok()?.x - at(0.0).ok()?.x));
        let slopes = [-1.0, 1.0].into_iter().filter_map(slope);
        let moving =
            slopes.filter(|slope| *slope != 0.0).min_by(|a, b| a.abs().total_cmp(&b.abs()));
        moving.unwrap_or(0.0)
    }
}
