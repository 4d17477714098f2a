//! One node's values, from the way a file packs them to plain numbers.

use half::f16;
use half::slice::HalfFloatSliceExt;

use super::blosc;
use super::cursor::{Cursor, damaged};
use crate::format::FormatError;

/// The flags of a grid's compression.
pub(super) const ZIP: u32 = 1;
pub(super) const ACTIVE_ONLY: u32 = 2;
pub(super) const BLOSC: u32 = 4;

/// A scalar has only the first component.
pub(super) type Value = [f64; 3];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Number {
    Half,
    Float,
    Double,
}

impl Number {
    fn bytes(self) -> usize {
        match self {
            Self::Half => 2,
            Self::Float => 4,
            Self::Double => 8,
        }
    }

    fn parse(self, bytes: &[u8]) -> f64 {
        let whole = "the caller cut the bytes to a number's size";
        match self {
            Self::Half => f16::from_le_bytes(bytes.try_into().expect(whole)).into(),
            Self::Float => f32::from_le_bytes(bytes.try_into().expect(whole)).into(),
            Self::Double => f64::from_le_bytes(bytes.try_into().expect(whole)),
        }
    }
}

/// How a grid stores its values.
#[derive(Clone, Copy, Debug)]
pub(super) struct ValueFormat {
    pub number: Number,
    /// 1 or 3.
    pub components: usize,
    /// Arrays hold halves. Lone values keep their full size.
    pub as_half: bool,
    pub compression: u32,
}

impl ValueFormat {
    pub(super) fn in_arrays(self) -> Number {
        if self.as_half { Number::Half } else { self.number }
    }

    pub(super) fn lone_value(self, cursor: &mut Cursor) -> Result<Value, FormatError> {
        let mut value = [0.0; 3];
        for component in &mut value[..self.components] {
            *component = self.number.parse(cursor.take(self.number.bytes() as u64)?);
        }
        Ok(value)
    }
}

/// One bit for each slot of a node.
#[derive(Clone, Copy)]
pub(super) struct Mask<'a>(pub &'a [u8]);

impl Mask<'_> {
    pub(super) fn slots(self) -> usize {
        self.0.len() * 8
    }

    pub(super) fn has(self, slot: usize) -> bool {
        self.0[slot / 8] >> (slot % 8) & 1 == 1
    }

    pub(super) fn words(self) -> impl Iterator<Item = u64> {
        self.0.as_chunks().0.iter().map(|&word| u64::from_le_bytes(word))
    }

    pub(super) fn count(self) -> usize {
        self.words().map(|word| word.count_ones() as usize).sum()
    }

    /// The slots whose bits are set, in order.
    pub(super) fn iter(self) -> impl Iterator<Item = usize> {
        self.words().enumerate().flat_map(|(place, mut word)| {
            std::iter::from_fn(move || {
                let bit = (word != 0).then(|| word.trailing_zeros() as usize)?;
                word &= word - 1;
                Some(place * 64 + bit)
            })
        })
    }
}

/// A node's values, found in the file and not yet unpacked.
pub(super) struct Packed<'a> {
    layout: ValueFormat,
    pub active: Mask<'a>,
    /// Whether the array has a value for every slot, or only for the active ones.
    pub has_all: bool,
    /// The values of inactive slots that the array leaves out, where `selection` is off and on.
    pub inactive: [Value; 2],
    selection: Option<Mask<'a>>,
    array: &'a [u8],
    is_compressed: bool,
    position: usize,
}

/// Buffers that unpacking uses again from node to node.
#[derive(Default)]
pub(super) struct Scratch {
    shuffled: Vec<u8>,
    bytes: Vec<u8>,
    halves: Vec<f16>,
    floats: Vec<f32>,
}

