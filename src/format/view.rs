//! From linear light to the 8-bit sRGB that a screen shows.

use std::sync::LazyLock;

use glam::{Vec3, Vec4};

use super::color_space::{linear_of_codes, linear_to_srgb};
use super::{Image, Plate, agx, bloom, halves};
use crate::tasks;

/// How light brighter than white is brought within a screen's range.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum View {
    /// It is clipped.
    #[default]
    Srgb,
    /// Highlights roll off toward white, and middle grey stays where it is.
    Filmic,
    /// The same over more stops, and bright colours keep their hue as they pale.
    Agx,
}

/// What PNG and GIF files add to a render.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Viewing {
    /// In stops.
    pub exposure: f32,
    pub view: View,
    /// The share of the light that is spread as glare.
    pub bloom: f32,
    /// Linear. It is shown as given, whatever the exposure and the view.
    pub background: Vec3,
    /// Keep alpha, and leave the background out.
    pub transparent: bool,
    /// The image has a shadow layer, which multiplies the background or a plate.
    pub is_shadowed: bool,
}

/// 8-bit sRGB with straight alpha. Rows run from the top.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Picture {
    pub width: usize,
    pub height: usize,
    pub pixels: Vec<[u8; 4]>,
}

impl Viewing {
    pub(crate) fn show(&self, image: &Image) -> Picture {
        self.show_over(image, None)
    }

    /// Rounds to half precision first, so that an image and its EXR give the same picture.
    pub(crate) fn show_over(&self, image: &Image, plate: Option<&Plate>) -> Picture {
        let mut shadows = self.is_shadowed.then(|| image.layer(Image::SHADOW)).flatten();
        shadows.iter_mut().for_each(|shadows| halves::round(bytemuck::cast_slice_mut(shadows)));
        let (gain, srgb) = (self.exposure.exp2().min(f32::MAX), &*SRGB);
        // An even background is not dithered: it has no bands, and files stay small.
        let clear = self.show_pixel(Vec4::ZERO, self.background, 0.5, srgb);
        let mut pixels = vec![clear; image.pixels.len()];
        let width = image.width.max(1);
        let glaring = (self.bloom > 0.0).then(|| {
            let mut light = image.pixels.clone();
            halves::round(light.as_flattened_mut());
            bloom::spread(&mut light, width, self.bloom);
            light
        });
        let light = glaring.as_ref().unwrap_or(&image.pixels);
        let rows = pixels.chunks_mut(width).zip(light.chunks(width)).enumerate();
        tasks::each(rows, |(y, (shown, row))| {
            let mut rounded = row.to_vec();
            halves::round(rounded.as_flattened_mut());
            for (x, (shown, &pixel)) in shown.iter_mut().zip(&rounded).enumerate() {
                let shadow = shadows.as_ref().map_or(Vec3::ONE, |it| it[y * width + x]);
                let is_bare = pixel == [0.0; 4] && shadow == Vec3::ONE;
                if is_bare && plate.is_none() {
                    continue;
                }
                let behind = shadow * plate.map_or(self.background, |it| it.colors[y * width + x]);
                let exposed = Vec4::from(pixel) * Vec3::splat(gain).extend(1.0);
                *shown = if plate.is_some_and(|plate| plate.needs_view) {
                    let light = exposed.truncate() + behind * (1.0 - exposed.w.clamp(0.0, 1.0));
                    self.show_pixel(light.extend(1.0), Vec3::ZERO, dither(x, y), srgb)
                } else {
                    // A plate's own codes come back as they were.
                    self.show_pixel(exposed, behind, if is_bare { 0.5 } else { dither(x, y) }, srgb)
                };
            }
        });
        Picture { width: image.width, height: image.height, pixels }
    }

    fn show_pixel(&self, exposed: Vec4, behind: Vec3, dither: f32, srgb: &SrgbCurve) -> [u8; 4] {
        let color = self.view.apply(exposed.truncate());
        let alpha = exposed.w.clamp(0.0, 1.0);
        let (color, alpha) = if self.transparent {
            // Light with less alpha than colour, such as a glow, would be lost in the division.
            let alpha = alpha.max(color.max_element());
            (color / alpha.max(f32::MIN_POSITIVE), alpha)
        } else {
            (color + behind * (1.0 - alpha), 1.0)
        };
        let [red, green, blue] = srgb.encode(color, dither);
        [red, green, blue, (alpha * 255.0 + dither) as u8]
    }

    /// Lays a picture that has alpha over the background.
    pub(crate) fn flatten(&self, picture: &mut Picture) {
        let linear = linear_of_codes();
        for pixel in picture.pixels.iter_mut().filter(|pixel| pixel[3] < u8::MAX) {
            let color = Vec3::from([0, 1, 2].map(|channel| linear[usize::from(pixel[channel])]));
            let over = self.background.lerp(color, f32::from(pixel[3]) / 255.0);
            let [red, green, blue] = SRGB.encode(over, 0.5);
            *pixel = [red, green, blue, u8::MAX];
        }
    }
}

