//! Writing a frame as a file of version 224: Blosc-LZ4 over the values that are not zero.

use glam::{DAffine3, DMat3, DMat4, DVec3, IVec3};
use half::f16;

use super::archive::{HALF_SUFFIX, MAGIC, UUID_LENGTH};
use super::blosc::{self, SHORTEST_PLANE};
use super::rounding::{Kept, Precision, unsigned_zero};
use super::tree::{LEAF_MASK_BYTES, LOWER, Level, UPPER, active_box, enclose};
use super::values::{ACTIVE_ONLY, BLOSC, Mask};
use super::{TIME_KEY, swap_x_and_z};
use crate::format::{STAMP_KEY, halves};
use crate::frame::Frame;
use crate::grid::sparse::BRICK_VOXELS;
use crate::grid::voxel::Voxel;

const FILE_VERSION: u32 = 224;
/// A release of the library that writes this version. Readers only report it.
const LIBRARY_VERSION: [u32; 2] = [11, 0];
/// Opens a node's values when every inactive one is the background.
const INACTIVE_IS_BACKGROUND: u8 = 0;

/// A name, a type and the bytes of a value.
type Entry<'a> = (&'a str, &'a str, &'a [u8]);
const FOG: &[Entry] = &[("class", "string", b"fog volume")];
const VELOCITY: &[Entry] =
    &[("is_local_space", "bool", &[0]), ("vector_type", "string", b"contravariant relative")];
const COLOR: &[Entry] = &[("is_color", "bool", &[1]), ("vector_type", "string", b"invariant")];

/// Every grid that the frame has. `stamp` is stored as it stands, in the file's metadata.
///
/// This takes one core, since it runs beside the solver's next step.
pub(crate) fn encode(frame: &Frame, precision: Precision, stamp: &str) -> Vec<u8> {
    encode_as(FOG, frame, precision, stamp)
}

#[cfg(test)]
pub(crate) fn encode_level_set(distances: crate::grid::sparse::SparseGrid<f32>) -> Vec<u8> {
    encode_as(&[("class", "string", b"level set")], &Frame::of(distances), Precision::Float, "")
}

/// `class` is that of its density.
fn encode_as(class: &'static [Entry], frame: &Frame, precision: Precision, stamp: &str) -> Vec<u8> {
    let density = Kept::of(&frame.density, precision);
    let scalars: Vec<_> =
        frame.scalars.iter().map(|(name, grid)| (name, Kept::of(grid, precision))).collect();
    let velocity = frame.velocity.as_ref().map(|grid| Kept::near(grid, precision, &density));
    let color = frame.color.as_ref().map(|grid| Kept::of(grid, precision));
    let mut grids = vec![Grid::new("density", class, &density)];
    grids.extend(scalars.iter().map(|(name, kept)| Grid::new(name, FOG, kept)));
    grids.extend(velocity.as_ref().map(|kept| Grid::new("vel", VELOCITY, kept)));
    grids.extend(color.as_ref().map(|kept| Grid::new("color", COLOR, kept)));

    // Pages that are never touched cost nothing, and growing would copy the file.
    let floats: usize =
        grids.iter().map(|grid| grid.leaves.len() * grid.components * BRICK_VOXELS).sum();
    let mut out = Vec::with_capacity(floats * number_size(precision) * 5 / 4 + (1 << 16));
    out.extend(MAGIC);
    out.extend(
        [FILE_VERSION, LIBRARY_VERSION[0], LIBRARY_VERSION[1]].map(u32::to_le_bytes).as_flattened(),
    );
    let has_offsets = true;
    out.push(has_offsets.into());
    let uuid_at = out.len();
    out.extend([0; UUID_LENGTH]);
    let time = frame.time.to_le_bytes();
    put_metadata(&mut out, &[(STAMP_KEY, "string", stamp.as_bytes()), (TIME_KEY, "double", &time)]);
    put_count(&mut out, grids.len());
    let mut packer = Packer::new(precision);
    grids.iter().for_each(|grid| grid.put(&mut out, &mut packer));
    let uuid = uuid_of(&out);
    out[uuid_at..][..UUID_LENGTH].copy_from_slice(uuid.as_bytes());
    out
}

