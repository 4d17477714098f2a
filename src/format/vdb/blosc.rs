//! Blosc's container around LZ4, as OpenVDB uses it.
//!
//! Values are shuffled into planes: all their first bytes, then all their second bytes, and so on.
//! The planes of signs and exponents then compress well.

use lz4_flex::block::{CompressTable, compress_into_with_table, get_maximum_output_size};

const HEADER_BYTES: usize = 16;
const SHUFFLED: u8 = 1;
const COPIED: u8 = 2;
const BIT_SHUFFLED: u8 = 4;
const UNSPLIT: u8 = 16;
/// The top three bits of the flags name the compressor.
const LZ4: u8 = 1 << 5;
/// A block's planes are compressed apart if each is at least this long.
pub(super) const SHORTEST_PLANE: usize = 128;
const MOST_PLANES: usize = 16;

const BROKEN: &str = "a Blosc block does not unpack";

fn size_at(bytes: &[u8], at: usize) -> Result<usize, &'static str> {
    let field = bytes.get(at..).and_then(|rest| rest.first_chunk()).ok_or(BROKEN)?;
    Ok(u32::from_le_bytes(*field) as usize)
}

/// Fills `plain`, whose length must be the one that the header gives.
pub(super) fn decompress(
    packed: &[u8],
    plain: &mut [u8],
    shuffled: &mut Vec<u8>,
) -> Result<(), &'static str> {
    let &[_, _, flags, value_size] = packed.first_chunk().ok_or(BROKEN)?;
    let (value_size, block_size) = (usize::from(value_size), size_at(packed, 8)?);
    if size_at(packed, 4)? != plain.len() {
        return Err("a Blosc block has the wrong length");
    }
    if flags & COPIED != 0 || plain.is_empty() {
        plain.copy_from_slice(packed.get(HEADER_BYTES..HEADER_BYTES + plain.len()).ok_or(BROKEN)?);
        return Ok(());
    }
    if flags & (7 << 5 | BIT_SHUFFLED) != LZ4 || value_size == 0 || block_size == 0 {
        return Err("a Blosc block is not the LZ4 that OpenVDB writes");
    }
    let is_split = flags & UNSPLIT == 0
        && value_size <= MOST_PLANES
        && block_size / value_size >= SHORTEST_PLANE;
    for (index, block) in plain.chunks_mut(block_size).enumerate() {
        let streams = packed.get(size_at(packed, HEADER_BYTES + 4 * index)?..).ok_or(BROKEN)?;
        let count = if is_split && block.len() == block_size { value_size } else { 1 };
        if flags & SHUFFLED == 0 {
            decompress_streams(streams, count, block)?;
        } else {
            shuffled.resize(block.len(), 0);
            decompress_streams(streams, count, shuffled)?;
            unshuffle(shuffled, value_size, block);
        }
    }
    Ok(())
}

/// Each stream follows its length, and is plain if it is as long as its share of the block.
fn decompress_streams(
    mut streams: &[u8],
    count: usize,
    block: &mut [u8],
) -> Result<(), &'static str> {
    if !block.len().is_multiple_of(count) {
        return Err(BROKEN);
    }
    for share in block.chunks_mut(block.len() / count) {
        let length = size_at(streams, 0)?;
        let stream;
        (stream, streams) = streams[4..].split_at_checked(length).ok_or(BROKEN)?;
        if length == share.len() {
            share.copy_from_slice(stream);
        } else if lz4_flex::block::decompress_into(stream, share).ok() != Some(share.len()) {
            return Err(BROKEN);
        }
    }
    Ok(())
}

fn unshuffle(planes: &[u8], value_size: usize, plain: &mut [u8]) {
    let whole = planes.len() - planes.len() % value_size;
    plain[whole..].copy_from_slice(&planes[whole..]);
    let (planes, plain) = (&planes[..whole], &mut plain[..whole]);
    // With the size known, the compiler interleaves whole vectors.
    match value_size {
        2 => interleave::<2>(planes, plain),
        4 => interleave::<4>(planes, plain),
        6 => interleave::<6>(planes, plain),
        _ => interleave_any(planes, value_size, plain),
    }
}

fn interleave<const SIZE: usize>(planes: &[u8], plain: &mut [u8]) {
    let values = plain.as_chunks_mut::<SIZE>().0;
    let count = values.len();
    let planes: [&[u8]; SIZE] = std::array::from_fn(|plane| &planes[plane * count..][..count]);
    for (at, value) in values.iter_mut().enumerate() {
        *value = std::array::from_fn(|plane| planes[plane][at]);
    }
}

fn interleave_any(planes: &[u8], value_size: usize, plain: &mut [u8]) {
    let count = planes.len() / value_size;
    for (at, value) in plain.chunks_exact_mut(value_size).enumerate() {
        for (plane, byte) in value.iter_mut().enumerate() {
            *byte = planes[plane * count + at];
        }
    }
}

#[derive(Default)]
pub(super) struct Compressor {
    table: CompressTable,
    stream: Vec<u8>,
}

impl Compressor {
    /// Appends one block. The planes are of one length, [`SHORTEST_PLANE`] or more.
    pub(super) fn compress(&mut self, planes: &[&[u8]], out: &mut Vec<u8>) {
        const FORMAT_VERSIONS: [u8; 2] = [2, 1];
        let start = out.len();
        let size = ((planes.len() * planes[0].len()) as u32).to_le_bytes();
        out.extend(FORMAT_VERSIONS);
        out.extend([LZ4 | SHUFFLED, planes.len() as u8]);
        out.extend([size, size, [0; 4], (HEADER_BYTES as u32 + 4).to_le_bytes()].as_flattened());
        for &plane in planes {
            let stream = if has_runs(plane) { self.shrink(plane) } else { plane };
            out.extend((stream.len() as u32).to_le_bytes());
            out.extend_from_slice(stream);
        }
        let length = (out.len() - start) as u32;
        out[start + 12..start + HEADER_BYTES].copy_from_slice(&length.to_le_bytes());
    }

    fn shrink<'a>(&'a mut self, plane: &'a [u8]) -> &'a [u8] {
        self.stream.resize(get_maximum_output_size(plane.len()), 0);
        match compress_into_with_table(plane, &mut self.stream, &mut self.table) {
            Ok(length) if length < plane.len() => &self.stream[..length],
            _ => plane,
        }
    }
}

/// Whether a quarter of the rows of eight bytes repeat the row before. Other planes are mostly
/// noise, on which LZ4 is slowest and gains least.
fn has_runs(plane: &[u8]) -> bool {
    let rows = plane.as_chunks::<8>().0;
    4 * rows.windows(2).filter(|pair| pair[0] == pair[1]).count() >= rows.len()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_size_of_value_is_unshuffled_as_the_plain_loop_does() {
        for (size, count) in [2, 4, 6].into_iter().flat_map(|size| [1, 31, 130].map(|n| (size, n)))
        {
            let planes: Vec<u8> = (0..size * count + 1).map(|at| (at * 7) as u8).collect();
            let (mut quick, mut plain) = (vec![0; planes.len()], planes.clone());
            unshuffle(&planes, size, &mut quick);
            interleave_any(&planes[..size * count], size, &mut plain[..size * count]);
            assert_eq!(quick, plain);
        }
    }
}
