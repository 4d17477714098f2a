//! Deep OpenEXR files, in ZIP-compressed scanlines. The `exr` crate writes only their attributes.

use exr::meta::attribute::{self, BlockType};
use exr::prelude::{AttributeValue, Compression};
use glam::Vec3;
use half::f16;

use super::exr::{header, zip};
use super::{ColorSpace, DeepSample, FormatError, Image, halves};
use crate::tasks;

/// The magic number, and version 2 with the flag for deep data.
const OPENING: [u8; 8] = [0x76, 0x2f, 0x31, 0x01, 2, 8, 0, 0];
/// In the alphabetical order that the format asks for.
const CHANNELS: [&str; 6] = ["A", "B", "G", "R", "Z", "ZBack"];
/// Of deflate. These files are large, and the samples take longer to find than to pack.
const EFFORT: u8 = 6;
/// Of a colour, which is never negative. Rounding them off moves it by 0.2% at most, and it packs better.
const SPARE_BITS: u16 = 0b11;

/// `stamp` is stored as it stands, in an attribute.
pub(crate) fn encode(
    image: &Image,
    fps: f64,
    space: ColorSpace,
    stamp: &str,
) -> Result<Vec<u8>, FormatError> {
    let pixels = image.deep.as_ref().ok_or_else(|| FormatError::new("it has no deep samples"))?;
    let mut header = header(image, &CHANNELS, Compression::ZIP1, (fps, space), stamp);
    header.own_attributes.layer_name = Some("deep".into());
    header.deep_data_version = Some(1);
    header.max_samples_per_pixel = pixels.iter().map(Vec::len).max();

    let mut bytes = OPENING.to_vec();
    for (name, value) in header.all_named_attributes() {
        let value = match value {
            AttributeValue::BlockType(_) => AttributeValue::BlockType(BlockType::DeepScanLine),
            other => other,
        };
        attribute::write(name, &value, &mut bytes).map_err(FormatError::new)?;
    }
    bytes.push(0);

    let rows = pixels.chunks(image.width).enumerate();
    let chunks = tasks::map(rows, |(y, row)| chunk(y, row, space));
    let mut offset = bytes.len() + size_of::<u64>() * chunks.len();
    for chunk in &chunks {
        bytes.extend((offset as u64).to_le_bytes());
        offset += chunk.len();
    }
    bytes.extend(chunks.into_iter().flatten());
    Ok(bytes)
}

/// A row: its number, three sizes, the count of samples up to each pixel, and each channel in turn.
fn chunk(y: usize, row: &[Vec<DeepSample>], space: ColorSpace) -> Vec<u8> {
    let counts = row.iter().scan(0, |count, samples| {
        *count += samples.len() as i32;
        Some(count.to_le_bytes())
    });
    let (samples, mut plain) = (row.iter().flatten(), Vec::new());
    let colors = samples.clone().map(|DeepSample { color, .. }| {
        (space.matrix() * Vec3::from_slice(color)).extend(color[3])
    });
    for part in (0..4).rev() {
        let values = Vec::from_iter(colors.clone().map(|color| color[part]));
        let mut narrowed = vec![f16::ZERO; values.len()];
        halves::narrow(&values, &mut narrowed);
        let spare = if part == 3 { 0 } else { SPARE_BITS };
        let rounded = |it: &f16| ((it.to_bits() + spare / 2) & !spare).min(f16::MAX.to_bits());
        plain.extend(narrowed.iter().map(rounded).flat_map(u16::to_le_bytes));
    }
    for end in 0..2 {
        plain.extend(samples.clone().flat_map(|sample| sample.depths[end].to_le_bytes()));
    }
    let plain_size = plain.len();
    let (counts, packed) = (zip(counts.flatten().collect(), EFFORT), zip(plain, EFFORT));
    let sizes = [counts.len(), packed.len(), plain_size].map(|size| (size as u64).to_le_bytes());
    [&(y as i32).to_le_bytes(), sizes.as_flattened(), &counts, &packed].concat()
}
