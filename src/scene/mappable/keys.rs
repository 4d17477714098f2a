//! Values given at a few moments, and eased between them.

use glam::DVec3;

use super::moment::Moment;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::scene) enum Ease {
    Linear,
    /// Comes to rest at each key.
    Smooth,
    /// Holds each value until the next key.
    Step,
    /// Passes through each key without a kink.
    Spline,
}

#[derive(Clone, Debug)]
pub(super) struct Keys {
    /// At least one, at moments that rise.
    pub keys: Vec<(f64, DVec3)>,
    /// The moments are frame numbers and not seconds.
    pub in_frames: bool,
    pub ease: Ease,
}

impl Keys {
    /// A frame's time is a quotient, so it may fall a rounding error short of a key meant for it.
    const ROUNDING: f64 = 1e-9;

    /// The first and last values hold before and after the keys.
    pub fn at(&self, moment: Moment) -> DVec3 {
        let now = if self.in_frames { moment.frame } else { moment.time };
        let passed = self.keys.partition_point(|(at, _)| *at <= now + Self::ROUNDING);
        let (start, from) = self.keys[passed.saturating_sub(1)];
        let Some(&(end, to)) = self.keys.get(passed).filter(|_| passed > 0) else {
            return from;
        };
        let share = ((now - start) / (end - start)).clamp(0.0, 1.0);
        let eased = match self.ease {
            Ease::Linear => share,
            Ease::Smooth => share * share * (3.0 - 2.0 * share),
            Ease::Step => 0.0,
            Ease::Spline => {
                // Hermite's cubic, as the straight line and what the slopes add to it.
                let [leaving, arriving] = [passed - 1, passed]
                    .map(|index| self.slope(index) * (end - start) - (to - from));
                let bend = (leaving * (1.0 - share) - arriving * share) * share * (1.0 - share);
                return from + (to - from) * share + bend;
            }
        };
        from + (to - from) * eased
    }

    /// That of the parabola through a key and its two nearest, so a thrown thing's path is exact.
    fn slope(&self, index: usize) -> DVec3 {
        let chord = |[from, to]: [(f64, DVec3); 2]| (to.1 - from.1) / (to.0 - from.0);
        let first = index.saturating_sub(1).min(self.keys.len().saturating_sub(3));
        let [a, b, c, ..] = self.keys[first..] else { return chord([self.keys[0], self.keys[1]]) };
        let curvature = (chord([b, c]) - chord([a, b])) / (c.0 - a.0);
        chord([a, b]) + curvature * (2.0 * self.keys[index].0 - a.0 - b.0)
    }
}
