//! OpenEXR files: linear, premultiplied half floats in ZIP-compressed scanlines.

use std::io::Cursor;

use exr::block::chunk::{Chunk, CompressedBlock, CompressedScanLineBlock};
use exr::block::writer::ChunksWriter;
use exr::meta::BlockDescription;
use exr::meta::header::Header;
use exr::prelude::{
    AttributeValue, ChannelDescription, Compression, LineOrder, ReadChannels, ReadLayers,
    SampleType, Text,
};
use half::f16;

use super::{ColorSpace, FormatError, Image, STAMP_KEY, halves, rate_as_fraction};
use crate::tasks;

/// ZIP compresses this many rows together.
const BLOCK_ROWS: usize = 16;
const RGBA: [&str; 4] = ["R", "G", "B", "A"];
/// Of deflate. More would take as long as a frame's camera rays, as the `exr` crate's own does.
const LEAST_EFFORT: u8 = 1;

/// One of an image's channels, which is every `stride`th of `samples`.
struct Channel<'a> {
    name: &'a str,
    samples: &'a [f32],
    stride: usize,
}

/// `stamp` is stored as it stands, in an attribute.
pub(crate) fn encode(
    image: &Image,
    fps: f64,
    space: ColorSpace,
    stamp: &str,
) -> Result<Vec<u8>, FormatError> {
    let image = &space.encode(image);
    let channels = channels(image);
    let tops: Vec<usize> = (0..image.height).step_by(BLOCK_ROWS).collect();
    let blocks = tasks::map(&tops, |&top| zip(scanlines(image, &channels, top), LEAST_EFFORT));
    let mut bytes = Cursor::new(Vec::new());
    let names = Vec::from_iter(channels.iter().map(|channel| channel.name));
    let headers =
        [header(image, &names, Compression::ZIP16, (fps, space), stamp)].into_iter().collect();
    exr::block::write(&mut bytes, headers, true, |_, writer| {
        blocks.into_iter().enumerate().try_for_each(|(index, compressed_pixels_le)| {
            let y_coordinate = tops[index] as i32;
            let block = CompressedScanLineBlock { y_coordinate, compressed_pixels_le };
            let compressed_block = CompressedBlock::ScanLine(block);
            writer.write_chunk(index, Chunk { layer_index: 0, compressed_block })
        })
    })
    .map_err(FormatError::new)?;
    Ok(bytes.into_inner())
}

/// In the alphabetical order that the format asks for.
fn channels(image: &Image) -> Vec<Channel<'_>> {
    let own = RGBA.iter().enumerate().map(|(first, name)| Channel {
        name,
        samples: &image.pixels.as_flattened()[first..],
        stride: RGBA.len(),
    });
    let others = image.channels.iter().map(|(name, samples)| Channel { name, samples, stride: 1 });
    let mut channels = Vec::from_iter(own.chain(others));
    channels.sort_by_key(|channel| channel.name);
    channels
}

/// Depths need more digits than a half has.
fn is_depth(channel: &str) -> bool {
    matches!(channel, Image::DEPTH | "ZBack")
}

pub(super) fn header(
    image: &Image,
    channels: &[&str],
    compression: Compression,
    (fps, space): (f64, ColorSpace),
    stamp: &str,
) -> Header {
    let text = |text: &str| Text::from_slice_unchecked(text.as_bytes());
    let descriptions = channels.iter().map(|name| {
        let sample_type = if is_depth(name) { SampleType::F32 } else { SampleType::F16 };
        ChannelDescription::new(text(name), sample_type, false)
    });
    let mut header = Header::new(text("rgba"), (image.width, image.height), descriptions.collect())
        .with_encoding(compression, BlockDescription::ScanLines, LineOrder::Increasing);
    let attributes = &mut header.own_attributes;
    attributes.layer_name = None;
    attributes.frames_per_second = Some(rate_as_fraction(fps));
    // OpenEXR multiplies rows by matrices, so its rows are our columns.
    attributes.world_to_camera = image.camera.map(|it| it.to_camera.to_cols_array());
    attributes.world_to_normalized_device = image.camera.map(|it| it.to_picture.to_cols_array());
    // They go in separate tables, since a table of two is written in no fixed order.
    attributes.other.insert(text(STAMP_KEY), AttributeValue::Text(text(stamp)));
    let color_space = AttributeValue::Text(text(space.interop_id()));
    header.shared_attributes.chromaticities = space.chromaticities();
    header.shared_attributes.other.insert(text("colorInteropID"), color_space);
    header
}

/// The bytes of a block: for each row, each channel's samples in turn.
fn scanlines(image: &Image, channels: &[Channel], top: usize) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(BLOCK_ROWS * image.width * 2 * (channels.len() + 1));
    let (mut row, mut narrowed) = (vec![0.0; image.width], vec![f16::ZERO; image.width]);
    for y in top..image.height.min(top + BLOCK_ROWS) {
        for Channel { name, samples, stride } in channels {
            let from_row = samples[y * image.width * stride..].iter().step_by(*stride);
            row.iter_mut().zip(from_row).for_each(|(to, from)| *to = *from);
            if is_depth(name) {
                bytes.extend(row.iter().flat_map(|depth| depth.to_le_bytes()));
            } else {
                halves::narrow(&row, &mut narrowed);
                bytes.extend(narrowed.iter().flat_map(|sample| sample.to_le_bytes()));
            }
        }
    }
    bytes
}

