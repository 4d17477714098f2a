//! A PNG as a particle's picture, which can be averaged over any rectangle at a fixed cost.

use std::io::Cursor;

use glam::{DVec4, Vec2, Vec3, Vec4};
use image::codecs::png::PngDecoder;
use image::{DynamicImage, ImageDecoder};

use super::FormatError;
use super::color_space::srgb_to_linear;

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
        let damaged = |cause| FormatError(format!("it is not a whole PNG: {cause}"));
        let decoder = PngDecoder::new(Cursor::new(bytes)).map_err(damaged)?;
        let [width, height] = <[u32; 2]>::from(decoder.dimensions()).map(|side| side as usize);
        let most = Self::LONGEST_SIDE;
        if width.max(height) > most {
            let fault = format!("it has {width}×{height} pixels, over the limit of {most} a side");
            return Err(FormatError(fault));
        }
        let picture = DynamicImage::from_decoder(decoder).map_err(damaged)?.into_rgba16();
        let mut sums = vec![DVec4::ZERO; (width + 1) * (height + 1)];
        for (y, row) in picture.rows().enumerate() {
            let mut run = DVec4::ZERO;
            for (x, codes) in row.enumerate() {
                let [red, green, blue, alpha] = codes.0.map(|code| f32::from(code) / 65535.0);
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

#[cfg(test)]
mod tests {
    use png::{BitDepth, ColorType};

    use super::*;

    /// Two pixels side by side. `transparency` is the tRNS chunk.
    fn encoded(color: ColorType, depth: BitDepth, transparency: &[u8], row: &[u8]) -> Vec<u8> {
        let mut bytes = Vec::new();
        let mut encoder = png::Encoder::new(&mut bytes, 2, 1);
        encoder.set_color(color);
        encoder.set_depth(depth);
        if color == ColorType::Indexed {
            encoder.set_palette(&[255, 255, 255, 255, 0, 0][..]);
        }
        if !transparency.is_empty() {
            encoder.set_trns(transparency);
        }
        encoder.write_header().unwrap().write_image_data(row).unwrap();
        bytes
    }

    #[test]
    fn every_kind_of_png_gives_its_colours_and_its_alpha() {
        use BitDepth::{Eight, One, Sixteen, Two};
        use ColorType::{Grayscale, GrayscaleAlpha, Indexed, Rgb, Rgba};
        let (black, red) = (Vec4::W, Vec4::X + Vec4::W);
        // The sRGB code 128 is 0.21586 in linear light.
        let grey = Vec3::splat(0.21586).extend(1.0);
        for (color, depth, transparency, row, right) in [
            (Grayscale, One, &[][..], &[0b1000_0000][..], black),
            (Grayscale, Eight, &[], &[255, 128], grey),
            (Grayscale, Eight, &[0, 128], &[255, 128], Vec4::ZERO),
            (Grayscale, Sixteen, &[], &[255, 255, 128, 128], grey),
            (GrayscaleAlpha, Eight, &[], &[255, 255, 128, 51], 0.2 * grey),
            (Indexed, Two, &[], &[0b0001_0000], red),
            (Indexed, Eight, &[255, 51], &[0, 1], 0.2 * red),
            (Rgb, Eight, &[0, 255, 0, 0, 0, 0], &[255, 255, 255, 255, 0, 0], Vec4::ZERO),
            (Rgba, Eight, &[], &[255, 255, 255, 255, 255, 0, 0, 51], 0.2 * red),
        ] {
            let sprite = Sprite::decode(&encoded(color, depth, transparency, row)).unwrap();
            for (start, expected) in [(0.0, Vec4::ONE), (0.5, right)] {
                let mean = 2.0 * sprite.integral(Vec2::X * start, Vec2::new(start + 0.5, 1.0));
                assert!(mean.abs_diff_eq(expected, 1e-5), "{color:?}, {depth:?}: {mean}");
            }
        }
    }

    #[test]
    fn a_png_that_is_cut_in_its_pixels_is_refused() {
        let bytes = encoded(ColorType::Grayscale, BitDepth::Eight, &[], &[1, 2]);
        let pixels = bytes.windows(4).position(|name| name == b"IDAT").unwrap() + 4;
        for length in 0..pixels + 4 {
            assert!(Sprite::decode(&bytes[..length]).unwrap_err().0.contains("not a whole PNG"));
        }
    }
}