impl<'a> Packed<'a> {
    pub(super) fn parse(
        cursor: &mut Cursor<'a>,
        layout: ValueFormat,
        background: Value,
        active: Mask<'a>,
    ) -> Result<Self, FormatError> {
        // The first byte tells how inactive values were left out.
        let scheme = cursor.byte()?;
        let inactive = match scheme {
            0 | 6 => [background; 2],
            1 | 3 => [background.map(|component| -component), background],
            2 | 4 => [layout.lone_value(cursor)?, background],
            5 => [layout.lone_value(cursor)?, layout.lone_value(cursor)?],
            _ => return Err(cursor.damaged(format!("{scheme} is no way to pack values"))),
        };
        let has_selection = (3..=5).contains(&scheme);
        let selection = has_selection.then(|| cursor.take(active.0.len() as u64).map(Mask));
        let mut packed = Self {
            layout,
            active,
            has_all: scheme == 6 || layout.compression & ACTIVE_ONLY == 0,
            inactive,
            selection: selection.transpose()?,
            array: &[],
            is_compressed: false,
            position: cursor.position(),
        };
        let size = packed.plain_size() as u64;
        // An empty array of halves has not even a length.
        if layout.compression & (ZIP | BLOSC) == 0 || (layout.as_half && size == 0) {
            packed.array = cursor.take(size)?;
            return Ok(packed);
        }
        // The length is negated where compression did not pay.
        let length = cursor.i64()?;
        packed.is_compressed = length > 0;
        if !packed.is_compressed && length.unsigned_abs() != size {
            return Err(damaged(packed.position, "a block of values has the wrong length"));
        }
        packed.array = cursor.take(length.unsigned_abs())?;
        Ok(packed)
    }

    fn plain_size(&self) -> usize {
        let count = if self.has_all { self.active.slots() } else { self.active.count() };
        count * self.layout.components * self.layout.in_arrays().bytes()
    }

    fn bytes<'s>(
        &'s self,
        bytes: &'s mut Vec<u8>,
        shuffled: &mut Vec<u8>,
    ) -> Result<&'s [u8], FormatError> {
        if !self.is_compressed {
            return Ok(self.array);
        }
        bytes.resize(self.plain_size(), 0);
        if self.layout.compression & BLOSC != 0 {
            blosc::decompress(self.array, bytes, shuffled)
                .map_err(|cause| damaged(self.position, cause))?;
        } else {
            let input = std::iter::once(self.array);
            let length =
                miniz_oxide::inflate::decompress_slice_iter_to_slice(bytes, input, true, false);
            if length != Ok(bytes.len()) {
                return Err(damaged(self.position, "a zip block does not unpack"));
            }
        }
        Ok(bytes)
    }

    /// The components of the values in the array, in single precision.
    pub(super) fn floats<'s>(&self, scratch: &'s mut Scratch) -> Result<&'s [f32], FormatError> {
        let Scratch { shuffled, bytes, halves, floats } = scratch;
        let bytes = self.bytes(bytes, shuffled)?;
        floats.clear();
        match self.layout.in_arrays() {
            Number::Half => {
                halves.clear();
                halves.extend(bytes.as_chunks().0.iter().map(|&half| f16::from_le_bytes(half)));
                floats.resize(halves.len(), 0.0);
                halves.convert_to_f32_slice(floats);
            }
            Number::Float => {
                floats.extend(bytes.as_chunks().0.iter().map(|&float| f32::from_le_bytes(float)));
            }
            Number::Double => {
                floats.extend(
                    bytes.as_chunks().0.iter().map(|&wide| f64::from_le_bytes(wide) as f32),
                );
            }
        }
        Ok(floats)
    }

    /// Calls `visit` with every slot and its exact value. This is the plain way to read a node.
    pub(super) fn for_each(
        &self,
        scratch: &mut Scratch,
        mut visit: impl FnMut(usize, Value),
    ) -> Result<(), FormatError> {
        let number = self.layout.in_arrays();
        let bytes = self.bytes(&mut scratch.bytes, &mut scratch.shuffled)?;
        let mut numbers = bytes.chunks_exact(number.bytes()).map(|bytes| number.parse(bytes));
        for slot in 0..self.active.slots() {
            let mut value =
                self.inactive[usize::from(self.selection.is_some_and(|on| on.has(slot)))];
            if self.has_all || self.active.has(slot) {
                value[..self.layout.components].fill_with(|| numbers.next().unwrap_or_default());
            }
            visit(slot, value);
        }
        Ok(())
    }
}
