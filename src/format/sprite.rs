//! A PNG as a particle's picture, which can be averaged over any rectangle at a fixed cost.

use glam::{DVec4, Vec2, Vec3, Vec4};

use super::view::srgb_to_linear;
use super::{FormatError, png};

/// A summed-area table (Crow 1984) of linear, premultiplied colour.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Sprite {
    size: [usize; 2],
    /// At each pixel's corner, the integral above and to the left, over a sprite of area 1.
    sums: Vec<DVec4>,
}

impl Sprite {
    const LONGEST_SIDE: usize = 1024;

    pub(crate) fn decode(bytes: &[u8]) -> Result<Self, FormatError> {
        let picture = png::decode(bytes)?;
        let (width, height, most) = (picture.width, picture.height, Self::LONGEST_SIDE);
        if width.max(height) > most {
            let fault = format!("it has {width}×{height} pixels, over the limit of {most} a side");
            return Err(FormatError(fault));
        }
        let mut sums = vec![DVec4::ZERO; (width + 1) * (height + 1)];
        for (y, row) in picture.pixels.chunks(width).enumerate() {
            let mut run = DVec4::ZERO;
            for (x, codes) in row.iter().enumerate() {
                let [red, green, blue, alpha] = codes.map(|code| f32::from(code) / 255.0);
                let color = Vec3::from([red, green, blue].map(srgb_to_linear)).extend(1.0) * alpha;
                run += color.as_dvec4() / (width * height) as f64;
                let above = y * (width + 1) + x + 1;
                sums[above + width + 1] = sums[above] + run;
            }
        }
        Ok(Self { size: [width, height], sums })
    }

    /// Its width and height, as shares of the longer.
    pub(crate) fn proportions(&self) -> Vec2 {
        let size = Vec2::from(self.size.map(|side| side as f32));
        size / size.max_element()
    }

    /// The integral over a rectangle. The sprite runs from 0 at its top left to 1.
    pub(crate) fn integral(&self, low: Vec2, high: Vec2) -> Vec4 {
        let sum =
            self.sum_to(high.x, high.y) - self.sum_to(low.x, high.y) - self.sum_to(high.x, low.y)
                + self.sum_to(low.x, low.y);
        sum.as_vec4().max(Vec4::ZERO)
    }

    fn sum_to(&self, x: f32, y: f32) -> DVec4 {
        let [(x, across), (y, down)] =
            [(x, self.size[0]), (y, self.size[1])].map(|(share, side)| {
                let place = f64::from(share.clamp(0.0, 1.0)) * side as f64;
                let pixel = (place as usize).min(side - 1);
                (pixel, place - pixel as f64)
            });
        let row = |y: usize| {
            let left = y * (self.size[0] + 1) + x;
            self.sums[left].lerp(self.sums[left + 1], across)
        };
        row(y).lerp(row(y + 1), down)
    }
}
