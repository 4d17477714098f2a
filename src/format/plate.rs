//! A frame of footage, which goes behind a picture.

use std::io::{BufRead, Cursor, Seek};

use glam::Vec3;
use image::imageops::{self, FilterType};
use image::{ColorType, ImageError, ImageReader};

use super::color_space::srgb_to_linear;
use super::{ColorSpace, FormatError};

/// The largest half. It keeps an infinite pixel from spreading as a plate is scaled.
const BRIGHTEST: f32 = 65_504.0;

pub(crate) struct Plate {
    /// Linear Rec. 709, for each pixel of the picture.
    pub colors: Vec<Vec3>,
    /// It holds a scene's light, as an EXR does, and not a screen's colours.
    pub needs_view: bool,
}

/// Every decoder is compiled for each type that it reads from, so they are given only this one.
trait Input: BufRead + Seek {}
impl<T: BufRead + Seek> Input for T {}

fn reader_of(file: &mut dyn Input) -> Result<ImageReader<&mut dyn Input>, FormatError> {
    ImageReader::new(file).with_guessed_format().map_err(FormatError::new)
}

impl Plate {
    /// From the header alone.
    pub fn size_of(mut file: impl BufRead + Seek) -> Result<[u32; 2], FormatError> {
        Ok(reader_of(&mut file)?.into_dimensions().map_err(unreadable)?.into())
    }

    /// Scaled to a picture's `size`. A file of floats has the primaries of `space`, and any other is sRGB.
    pub fn decode(bytes: &[u8], size: [u32; 2], space: ColorSpace) -> Result<Self, FormatError> {
        let picture = reader_of(&mut Cursor::new(bytes))?.decode().map_err(unreadable)?;
        let needs_view = matches!(picture.color(), ColorType::Rgb32F | ColorType::Rgba32F);
        let mut linear = picture.into_rgb32f();
        for value in linear.iter_mut() {
            *value = match *value {
                light if needs_view => {
                    if light > 0.0 {
                        light.min(BRIGHTEST)
                    } else {
                        0.0
                    }
                }
                code => srgb_to_linear(code),
            };
        }
        if <[u32; 2]>::from(linear.dimensions()) != size {
            // The filter keeps values within 0 and 1. A power of two changes none of their digits.
            const SCALE: f32 = 65_536.0;
            linear.iter_mut().for_each(|value| *value /= SCALE);
            linear = imageops::resize(&linear, size[0], size[1], FilterType::Triangle);
            linear.iter_mut().for_each(|value| *value *= SCALE);
        }
        let to_rec_709 = if needs_view { space } else { ColorSpace::Rec709 }.matrix().inverse();
        let colors = linear.pixels().map(|pixel| to_rec_709 * Vec3::from(pixel.0));
        Ok(Self { colors: colors.collect(), needs_view })
    }
}

fn unreadable(cause: ImageError) -> FormatError {
    match cause {
        ImageError::Unsupported(_) => FormatError::new(
            "it is not a PNG, a JPEG or an RGB OpenEXR; export the footage as a sequence of those",
        ),
        _ => FormatError(format!("it is damaged, or too large: {cause}")),
    }
}