fn number_size(precision: Precision) -> usize {
    match precision {
        Precision::Half => 2,
        Precision::Float => 4,
    }
}

/// Of version 8, which is the one for a UUID that is neither random nor timed.
fn uuid_of(content: &[u8]) -> String {
    let hex = blake3::hash(content).to_hex();
    format!("{}-{}-8{}-8{}-{}", &hex[..8], &hex[8..12], &hex[13..16], &hex[17..20], &hex[20..32])
}

fn put_count(out: &mut Vec<u8>, count: usize) {
    out.extend((count as u32).to_le_bytes());
}

fn put_counted(out: &mut Vec<u8>, bytes: &[u8]) {
    put_count(out, bytes.len());
    out.extend_from_slice(bytes);
}

fn put_metadata(out: &mut Vec<u8>, entries: &[Entry]) {
    put_count(out, entries.len());
    for (name, kind, value) in entries {
        [name.as_bytes(), kind.as_bytes(), value].iter().for_each(|bytes| put_counted(out, bytes));
    }
}

fn index_bytes(index: IVec3) -> Vec<u8> {
    index.to_array().map(i32::to_le_bytes).concat()
}

/// Programs resample and merge grids faster when told that the voxels are upright cubes.
fn put_transform(out: &mut Vec<u8>, transform: DAffine3) {
    let size = transform.matrix3.x_axis.x;
    let numbers = if size > 0.0 && transform.matrix3 == DMat3::from_diagonal(DVec3::splat(size)) {
        put_counted(out, b"UniformScaleTranslateMap");
        let derived =
            [size, size, 1.0 / size, 1.0 / (size * size), 0.5 / size].map(|number| [number; 3]);
        [&transform.translation.to_array(), derived.as_flattened()].concat()
    } else {
        put_counted(out, b"AffineMap");
        DMat4::from(transform).to_cols_array().to_vec()
    };
    out.extend(numbers.iter().flat_map(|number| number.to_le_bytes()));
}

/// A leaf's origin, and the components of its brick's values.
type Leaf<'a> = (IVec3, &'a [f32]);

struct Grid<'a> {
    name: &'a str,
    entries: &'a [Entry<'a>],
    transform: DAffine3,
    components: usize,
    /// In the order of the tree.
    leaves: Vec<Leaf<'a>>,
}

/// What a grid's header tells, which is known only once the grid is written.
#[derive(Default)]
struct Extent {
    leaves_start: usize,
    end: usize,
    voxels: usize,
    indices: Option<[IVec3; 2]>,
}

impl<'a> Grid<'a> {
    fn new<T: Voxel>(name: &'a str, entries: &'a [Entry], kept: &'a Kept<T>) -> Self {
        let mut leaves: Vec<Leaf> = kept
            .bricks
            .iter()
            .map(|brick| (brick.origin, bytemuck::cast_slice(&brick.values[..])))
            .collect();
        leaves.sort_by_cached_key(|&(origin, _)| {
            (node_of(UPPER, origin).to_array(), UPPER.slot(origin), LOWER.slot(origin))
        });
        Self {
            name,
            entries,
            transform: kept.grid.index_to_world(),
            components: T::COMPONENTS,
            leaves,
        }
    }

    fn put(&self, out: &mut Vec<u8>, packer: &mut Packer) {
        let start = out.len();
        let mut extent = Extent::default();
        out.extend(self.header(start, &extent, packer.precision));
        let masks_at = self.put_root(out, packer.precision);
        extent.leaves_start = out.len();
        for (&(origin, numbers), mask_at) in self.leaves.iter().zip(masks_at) {
            let active = packer.put_leaf(out, numbers);
            out[mask_at..][..LEAF_MASK_BYTES].copy_from_slice(&active);
            extent.voxels += Mask(&active).count();
            extent.indices = enclose(extent.indices, active_box(origin, Mask(&active)));
        }
        extent.end = out.len();
        let header = self.header(start, &extent, packer.precision);
        out[start..][..header.len()].copy_from_slice(&header);
    }

