//! Tracked cameras in Nuke's .chan text: a line of `frame tx ty tz rx ry rz [fov]` for each frame.

use glam::{Quat, Vec3};

use super::text;

/// Room for some 150,000 frames.
pub(crate) const MOST_BYTES: u64 = 16 << 20;
const LARGEST_NUMBER: f64 = 1e9;

/// The fixed axes that a camera turns about, first to last.
pub(crate) type RotationOrder = [usize; 3];

/// At least one line, at frames that rise.
#[derive(Debug)]
pub(crate) struct Track(Vec<Line>);

#[derive(Clone, Copy, Debug)]
struct Line {
    frame: f64,
    position: Vec3,
    /// About X, Y and Z, whichever order they turn in.
    degrees: Vec3,
    fov_degrees: Option<f32>,
}

/// Unrotated, the camera faces along −Z with +Y up.
pub(crate) struct Pose {
    pub position: Vec3,
    pub rotation: Quat,
    /// Vertical.
    pub fov_degrees: Option<f32>,
}

impl Track {
    pub(crate) fn decode(bytes: &[u8]) -> Result<Self, String> {
        let mut lines: Vec<Line> = Vec::new();
        for (text, number) in text::lines(&text::decode(bytes)) {
            let text = text::without_comment(text);
            if text.is_empty() {
                continue;
            }
            let line = Line::decode(text).map_err(|cause| format!("line {number} {cause}"))?;
            if let Some(before) = lines.last().filter(|before| before.frame >= line.frame) {
                return Err(format!(
                    "line {number} has frame {} after {}",
                    line.frame, before.frame
                ));
            }
            lines.push(line);
        }
        if lines.is_empty() { Err("it has no frames".to_owned()) } else { Ok(Self(lines)) }
    }

    /// The first and the last.
    pub(crate) fn frames(&self) -> (f64, f64) {
        (self.0[0].frame, self.0[self.0.len() - 1].frame)
    }

    /// Whether any line gives a field of view.
    pub(crate) fn has_fov(&self) -> bool {
        self.0.iter().any(|line| line.fov_degrees.is_some())
    }

    /// Blends across frames that the file skips, and holds still beyond its ends.
    pub(crate) fn at(&self, frame: f64, order: RotationOrder) -> Pose {
        let passed = self.0.partition_point(|line| line.frame <= frame);
        let [from, to] =
            [passed.saturating_sub(1), passed.min(self.0.len() - 1)].map(|i| self.0[i]);
        let span = to.frame - from.frame;
        let share = if span > 0.0 { ((frame - from.frame) / span) as f32 } else { 0.0 };
        Pose {
            position: from.position.lerp(to.position, share),
            rotation: from.rotation(order).slerp(to.rotation(order), share),
            fov_degrees: from
                .fov_degrees
                .map(|fov| fov + (to.fov_degrees.unwrap_or(fov) - fov) * share),
        }
    }
}

impl Line {
    fn decode(text: &str) -> Result<Self, String> {
        let number = |word: &str| match text::number::<f64>(word)? {
            number if number.abs() <= LARGEST_NUMBER => Ok(number),
            _ => Err(format!("has `{word:.40}` where a number within ±1e9 belongs")),
        };
        let numbers = text.split_whitespace().map(number).collect::<Result<Vec<_>, _>>()?;
        if !(7..=8).contains(&numbers.len()) {
            return Err(format!(
                "has {} numbers, not frame tx ty tz rx ry rz [fov]",
                numbers.len()
            ));
        }
        let fov_degrees = numbers.get(7).map(|fov| *fov as f32);
        if let Some(fov) = fov_degrees.filter(|fov| !(0.001..=179.0).contains(fov)) {
            return Err(format!("has a field of view of {fov}, not from 0.001 to 179 degrees"));
        }
        let vector = |first: usize| glam::DVec3::from_slice(&numbers[first..]).as_vec3();
        Ok(Self { frame: numbers[0], position: vector(1), degrees: vector(4), fov_degrees })
    }

    fn rotation(&self, order: RotationOrder) -> Quat {
        let turn =
            |axis: usize| Quat::from_axis_angle(Vec3::AXES[axis], self.degrees[axis].to_radians());
        turn(order[2]) * turn(order[1]) * turn(order[0])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_track_is_the_same_in_utf_16_and_with_any_line_ends() {
        let clean = include_str!("../../tests/inputs/meshes/ref.chan");
        let utf_16 = include_bytes!("../../tests/inputs/meshes/utf16.chan");
        for bytes in [clean.as_bytes(), utf_16, clean.replace('\n', "\r").as_bytes()] {
            let track = Track::decode(bytes).unwrap();
            let last = track.at(12.0, [2, 0, 1]);
            assert_eq!(track.frames(), (1.0, 12.0));
            assert_eq!((last.position, last.fov_degrees), (Vec3::new(0.9, 0.8, 3.0), Some(30.0)));
        }
    }
}
