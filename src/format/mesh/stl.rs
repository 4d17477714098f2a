//! STL, as text or binary. Normals are not read: a mesh's inside is found without them.

use glam::Vec3;

use super::vertex;
use crate::format::text;

const HEADER_BYTES: usize = 80;
/// A normal and three corners in little-endian floats, and two spare bytes.
const TRIANGLE_BYTES: usize = 50;
/// What transfers and fixed-size blocks leave at the end of a file: NUL, and DOS's Ctrl-Z.
const PADDING: [char; 2] = ['\0', '\x1a'];
/// The first word of each of a facet's lines.
const FACET: [&str; 7] = ["facet", "outer", "vertex", "vertex", "vertex", "endloop", "endfacet"];

/// Some programs begin a binary file with "solid", as a text one does, so that word tells nothing.
pub(super) fn decode(bytes: &[u8]) -> Result<Vec<[Vec3; 3]>, String> {
    let binary = Binary::new(bytes);
    if let Some(binary) = binary.filter(|it| it.body.len() as u64 == it.promised_bytes()) {
        return binary.triangles();
    }
    let text = text::decode(bytes);
    let text = text.trim_end_matches(PADDING);
    match binary {
        Some(binary) if text.contains('\0') => binary.triangles(),
        _ => decode_text(text),
    }
}

/// Text taken as a header counts over 150 million, which no file that is read can hold.
pub(super) fn count_triangles(bytes: &[u8]) -> usize {
    match Binary::new(bytes).filter(|it| it.body.len() as u64 >= it.promised_bytes()) {
        Some(binary) => binary.count as usize,
        None => text::lines(&text::decode(bytes)).count() / FACET.len(),
    }
}

#[derive(Clone, Copy)]
struct Binary<'a> {
    count: u32,
    body: &'a [u8],
}

impl<'a> Binary<'a> {
    fn new(bytes: &'a [u8]) -> Option<Self> {
        let (count, body) = bytes.get(HEADER_BYTES..)?.split_first_chunk()?;
        Some(Self { count: u32::from_le_bytes(*count), body })
    }

    fn promised_bytes(self) -> u64 {
        u64::from(self.count) * TRIANGLE_BYTES as u64
    }

    fn triangles(self) -> Result<Vec<[Vec3; 3]>, String> {
        let (count, records) = (self.count, self.body.as_chunks::<TRIANGLE_BYTES>().0);
        let mismatch = format!("its header counts {count} triangles, but it has {}", records.len());
        let Some((records, surplus)) = records.split_at_checked(count as usize) else {
            return Err(format!("it is cut short: {mismatch}"));
        };
        // Whole records after the count, unless they are blank, may be a part of the shape.
        let is_blank = |byte: &u8| byte.is_ascii_whitespace() || PADDING.contains(&(*byte).into());
        if !surplus.as_flattened().iter().all(is_blank) {
            return Err(mismatch);
        }
        let triangle = |record: &[u8; TRIANGLE_BYTES]| {
            let floats = record.as_chunks().0.as_chunks::<3>().0;
            [1, 2, 3].map(|corner| Vec3::from(floats[corner].map(f32::from_le_bytes)))
        };
        Ok(records.iter().map(triangle).collect())
    }
}

/// Reads every solid in the text.
fn decode_text(text: &str) -> Result<Vec<[Vec3; 3]>, String> {
    let mut lines = text::lines(text).filter(|(line, _)| !line.trim().is_empty()).peekable();
    let (mut corners, mut place_in_facet, mut is_closed) = (Vec::new(), 0, false);
    while let Some((line, number)) = lines.next() {
        let lowercase = line.trim().to_ascii_lowercase();
        if place_in_facet == 0 && lowercase.contains("solid") {
            is_closed = lowercase.starts_with("end");
        } else if lines.peek().is_none() && !is_closed && number > 1 {
            // The cut may have left half a line, which is not the fault to report.
            break;
        } else {
            let (expected, mut words) = (FACET[place_in_facet], lowercase.split_whitespace());
            if words.next() != Some(expected) {
                let found = text::quoted(line.trim());
                return Err(format!("line {number} has {found} where `{expected}` belongs"));
            }
            if expected == "vertex" {
                corners.push(vertex(words).map_err(|cause| format!("line {number} {cause}"))?);
            }
            (place_in_facet, is_closed) = ((place_in_facet + 1) % FACET.len(), false);
        }
    }
    if !is_closed {
        let last = text::lines(text).count();
        return Err(format!("it is cut short: it ends at line {last}, with no `endsolid`"));
    }
    Ok(corners.as_chunks().0.to_vec())
}