    fn header(&self, start: usize, extent: &Extent, precision: Precision) -> Vec<u8> {
        let is_half = precision == Precision::Half;
        let value_type = if self.components == 1 { "float" } else { "vec3s" };
        let tree_type =
            format!("Tree_{value_type}_5_4_3{}", if is_half { HALF_SUFFIX } else { "" });
        let instance_of = "";
        let mut out = Vec::new();
        [self.name, &tree_type, instance_of]
            .iter()
            .for_each(|text| put_counted(&mut out, text.as_bytes()));
        let offsets = [start + out.len() + 3 * size_of::<u64>(), extent.leaves_start, extent.end];
        out.extend(offsets.map(|offset| (offset as u64).to_le_bytes()).as_flattened());
        out.extend((BLOSC | ACTIVE_ONLY).to_le_bytes());
        let [low, high] = extent.indices.unwrap_or([IVec3::MAX, IVec3::MIN]).map(index_bytes);
        let common: &[Entry] = &[
            ("file_bbox_max", "vec3i", &high),
            ("file_bbox_min", "vec3i", &low),
            ("file_compression", "string", b"blosc + active values"),
            ("file_voxel_count", "int64", &(extent.voxels as u64).to_le_bytes()),
            ("is_saved_as_half_float", "bool", &[is_half.into()]),
            ("name", "string", self.name.as_bytes()),
        ];
        put_metadata(&mut out, &[self.entries, common].concat());
        put_transform(&mut out, self.transform);
        out
    }

    /// The shape of the tree. Returns where each leaf's mask is to go.
    fn put_root(&self, out: &mut Vec<u8>, precision: Precision) -> Vec<usize> {
        let (buffers, background, tiles) = (1, vec![0; 4 * self.components], 0);
        put_count(out, buffers);
        out.extend(background);
        put_count(out, tiles);
        put_count(out, nodes(UPPER, &self.leaves).count());
        let mut masks_at = Vec::with_capacity(self.leaves.len());
        for upper in nodes(UPPER, &self.leaves) {
            out.extend(index_bytes(node_of(UPPER, upper[0].0)));
            put_node(out, UPPER, upper, precision);
            for lower in nodes(LOWER, upper) {
                put_node(out, LOWER, lower, precision);
                masks_at.extend((out.len()..).step_by(LEAF_MASK_BYTES).take(lower.len()));
                out.resize(out.len() + lower.len() * LEAF_MASK_BYTES, 0);
            }
        }
        masks_at
    }
}

fn node_of(level: Level, index: IVec3) -> IVec3 {
    index & !(level.side() - 1)
}