/// EXR's ZIP: even bytes then odd ones, each as its step from the last, deflated.
pub(super) fn zip(plain: Vec<u8>, effort: u8) -> Vec<u8> {
    let pairs = plain.as_chunks::<2>().0.iter();
    let split: Vec<u8> =
        pairs.clone().map(|pair| pair[0]).chain(pairs.map(|pair| pair[1])).collect();
    let mut steps = split.clone();
    for (step, previous) in steps.iter_mut().skip(1).zip(&split) {
        *step = step.wrapping_sub(*previous).wrapping_add(128);
    }
    let deflated = miniz_oxide::deflate::compress_to_vec_zlib(&steps, effort);
    // Readers take a block that did not shrink to be plain.
    if deflated.len() < plain.len() { deflated } else { plain }
}

/// Reads RGBA and any other channels, as Rec. 709.
pub(crate) fn decode(bytes: &[u8]) -> Result<Image, FormatError> {
    let reader = exr::prelude::read().no_deep_data().largest_resolution_level().all_channels();
    let file = (reader.first_valid_layer().all_attributes().pedantic().non_parallel())
        .from_buffered(Cursor::new(bytes))
        .map_err(|cause| FormatError(format!("it is not a whole EXR: {cause}")))?;
    let (size, channels) = (file.layer_data.size, &file.layer_data.channel_data.list);
    let names: Vec<_> =
        channels.iter().map(|channel| String::from_utf8_lossy(channel.name.as_slice())).collect();
    let plane = |name: &str| match names.iter().position(|other| other == name) {
        Some(at) => Ok(channels[at].sample_data.values_as_f32().collect::<Vec<f32>>()),
        None => Err(FormatError(format!("it has no channel `{name}`"))),
    };
    let [red, green, blue, alpha] = RGBA.map(plane);
    let pixels = red?.into_iter().zip(green?).zip(blue?).zip(alpha?);
    let pixels = pixels.map(|(((red, green), blue), alpha)| [red, green, blue, alpha]);
    let mut image = Image::new(size.width(), size.height(), pixels.collect());
    for name in names.iter().filter(|name| !RGBA.contains(&name.as_ref())) {
        image.add_channel(name, plane(name)?);
    }
    Ok(ColorSpace::decode(image, file.attributes.chromaticities))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::format::Viewing;

    /// Its values are exact in half precision, but for depth.
    fn layered(width: usize, height: usize) -> Image {
        let ramp = || (0..width * height).map(|at| (at % 1000) as f32 / 8.0);
        let mut image = Image::new(width, height, ramp().map(|v| [v, 1.0, -v, 0.5]).collect());
        for name in ["key", "rim é"] {
            image
                .add_layer(name, &Vec::from_iter(ramp().map(|v| [name.len() as f32, v, 2.0, 0.0])));
        }
        image.add_channel(Image::DEPTH, ramp().map(|v| v + 1e-4));
        image
    }

    #[test]
    fn an_image_comes_back_with_its_layers_and_depth() {
        for (width, height) in [(1, 1), (5, 16), (33, 37)] {
            let image = layered(width, height);
            assert_eq!(
                decode(&encode(&image, 24.0, ColorSpace::Rec709, "").unwrap()).unwrap(),
                image
            );
        }
    }

    #[test]
    fn the_header_gives_the_rate_the_colour_space_and_the_stamp() {
        let bytes = encode(&layered(4, 4), 23.976, ColorSpace::Rec709, "made by a test").unwrap();
        let meta = exr::meta::MetaData::read_from_buffered(&bytes[..], true).unwrap();
        let header = &meta.headers[0];
        assert_eq!(header.own_attributes.frames_per_second, Some((24000, 1001)));
        assert_eq!(header.compression, Compression::ZIP16);
        for (key, value) in [("colorInteropID", "lin_rec709_scene"), (STAMP_KEY, "made by a test")]
        {
            let found = header.all_named_attributes().find(|(name, _)| *name == key.as_bytes());
            assert_eq!(found.unwrap().1, AttributeValue::Text(value.into()));
        }
    }

    #[test]
    fn an_acescg_file_has_its_chromaticities_and_comes_back_as_rec_709() {
        let mut image = Image::new(1, 1, vec![[1.0, 0.5, 0.0, 0.25]]);
        image.add_layer("key", &[[0.0, 0.0, 1.0, 0.0]]);
        let bytes = encode(&image, 24.0, ColorSpace::AcesCg, "").unwrap();
        let meta = exr::meta::MetaData::read_from_buffered(&bytes[..], true).unwrap();
        assert_eq!(meta.headers[0].shared_attributes.chromaticities.unwrap().red.x(), 0.713);
        let back = decode(&bytes).unwrap();
        let numbers =
            |it: &Image| [&it.pixels[0][..], &it.layer("key").unwrap()[0].to_array()].concat();
        assert!(numbers(&back).iter().zip(numbers(&image)).all(|(a, b)| (a - b).abs() < 1e-3));
    }

    #[test]
    fn equal_images_give_equal_files() {
        let file = || encode(&layered(4, 4), 24.0, ColorSpace::Rec709, "stamp").unwrap();
        assert!((0..20).all(|_| file() == file()));
    }

    #[test]
    fn an_image_and_its_exr_give_the_same_picture() {
        let pixels = (0..900).map(|at| [at as f32 / 901.0, 1e9, f32::NAN, 0.3]).collect();
        let image = Image::new(30, 30, pixels);
        let stored = decode(&encode(&image, 24.0, ColorSpace::Rec709, "").unwrap()).unwrap();
        assert_eq!(Viewing::default().show(&stored), Viewing::default().show(&image));
    }

    #[test]
    fn a_cut_exr_is_refused() {
        let bytes = encode(&layered(5, 20), 24.0, ColorSpace::Rec709, "").unwrap();
        assert!((0..bytes.len()).step_by(7).all(|length| decode(&bytes[..length]).is_err()));
    }
}