impl View {
    /// Linear light to linear screen values between 0 and 1.
    fn apply(self, light: Vec3) -> Vec3 {
        /// Far past where the filmic curve reaches white, and far short of overflow.
        const BRIGHTEST: f32 = 1e6;
        /// Each channel takes this share of the mean, so that even a pure colour burns to white.
        const CROSSTALK: f32 = 0.05;
        /// 0.18^1.25 · (1 − 0.18) / 0.18, which makes middle grey a fixed point.
        const HALF_RESPONSE: f32 = 0.534_11;
        let light = light.clamp(Vec3::ZERO, Vec3::splat(BRIGHTEST));
        match self {
            Self::Srgb => light.min(Vec3::ONE),
            Self::Agx => agx::apply(light),
            Self::Filmic => {
                // A Hill curve, x^p / (x^p + k), with a contrast p of 1.25.
                let mixed = light.lerp(Vec3::splat(light.element_sum() / 3.0), CROSSTALK);
                let raised = mixed.map(|x| x * x.sqrt().sqrt());
                raised / (raised + HALF_RESPONSE)
            }
        }
    }
}

/// A threshold in 0..1 for rounding a pixel, the same in every frame. It steps by the plastic
/// number's inverse powers (Roberts's R2 sequence), so every small patch has an even spread.
pub(super) fn dither(x: usize, y: usize) -> f32 {
    let turn =
        (x as u32).wrapping_mul(0xC13F_A9A9).wrapping_add((y as u32).wrapping_mul(0x91E1_0DA5));
    ((turn >> 24) as f32 + 0.5) / 256.0
}

/// The sRGB code of the squares of evenly spaced numbers. Against the square root the curve is
/// nearly straight, so this table is right to a hundredth of a code and spares a `powf`.
struct SrgbCurve([f32; Self::STEPS + 2]);

static SRGB: LazyLock<SrgbCurve> = LazyLock::new(|| {
    let linear = |step| (step as f32 / SrgbCurve::STEPS as f32).powi(2);
    SrgbCurve(std::array::from_fn(|step| 255.0 * linear_to_srgb(linear(step))))
});

impl SrgbCurve {
    const STEPS: usize = 1024;

    fn encode(&self, linear: Vec3, dither: f32) -> [u8; 3] {
        linear.clamp(Vec3::ZERO, Vec3::ONE).to_array().map(|linear| {
            let place = linear.sqrt() * Self::STEPS as f32;
            let step = place as u16;
            let (low, high) = (self.0[usize::from(step)], self.0[usize::from(step) + 1]);
            (low + (high - low) * (place - f32::from(step)) + dither) as u8
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The mean code of each channel over an even patch.
    fn shown(viewing: Viewing, pixel: [f32; 4]) -> Vec4 {
        let picture = viewing.show(&Image::new(32, 32, vec![pixel; 1024]));
        picture.pixels.iter().map(|codes| Vec4::from(codes.map(f32::from))).sum::<Vec4>() / 1024.0
    }

    #[test]
    fn dither_keeps_the_levels_between_codes() {
        for step in 0..=200 {
            let mut light = [(step as f32 / 200.0).powi(4)];
            halves::round(&mut light);
            let code = shown(Viewing::default(), [light[0], 0.0, 1.0, 1.0]);
            assert!((code.x - 255.0 * linear_to_srgb(light[0])).abs() < 0.02, "{light:?}: {code}");
            assert_eq!([code.y, code.z, code.w], [0.0, 255.0, 255.0]);
        }
    }

    #[test]
    fn exposure_scales_the_light_and_spares_the_background() {
        let viewing = Viewing { exposure: 1.0, background: Vec3::Z, ..Viewing::default() };
        // Linear 0.5 is code 187.52.
        let code = shown(viewing, [0.25, 0.0, 0.0, 0.5]);
        assert!(code.abs_diff_eq(Vec4::new(187.52, 0.0, 187.52, 255.0), 0.03), "{code}");
    }

    #[test]
    fn straight_alpha_keeps_a_glow() {
        let viewing = Viewing { transparent: true, ..Viewing::default() };
        let code = shown(viewing, [0.5, 0.25, 0.0, 0.0]);
        assert!(code.abs_diff_eq(Vec4::new(255.0, 187.52, 0.0, 127.5), 0.03), "{code}");
        assert_eq!(shown(viewing, [0.0; 4]), Vec4::ZERO);
    }

    #[test]
    fn a_flattened_picture_matches_one_shown_over_the_background() {
        let opaque = Viewing { background: Vec3::new(0.2, 0.5, 0.9), ..Viewing::default() };
        let image = Image::new(2, 1, vec![[0.3, 0.2, 0.1, 0.6], [0.0; 4]]);
        let mut picture = Viewing { transparent: true, ..opaque }.show(&image);
        opaque.flatten(&mut picture);
        let direct = opaque.show(&image);
        let mut pairs = picture.pixels.as_flattened().iter().zip(direct.pixels.as_flattened());
        assert!(pairs.all(|(a, &b)| a.abs_diff(b) <= 1), "{picture:?} against {direct:?}");
    }

    #[test]
    fn filmic_keeps_middle_grey_and_tells_highlights_apart() {
        let grey = |light: f32| View::Filmic.apply(Vec3::splat(light)).x;
        assert!((grey(0.18) - 0.18).abs() < 1e-4);
        assert!([0.0, 0.01, 1.0, 4.0, 16.0, 64.0].map(grey).is_sorted_by(|a, b| a < b));
        assert!(View::Filmic.apply(Vec3::new(f32::INFINITY, 0.0, 0.0)).min_element() > 0.99);
    }
}
