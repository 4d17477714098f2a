//! Lists of numbers, unpacked from the buffers.

use gltf::json::Index;
use gltf::json::accessor::{Accessor, ComponentType};
use gltf::json::buffer::View;
use gltf::json::validation::Checked::Valid;

use super::{Document, damaged, item};
use crate::memory::{self, PROGRAM_BYTES};

/// In all the vertices, faces, weights, morph targets and keys that are used: 512 MiB of floats.
const MOST_NUMBERS: u64 = 1 << 27;

impl Document {
    /// `width` finite numbers for each element.
    pub(super) fn floats(&self, index: Index<Accessor>, width: usize) -> Result<Vec<f32>, String> {
        let floats = self.numbers(index, width, |number| number as f32)?;
        match floats.iter().find(|number| !number.is_finite()) {
            Some(number) => Err(damaged(format_args!("accessor {index} holds {number}"))),
            None => Ok(floats),
        }
    }

    /// `width` numbers for each element, all of them below `count`.
    pub(super) fn indices(
        &self,
        index: Index<Accessor>,
        width: usize,
        count: usize,
    ) -> Result<Vec<u32>, String> {
        let indices = self.numbers(index, width, |number| number as u32)?;
        match indices.iter().find(|&&found| found as usize >= count) {
            Some(found) => {
                Err(damaged(format_args!("accessor {index} names item {found} of {count}")))
            }
            None => Ok(indices),
        }
    }

    fn numbers<T: Copy + Default>(
        &self,
        index: Index<Accessor>,
        width: usize,
        convert: fn(f64) -> T,
    ) -> Result<Vec<T>, String> {
        let accessor = item(&self.root.accessors, index, "accessor")?;
        let fault = |cause: &str| damaged(format_args!("accessor {index} {cause}"));
        let kind = match (accessor.component_type, accessor.type_) {
            (Valid(kind), Valid(shape)) if shape.multiplicity() == width => kind.0,
            _ => return Err(fault("has the wrong type for its use")),
        };
        self.count_numbers(accessor.count.0.saturating_mul(width as u64))?;
        let (count, size) = (accessor.count.0 as usize, width * kind.size());
        let elements = |view, offset: u64, count: usize, size: usize| {
            self.elements(view, offset, count, size)?
                .ok_or_else(|| fault("runs past the end of its buffer, which may be cut short"))
        };
        let unpack = |element: &[u8], numbers: &mut [T]| {
            for (bytes, number) in element.chunks(kind.size()).zip(numbers) {
                *number = convert(component(bytes, kind, accessor.normalized));
            }
        };
        let offset = accessor.byte_offset.map_or(0, |offset| offset.0);
        let stored =
            accessor.buffer_view.map(|view| elements(view, offset, count, size)).transpose()?;
        let mut numbers = vec![T::default(); count * width];
        stored
            .into_iter()
            .flatten()
            .zip(numbers.chunks_mut(width))
            .for_each(|(from, to)| unpack(from, to));
        if let Some(sparse) = &accessor.sparse {
            let Valid(index_kind) = sparse.indices.component_type else {
                return Err(fault("has an unknown type"));
            };
            let changed = sparse.count.0.min(count as u64) as usize;
            let places = elements(
                sparse.indices.buffer_view,
                sparse.indices.byte_offset.0,
                changed,
                index_kind.0.size(),
            )?;
            let values =
                elements(sparse.values.buffer_view, sparse.values.byte_offset.0, changed, size)?;
            for (place, value) in places.zip(values) {
                let element =
                    numbers.chunks_mut(width).nth(component(place, index_kind.0, false) as usize);
                unpack(value, element.ok_or_else(|| fault("changes an element that it lacks"))?);
            }
        }
        Ok(numbers)
    }

    /// Before they are unpacked, since a few bytes of JSON can ask for any number of zeros.
    fn count_numbers(&self, more: u64) -> Result<(), String> {
        let all = self.numbers_read.get().saturating_add(more);
        self.numbers_read.set(all);
        let advice = "export fewer objects, or coarser ones";
        if all > MOST_NUMBERS {
            return Err(format!(
                "its meshes and clips are over the limit of {MOST_NUMBERS} numbers; {advice}"
            ));
        }
        // They are held as read and again as used.
        memory::require(PROGRAM_BYTES as u64 + 8 * all, "it", advice).map_err(|it| it.to_string())
    }

    /// The bytes of each element, if the view and its buffer hold them all.
    fn elements(
        &self,
        view: Index<View>,
        offset: u64,
        count: usize,
        size: usize,
    ) -> Result<Option<impl Iterator<Item = &[u8]>>, String> {
        let view = item(&self.root.buffer_views, view, "buffer view")?;
        item(&self.root.buffers, view.buffer, "buffer")?;
        let stride = view.byte_stride.map_or(size, |stride| stride.0.max(size));
        let bytes =
            self.buffers[view.buffer.value()].get(view.byte_offset.map_or(0, |it| it.0) as usize..);
        let bytes = bytes
            .and_then(|bytes| bytes.get(..view.byte_length.0 as usize)?.get(offset as usize..));
        let needed =
            count.checked_sub(1).map_or(0, |last| last.saturating_mul(stride).saturating_add(size));
        Ok(bytes
            .and_then(|bytes| bytes.get(..needed))
            .map(|bytes| bytes.chunks(stride).map(move |it| &it[..size])))
    }
}

/// A normalised integer stands for a share of its largest value.
fn component(bytes: &[u8], kind: ComponentType, is_normalized: bool) -> f64 {
    use bytemuck::pod_read_unaligned as read;
    let (value, largest): (f64, f64) = match kind {
        ComponentType::I8 => (read::<i8>(bytes).into(), i8::MAX.into()),
        ComponentType::U8 => (read::<u8>(bytes).into(), u8::MAX.into()),
        ComponentType::I16 => (read::<i16>(bytes).into(), i16::MAX.into()),
        ComponentType::U16 => (read::<u16>(bytes).into(), u16::MAX.into()),
        ComponentType::U32 => (read::<u32>(bytes).into(), u32::MAX.into()),
        ComponentType::F32 => return read::<f32>(bytes).into(),
    };
    if is_normalized { (value / largest).max(-1.0) } else { value }
}
