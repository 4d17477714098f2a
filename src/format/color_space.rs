//! The primaries in which an EXR holds its light. Everywhere else they are Rec. 709's.
//! A screen's colours have those primaries too, and the sRGB curve.

use std::borrow::Cow;

use exr::meta::attribute::Chromaticities;
use glam::{Mat3, Vec3};

use super::Image;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum ColorSpace {
    #[default]
    Rec709,
    AcesCg,
}

/// Column by column. White is adapted from D65 to that of ACES by Bradford's transform.
const REC_709_TO_AP1: Mat3 = Mat3::from_cols_array(&[
    0.613_097, 0.070_194, 0.020_616, 0.339_523, 0.916_354, 0.109_570, 0.047_379, 0.013_452,
    0.869_815,
]);

impl ColorSpace {
    /// Its name by the Color Interop Forum.
    pub(super) fn interop_id(self) -> &'static str {
        match self {
            Self::Rec709 => "lin_rec709_scene",
            Self::AcesCg => "lin_ap1_scene",
        }
    }

    /// A file that has none is Rec. 709.
    pub(super) fn chromaticities(self) -> Option<Chromaticities> {
        (self == Self::AcesCg).then(|| Chromaticities {
            red: (0.713, 0.293).into(),
            green: (0.165, 0.830).into(),
            blue: (0.128, 0.044).into(),
            white: (0.32168, 0.33767).into(),
        })
    }

    /// From Rec. 709.
    pub(super) fn matrix(self) -> Mat3 {
        match self {
            Self::Rec709 => Mat3::IDENTITY,
            Self::AcesCg => REC_709_TO_AP1,
        }
    }

    /// Its deep samples are left out, or as they are.
    pub(super) fn encode(self, image: &Image) -> Cow<'_, Image> {
        if self == Self::Rec709 {
            return Cow::Borrowed(image);
        }
        let (pixels, channels) = (image.pixels.clone(), image.channels.clone());
        Cow::Owned(converted(Image { pixels, channels, deep: None, ..*image }, self.matrix()))
    }

    /// Back to Rec. 709, from one of our own files.
    pub(super) fn decode(image: Image, chromaticities: Option<Chromaticities>) -> Image {
        let is_aces = chromaticities == Self::AcesCg.chromaticities();
        if is_aces { converted(image, REC_709_TO_AP1.inverse()) } else { image }
    }
}

fn converted(mut image: Image, matrix: Mat3) -> Image {
    let layers = image.channels.keys().filter_map(|name| name.strip_suffix(".R"));
    for layer in Vec::from_iter(layers.map(str::to_owned)) {
        let colors = image.layer(&layer).into_iter().flatten();
        let colors = Vec::from_iter(colors.map(|color| (matrix * color).extend(0.0).to_array()));
        image.add_layer(&layer, &colors);
    }
    for pixel in &mut image.pixels {
        (matrix * Vec3::from_slice(pixel)).write_to_slice(pixel);
    }
    image
}

/// The transfer function of IEC 61966-2-1.
pub(super) fn linear_to_srgb(linear: f32) -> f32 {
    if linear <= 0.003_130_8 { 12.92 * linear } else { 1.055 * linear.powf(1.0 / 2.4) - 0.055 }
}

/// The linear light of each 8-bit code.
pub(super) fn linear_of_codes() -> [f32; 256] {
    std::array::from_fn(|code| srgb_to_linear(code as f32 / 255.0))
}

pub(super) fn srgb_to_linear(srgb: f32) -> f32 {
    if srgb <= 0.040_45 { srgb / 12.92 } else { ((srgb + 0.055) / 1.055).powf(2.4) }
}