/// The leaves under each node of a level.
fn nodes<'a>(level: Level, leaves: &'a [Leaf<'a>]) -> impl Iterator<Item = &'a [Leaf<'a>]> {
    leaves.chunk_by(move |a, b| node_of(level, a.0) == node_of(level, b.0))
}

/// A node's mask of children, its empty mask of tiles, and its empty array of their values.
fn put_node(out: &mut Vec<u8>, level: Level, leaves: &[Leaf], precision: Precision) {
    let children_at = out.len();
    out.resize(children_at + 2 * level.mask_bytes(), 0);
    for slot in leaves.iter().map(|&(origin, _)| level.slot(origin)) {
        out[children_at + slot / 8] |= 1 << (slot % 8);
    }
    out.push(INACTIVE_IS_BACKGROUND);
    if precision == Precision::Float {
        out.extend(0_i64.to_le_bytes());
    }
}

/// Packs leaves, with buffers that it keeps from one to the next.
struct Packer {
    precision: Precision,
    halves: Vec<f16>,
    /// A brick's values as the file's numbers, still in the brick's order.
    bytes: Vec<u8>,
    /// One for each byte of a vector of floats.
    planes: Box<[[u8; BRICK_VOXELS]; 12]>,
    compressor: blosc::Compressor,
}

impl Packer {
    fn new(precision: Precision) -> Self {
        let (planes, compressor) =
            (Box::new([[0; BRICK_VOXELS]; 12]), blosc::Compressor::default());
        Self { precision, halves: Vec::new(), bytes: Vec::new(), planes, compressor }
    }

    /// Returns the leaf's mask.
    fn put_leaf(&mut self, out: &mut Vec<u8>, numbers: &[f32]) -> [u8; LEAF_MASK_BYTES] {
        self.bytes.clear();
        if self.precision == Precision::Half {
            self.halves.resize(numbers.len(), f16::ZERO);
            halves::narrow(numbers, &mut self.halves);
            self.bytes.extend(self.halves.iter().flat_map(|half| half.to_le_bytes()));
        } else {
            self.bytes
                .extend(numbers.iter().flat_map(|&number| unsigned_zero(number).to_le_bytes()));
        }
        let value_size = self.bytes.len() / BRICK_VOXELS;
        let planes = &mut self.planes[..value_size];
        match value_size {
            2 => shuffle::<2>(&self.bytes, planes),
            4 => shuffle::<4>(&self.bytes, planes),
            6 => shuffle::<6>(&self.bytes, planes),
            _ => shuffle::<12>(&self.bytes, planes),
        }
        let active = drop_zeros(planes);
        let count = Mask(&active).count();
        out.extend(active);
        out.push(INACTIVE_IS_BACKGROUND);
        if count < SHORTEST_PLANE {
            out.extend((-((count * value_size) as i64)).to_le_bytes());
            (0..count).for_each(|nth| out.extend(planes.iter().map(|plane| plane[nth])));
        } else {
            let length_at = out.len();
            out.extend([0; 8]);
            let planes: Vec<&[u8]> = planes.iter().map(|plane| &plane[..count]).collect();
            self.compressor.compress(&planes, out);
            let length = (out.len() - length_at - 8) as u64;
            out[length_at..][..8].copy_from_slice(&length.to_le_bytes());
        }
        active
    }
}

/// Deals the bytes of a brick's values out to their planes, in a leaf's order.
fn shuffle<const SIZE: usize>(bytes: &[u8], planes: &mut [[u8; BRICK_VOXELS]]) {
    let (values, planes) = (&bytes.as_chunks::<SIZE>().0[..BRICK_VOXELS], &mut planes[..SIZE]);
    for row in (0..BRICK_VOXELS).step_by(8) {
        for z in 0..8 {
            let value = &values[swap_x_and_z(row) % 64 + 64 * z];
            (0..SIZE).for_each(|byte| planes[byte][row + z] = value[byte]);
        }
    }
}

/// Closes up the planes over the values that are zero, and returns the mask of the others.
fn drop_zeros(planes: &mut [[u8; BRICK_VOXELS]]) -> [u8; LEAF_MASK_BYTES] {
    let mut any = [0; BRICK_VOXELS];
    for plane in planes.iter() {
        any.iter_mut().zip(plane).for_each(|(any, byte)| *any |= byte);
    }
    any.iter_mut().for_each(|byte| *byte = u8::from(*byte != 0));
    // The product gathers the lowest bit of each of eight bytes in its top byte.
    let gather =
        |row: [u8; 8]| (u64::from_le_bytes(row).wrapping_mul(0x0102_0408_1020_4080) >> 56) as u8;
    let active: [u8; LEAF_MASK_BYTES] = std::array::from_fn(|row| gather(any.as_chunks().0[row]));
    if active != [u8::MAX; LEAF_MASK_BYTES] {
        for plane in planes {
            let mut kept = 0;
            for (slot, &is_active) in any.iter().enumerate() {
                plane[kept % BRICK_VOXELS] = plane[slot];
                kept += usize::from(is_active);
            }
        }
    }
    active
}
