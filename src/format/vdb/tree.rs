//! A grid's tree, flattened to its tiles and its leaves.

use std::collections::HashSet;

use glam::IVec3;

use super::cursor::Cursor;
use super::values::{Mask, Packed, Scratch, Value, ValueFormat};
use crate::format::FormatError;
use crate::grid::sparse::{BRICK_SIDE, Tile};
use crate::tasks;

/// A kind of node between the root and the leaves.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Level {
    slots_per_side: i32,
    /// Voxels along a side of each slot.
    slot_side: i32,
}

pub(super) const UPPER: Level = Level { slots_per_side: 32, slot_side: 128 };
pub(super) const LOWER: Level = Level { slots_per_side: 16, slot_side: BRICK_SIDE };
pub(super) const LEAF_MASK_BYTES: usize = 64;
/// No voxel lies further out, so the distance between any two fits an `i32`.
pub(super) const FARTHEST_INDEX: i32 = 1 << 29;

impl Level {
    pub(super) fn side(self) -> i32 {
        self.slots_per_side * self.slot_side
    }

    pub(super) fn mask_bytes(self) -> usize {
        self.slots_per_side.pow(3) as usize / 8
    }

    /// The slot that a voxel lies in: z runs fastest, then y, then x.
    pub(super) fn slot(self, index: IVec3) -> usize {
        let place = (index & (self.side() - 1)) / self.slot_side;
        ((place.x * self.slots_per_side + place.y) * self.slots_per_side + place.z) as usize
    }

    fn offset(self, slot: usize) -> IVec3 {
        let (slot, count) = (slot as i32, self.slots_per_side);
        IVec3::new(slot / (count * count), slot / count % count, slot % count) * self.slot_side
    }
}

pub(super) struct Leaf<'a> {
    pub origin: IVec3,
    pub values: Packed<'a>,
}

pub(super) struct Tree<'a> {
    pub layout: ValueFormat,
    pub background: Value,
    pub active_tiles: Vec<Tile<Value>>,
    /// Inactive tiles with a negative value, which is how a level set holds its inside.
    pub inside_tiles: Vec<Tile<Value>>,
    pub leaves: Vec<Leaf<'a>>,
}

impl<'a> Tree<'a> {
    /// On all threads, and in order.
    pub(super) fn map_leaves<R: Send>(
        &self,
        work: impl Fn(&Leaf, &mut Scratch) -> R + Sync,
    ) -> impl Iterator<Item = R> {
        /// They share one scratch, and so its allocations.
        const LEAVES_AT_ONCE: usize = 32;
        let batches = tasks::map(self.leaves.chunks(LEAVES_AT_ONCE), |leaves| {
            let mut scratch = Scratch::default();
            Vec::from_iter(leaves.iter().map(|leaf| work(leaf, &mut scratch)))
        });
        batches.into_iter().flatten()
    }

    /// The file gives all the nodes' shapes, depth first, and then the leaves' values.
    pub(super) fn parse(cursor: &mut Cursor<'a>, layout: ValueFormat) -> Result<Self, FormatError> {
        if cursor.u32()? != 1 {
            return Err(cursor.damaged("a tree should start here"));
        }
        let background = layout.lone_value(cursor)?;
        let mut tree = Self {
            layout,
            background,
            active_tiles: Vec::new(),
            inside_tiles: Vec::new(),
            leaves: Vec::new(),
        };
        let origins = tree.parse_root(cursor)?;
        tree.leaves.reserve_exact(origins.len());
        for origin in origins {
            let active = Mask(cursor.take(LEAF_MASK_BYTES as u64)?);
            let values = Packed::parse(cursor, layout, background, active)?;
            tree.leaves.push(Leaf { origin, values });
        }
        Ok(tree)
    }

