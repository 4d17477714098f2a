//! A latitude–longitude picture of a sky, from a Radiance HDR or an OpenEXR file.

use std::io::Cursor;

use glam::{UVec2, Vec3};
use image::codecs::hdr::HdrDecoder;
use image::codecs::openexr::OpenExrDecoder;
use image::{DynamicImage, ImageDecoder, ImageFormat};

use super::FormatError;
use crate::memory::{self, PROGRAM_BYTES};

const LARGEST: UVec2 = UVec2::new(16_384, 8192);
/// As for any number in a scene. A light's multiplier then cannot make it overflow.
const BRIGHTEST: f32 = 1e9;
/// A sun that overflowed half precision was at least as bright as its largest number.
const OVERFLOWED: f32 = 65_504.0;
/// While it is decoded: the decoder's four floats, our copy of them, and the three that are kept.
const BYTES_PER_TEXEL: u64 = 44;

pub(crate) struct Panorama {
    pub size: UVec2,
    /// Finite and not negative. Rows run from the top.
    pub texels: Vec<Vec3>,
    pub warnings: Vec<String>,
}

pub(crate) fn decode(bytes: &[u8]) -> Result<Panorama, FormatError> {
    let damaged = |cause| FormatError(format!("it is damaged, or not RGB: {cause}"));
    let decoder: Box<dyn ImageDecoder> = match image::guess_format(bytes) {
        Ok(ImageFormat::OpenExr) => {
            Box::new(OpenExrDecoder::new(Cursor::new(bytes)).map_err(damaged)?)
        }
        // Radiance's own files start with #?RADIANCE, and those of other programs with #?RGBE.
        _ if bytes.starts_with(b"#?") => {
            Box::new(HdrDecoder::new_nonstrict(bytes).map_err(damaged)?)
        }
        _ => {
            let fault =
                "it is neither Radiance HDR nor OpenEXR, the two that hold a sky's full range";
            return Err(FormatError::new(fault));
        }
    };
    let size @ UVec2 { x: width, y: height } = decoder.dimensions().into();
    if size.min_element() == 0 || size.cmpgt(LARGEST).any() {
        let UVec2 { x, y } = LARGEST;
        return Err(FormatError(format!(
            "it has {width}×{height} pixels, and a sky may have from 1×1 to {x}×{y}"
        )));
    }
    let needed = u64::from(width * height) * BYTES_PER_TEXEL + bytes.len() as u64;
    let purpose = format!("a sky of {width}×{height} pixels");
    memory::require(needed + PROGRAM_BYTES as u64, &purpose, "use a smaller one")
        .map_err(FormatError::new)?;

    let picture = DynamicImage::from_decoder(decoder).map_err(damaged)?.into_rgb32f();
    let mut texels: Vec<Vec3> = picture.pixels().map(|pixel| pixel.0.into()).collect();
    let (mut warnings, mut faults) = (Vec::new(), 0);
    for texel in &mut texels {
        // Colours outside Rec. 709 have negative parts, which are no fault of the file.
        faults += usize::from(!texel.abs().cmple(Vec3::splat(BRIGHTEST)).all());
        *texel = texel.map(|part| match part {
            f32::INFINITY => OVERFLOWED,
            _ if part > 0.0 => part.min(BRIGHTEST),
            _ => 0.0,
        });
    }
    if faults > 0 {
        warnings.push(format!(
            "{faults} of the sky's pixels are not finite, or over {BRIGHTEST:e}; infinity is taken \
             as {OVERFLOWED}, and what is not a number as 0"
        ));
    }
    if width.abs_diff(2 * height) > 1 + width / 50 {
        warnings.push(format!(
            "the sky has {width}×{height} pixels, but a latitude-longitude picture is twice as \
             wide as it is high; it is stretched all around"
        ));
    }
    Ok(Panorama { size, texels, warnings })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn exr_of(width: usize, pixels: &[[f32; 3]]) -> Vec<u8> {
        let mut bytes = Cursor::new(Vec::new());
        let size = (width as u32, (pixels.len() / width) as u32);
        let picture = image::Rgb32FImage::from_raw(size.0, size.1, pixels.as_flattened().to_vec());
        picture.unwrap().write_to(&mut bytes, ImageFormat::OpenExr).unwrap();
        bytes.into_inner()
    }

    fn hdr_of(header: &str, size: &str) -> Vec<u8> {
        let text = format!("{header}\nFORMAT=32-bit_rle_rgbe\n\n{size}\n");
        [text.as_bytes(), &[128, 64, 0, 129, 128, 128, 128, 130]].concat()
    }

    #[test]
    fn radiance_files_are_read_with_the_headers_that_programs_write() {
        for header in ["#?RADIANCE", "#?RGBE", "#?RADIANCE\n#?RADIANCE\nPRIMARIES=0 0 0 0 0 0 0 0"]
        {
            let sky = decode(&hdr_of(header, "-Y 1 +X 2")).unwrap();
            assert_eq!(sky.texels, [Vec3::new(1.0, 0.5, 0.0), Vec3::splat(2.0)], "{header}");
            assert!(sky.warnings.is_empty());
        }
    }

    #[test]
    fn pixels_that_are_not_finite_are_mended_with_a_warning() {
        let sky = decode(&exr_of(2, &[[f32::NAN, f32::INFINITY, -1.0], [3e38, 0.5, 0.0]])).unwrap();
        assert_eq!(sky.texels, [Vec3::Y * OVERFLOWED, Vec3::new(BRIGHTEST, 0.5, 0.0)]);
        assert!(sky.warnings.len() == 1 && sky.warnings[0].starts_with("2 of the sky's pixels"));
    }

    #[test]
    fn cut_huge_and_foreign_files_are_refused() {
        for bytes in [exr_of(2, &[[1.0; 3]; 2]), hdr_of("#?RADIANCE", "-Y 1 +X 2")] {
            assert!((0..bytes.len()).all(|length| decode(&bytes[..length]).is_err()));
        }
        let refusal = |bytes: &[u8]| decode(bytes).err().unwrap().to_string();
        assert!(refusal(&hdr_of("#?RADIANCE", "-Y 20000 +X 40000")).contains("40000×20000"));
        assert!(refusal(b"\xff\xd8\xff\xe0").contains("neither Radiance HDR nor OpenEXR"));
    }
}
