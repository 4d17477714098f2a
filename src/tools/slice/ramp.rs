//! From a value to its colour.

use glam::Vec3;

/// In sRGB. Lightness rises all the way, so the order survives in grey.
const RISING: [[f32; 3]; 5] =
    [[16., 12., 48.], [46., 68., 134.], [30., 138., 140.], [118., 194., 84.], [250., 226., 70.]];
/// Dark at zero, so that either sign stands out and white marks show on still air.
const SIGNED: [[f32; 3]; 5] =
    [[150., 215., 255.], [45., 105., 200.], [22., 22., 28.], [200., 70., 40.], [255., 205., 130.]];

pub(super) struct Ramp {
    pub low: f32,
    /// Above `low`.
    pub high: f32,
}

impl Ramp {
    pub fn between([low, high]: [f32; 2]) -> Self {
        Self { low, high }
    }

    /// From zero, or evenly about it if a value is negative.
    pub fn fitting(values: impl Iterator<Item = f32>) -> Self {
        let (least, most) =
            values.fold((0f32, 0f32), |(least, most), value| (least.min(value), most.max(value)));
        let high = Some(most.max(-least)).filter(|high| high.is_normal()).unwrap_or(1.0);
        Self { low: if least < 0.0 { -high } else { 0.0 }, high }
    }

    /// Values beyond the ends take the ends' colours.
    pub fn color(&self, value: f32) -> [u8; 3] {
        let stops = if self.low == -self.high { SIGNED } else { RISING };
        let place = ((value - self.low) / (self.high - self.low)).clamp(0.0, 1.0) * 4.0;
        let stop = (place as usize).min(3);
        let color = Vec3::from(stops[stop]).lerp(stops[stop + 1].into(), place - stop as f32);
        color.round().to_array().map(|code| code as u8)
    }
}