    /// Returns the leaves' origins.
    fn parse_root(&mut self, cursor: &mut Cursor<'a>) -> Result<Vec<IVec3>, FormatError> {
        let (tiles, children) = (cursor.u32()?, cursor.u32()?);
        let mut taken = HashSet::new();
        let mut parse_origin = |cursor: &mut Cursor| {
            let origin = cursor.index()?;
            if origin & (UPPER.side() - 1) != IVec3::ZERO || !taken.insert(origin) {
                Err(cursor.damaged(format!("no node can lie at {origin}")))
            } else if origin.min_element() < -FARTHEST_INDEX
                || origin.max_element() >= FARTHEST_INDEX
            {
                Err(FormatError(format!(
                    "it has voxels at {origin}, and indices end at ±{FARTHEST_INDEX}"
                )))
            } else {
                Ok(origin)
            }
        };
        for _ in 0..tiles {
            let (origin, value) = (parse_origin(cursor)?, self.layout.lone_value(cursor)?);
            self.add_tile(Tile { origin, side: UPPER.side(), value }, cursor.byte()? != 0);
        }
        let (mut leaves, mut scratch) = (Vec::new(), Scratch::default());
        for _ in 0..children {
            let origin = parse_origin(cursor)?;
            self.parse_node(cursor, UPPER, origin, &mut leaves, &mut scratch)?;
        }
        Ok(leaves)
    }

    fn parse_node(
        &mut self,
        cursor: &mut Cursor<'a>,
        level: Level,
        origin: IVec3,
        leaves: &mut Vec<IVec3>,
        scratch: &mut Scratch,
    ) -> Result<(), FormatError> {
        let children = Mask(cursor.take(level.mask_bytes() as u64)?);
        let active = Mask(cursor.take(level.mask_bytes() as u64)?);
        let values = Packed::parse(cursor, self.layout, self.background, active)?;
        // Most nodes have no tile at all, and thousands of slots.
        let may_be_inside = values.has_all || values.inactive.iter().any(|value| value[0] < 0.0);
        if may_be_inside || active.count() > 0 {
            values.for_each(scratch, |slot, value| {
                if (active.has(slot) || value[0] < 0.0) && !children.has(slot) {
                    let origin = origin + level.offset(slot);
                    self.add_tile(Tile { origin, side: level.slot_side, value }, active.has(slot));
                }
            })?;
        }
        for origin in children.iter().map(|slot| origin + level.offset(slot)) {
            if level == UPPER {
                self.parse_node(cursor, LOWER, origin, leaves, scratch)?;
            } else {
                // The leaf's mask comes again with its values.
                cursor.take(LEAF_MASK_BYTES as u64)?;
                leaves.push(origin);
            }
        }
        Ok(())
    }

    fn add_tile(&mut self, tile: Tile<Value>, is_active: bool) {
        if is_active {
            self.active_tiles.push(tile);
        } else if tile.value[0] < 0.0 {
            self.inside_tiles.push(tile);
        }
    }
}

/// The lowest and highest index of a leaf's active voxels.
pub(super) fn active_box(origin: IVec3, active: Mask) -> Option<[IVec3; 2]> {
    // Each word is a slice of one x, and each of its bytes a row of one y.
    let occupied = |bits: u8, word: u64| bits >> 1 | u8::from(word != 0) << 7;
    let across_x = active.words().fold(0, |all, word| all | word).to_le_bytes();
    let along = [
        active.words().fold(0, occupied),
        across_x.into_iter().map(u64::from).fold(0, occupied),
        across_x.into_iter().fold(0, |all, row| all | row),
    ];
    let corner = |end: fn(u8) -> u32| origin + IVec3::from(along.map(|bits| end(bits) as i32));
    (along[0] != 0).then(|| [corner(u8::trailing_zeros), corner(u8::ilog2)])
}

/// The box around two boxes.
pub(super) fn enclose(a: Option<[IVec3; 2]>, b: Option<[IVec3; 2]>) -> Option<[IVec3; 2]> {
    a.zip(b).map(|(a, b)| [a[0].min(b[0]), a[1].max(b[1])]).or(a).or(b)
}
