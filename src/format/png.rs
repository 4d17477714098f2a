//! PNG files: 8-bit sRGB, and 16-bit numbers.

use std::io::Cursor;

use png::{
    BitDepth, ColorType, Compression, Decoder, Encoder, SrgbRenderingIntent, Transformations,
};

use super::{FormatError, Image, Picture, STAMP_KEY, Viewing};

/// `stamp` is stored as it stands, in a text chunk before the pixels.
pub(crate) fn encode(
    image: &Image,
    viewing: &Viewing,
    stamp: &str,
) -> Result<Vec<u8>, FormatError> {
    encode_picture(&viewing.show(image), viewing.transparent, stamp)
}

pub(crate) fn encode_picture(
    picture: &Picture,
    with_alpha: bool,
    stamp: &str,
) -> Result<Vec<u8>, FormatError> {
    let size = [picture.width, picture.height];
    if with_alpha {
        return write(
            size,
            (ColorType::Rgba, BitDepth::Eight),
            picture.pixels.as_flattened(),
            stamp,
        );
    }
    let rgb: Vec<_> = picture.pixels.iter().map(|&[r, g, b, _]| [r, g, b]).collect();
    write(size, (ColorType::Rgb, BitDepth::Eight), rgb.as_flattened(), stamp)
}

/// Pairs of numbers as red and green. They are no colours, so the file has no tag for sRGB.
pub(crate) fn encode_pairs(
    size: [usize; 2],
    pairs: &[[u16; 2]],
    stamp: &str,
) -> Result<Vec<u8>, FormatError> {
    let codes = pairs.iter().flat_map(|&[red, green]| [red, green, 0]).flat_map(u16::to_be_bytes);
    write(size, (ColorType::Rgb, BitDepth::Sixteen), &Vec::from_iter(codes), stamp)
}

fn write(
    [width, height]: [usize; 2],
    (color, depth): (ColorType, BitDepth),
    codes: &[u8],
    stamp: &str,
) -> Result<Vec<u8>, FormatError> {
    let mut bytes = Vec::new();
    let mut encoder = Encoder::new(&mut bytes, width as u32, height as u32);
    encoder.set_color(color);
    encoder.set_depth(depth);
    if depth == BitDepth::Eight {
        encoder.set_source_srgb(SrgbRenderingIntent::Perceptual);
    }
    // Dither leaves a slower search little to find.
    encoder.set_compression(Compression::Fast);
    encoder.add_text_chunk(STAMP_KEY.to_owned(), stamp.to_owned()).map_err(FormatError::new)?;
    let mut writer = encoder.write_header().map_err(FormatError::new)?;
    writer.write_image_data(codes).and_then(|()| writer.finish()).map_err(FormatError::new)?;
    Ok(bytes)
}

/// Reads one of our own PNGs to its end, checking every chunk.
pub(crate) fn decode(bytes: &[u8]) -> Result<Picture, FormatError> {
    /// No deflate stream expands further than this.
    const LARGEST_RATIO: usize = 1032;
    let damaged =
        |cause: png::DecodingError| FormatError(format!("it is not a whole PNG: {cause}"));
    let mut decoder = Decoder::new(Cursor::new(bytes));
    decoder.set_transformations(Transformations::STRIP_16);
    let mut reader = decoder.read_info().map_err(damaged)?;
    let size = reader.output_buffer_size().filter(|size| size / LARGEST_RATIO <= bytes.len());
    let mut codes = vec![0; size.ok_or_else(|| FormatError::new("it is cut short"))?];
    let frame = reader.next_frame(&mut codes).map_err(damaged)?;
    reader.finish().map_err(damaged)?;
    let pixels = match frame.color_type {
        ColorType::Rgba => codes.as_chunks().0.to_vec(),
        ColorType::Rgb => codes.as_chunks().0.iter().map(|&[r, g, b]| [r, g, b, 255]).collect(),
        other => return Err(FormatError(format!("its pixels are {other:?}, not RGB"))),
    };
    Ok(Picture { width: frame.width as usize, height: frame.height as usize, pixels })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn ramp() -> Image {
        Image::new(7, 5, (0..35).map(|at| [at as f32 / 70.0, 0.1, 0.0, 0.6]).collect())
    }

    #[test]
    fn a_png_holds_the_picture_its_stamp_and_the_srgb_tag() {
        for transparent in [false, true] {
            let viewing = Viewing { transparent, ..Viewing::default() };
            let bytes = encode(&ramp(), &viewing, "made by a test").unwrap();
            assert_eq!(decode(&bytes).unwrap(), viewing.show(&ramp()));
            let reader = Decoder::new(Cursor::new(&bytes)).read_info().unwrap();
            assert!(reader.info().srgb.is_some());
            assert_eq!(reader.info().color_type == ColorType::Rgba, transparent);
            assert_eq!(reader.info().uncompressed_latin1_text[0].text, "made by a test");
        }
    }

    #[test]
    fn a_damaged_or_cut_png_is_refused() {
        let mut bytes = encode(&ramp(), &Viewing::default(), "").unwrap();
        assert!((0..bytes.len()).all(|length| decode(&bytes[..length]).is_err()));
        let in_pixels = bytes.len() - 24;
        bytes[in_pixels] ^= 1;
        assert!(decode(&bytes).is_err());
    }
}
