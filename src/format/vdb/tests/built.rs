//! Files put together field by field, in the ways that other programs write and we do not.

use glam::{DAffine3, DMat4, IVec3};

use crate::format::vdb::values::{ACTIVE_ONLY, ZIP};

/// A grid of one leaf at the origin, with an optional tile beside it at each level.
#[derive(Clone)]
pub(super) struct Built {
    pub name: &'static str,
    /// `float`, `double`, `half`, `vec3s`, `vec3d` or `int32`.
    pub value_type: &'static str,
    pub as_half: bool,
    pub compression: u32,
    pub class: &'static str,
    pub transform: Option<DAffine3>,
    pub background: f64,
    /// The active voxels, in the leaf's order. A vector is the value times (1, 2, 3).
    pub voxels: Vec<(IVec3, f64)>,
    /// How the leaf's inactive values are left out: those with an odd z are selected.
    pub scheme: u8,
    /// At (0, 0, 8), (0, 0, 128) and (0, 0, 4096).
    pub tiles: [Option<f64>; 3],
}

/// The first and second inactive value, for the schemes that spell them out.
pub(super) const INACTIVE: [f64; 2] = [-7.0, 9.0];

impl Default for Built {
    fn default() -> Self {
        Self {
            name: "density",
            value_type: "float",
            as_half: false,
            compression: ACTIVE_ONLY,
            class: "unknown",
            transform: Some(DAffine3::IDENTITY),
            background: 0.0,
            voxels: vec![(IVec3::new(1, 2, 3), 0.5), (IVec3::new(4, 0, 7), 2.0)],
            scheme: 0,
            tiles: [None; 3],
        }
    }
}

fn counted(bytes: impl AsRef<[u8]>) -> Vec<u8> {
    [&(bytes.as_ref().len() as u32).to_le_bytes(), bytes.as_ref()].concat()
}

fn words(words: &[u32]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}

fn mask(slots: usize, on: impl IntoIterator<Item = usize>) -> Vec<u8> {
    let mut mask = vec![0; slots / 8];
    on.into_iter().for_each(|slot| mask[slot / 8] |= 1 << (slot % 8));
    mask
}

impl Built {
    fn value(&self, value: f64, as_half: bool) -> Vec<u8> {
        let components = if self.value_type.starts_with("vec3") { 3 } else { 1 };
        let numbers = (1..=components).map(|nth| value * f64::from(nth));
        let bytes = numbers.flat_map(|number| match self.value_type {
            kind if as_half || kind == "half" => half::f16::from_f64(number).to_le_bytes().to_vec(),
            "double" | "vec3d" => number.to_le_bytes().to_vec(),
            _ => (number as f32).to_le_bytes().to_vec(),
        });
        bytes.collect()
    }

    /// A node's mask of active slots, and its values.
    fn node(&self, slots: usize, active: &[(usize, f64)], scheme: u8) -> Vec<u8> {
        let mut out = mask(slots, active.iter().map(|&(slot, _)| slot));
        out.push(scheme);
        let spelt_out = [0, 0, 1, 0, 1, 2, 0][usize::from(scheme)];
        out.extend(INACTIVE[..spelt_out].iter().flat_map(|&value| self.value(value, false)));
        if (3..=5).contains(&scheme) {
            out.extend(mask(slots, (1..slots).step_by(2)));
        }
        let mut values: Vec<f64> = active.iter().map(|&(_, value)| value).collect();
        if scheme == 6 || self.compression & ACTIVE_ONLY == 0 {
            values = vec![self.background; slots];
            active.iter().for_each(|&(slot, value)| values[slot] = value);
        }
        let plain: Vec<u8> =
            values.iter().flat_map(|&value| self.value(value, self.as_half)).collect();
        if self.compression & ZIP == 0 || (self.as_half && plain.is_empty()) {
            return [out, plain].concat();
        }
        let zipped = miniz_oxide::deflate::compress_to_vec_zlib(&plain, 1);
        [out, (zipped.len() as u64).to_le_bytes().to_vec(), zipped].concat()
    }

    fn body(&self) -> Vec<u8> {
        let mut out = words(&[self.compression, 1]);
        out.extend(["class", "string", self.class].into_iter().flat_map(counted));
        if self.transform.is_none() {
            let box_taper_and_depth = [0.0, 0.0, 0.0, 8.0, 8.0, 8.0, 0.5, 1.0];
            out.extend(counted("NonlinearFrustumMap"));
            out.extend(box_taper_and_depth.map(f64::to_le_bytes).as_flattened());
        }
        out.extend(counted("AffineMap"));
        let matrix = DMat4::from(self.transform.unwrap_or_default());
        out.extend(matrix.to_cols_array().map(f64::to_le_bytes).as_flattened());
        out.extend([words(&[1]), self.value(self.background, false)].concat());
        out.extend(words(&[self.tiles[2].is_some().into(), 1]));
        if let Some(value) = self.tiles[2] {
            out.extend([words(&[0, 0, 4096]), self.value(value, false), vec![1]].concat());
        }
        out.extend(words(&[0, 0, 0]));
        for (slots, tile) in [(32768, self.tiles[1]), (4096, self.tiles[0])] {
            out.extend(mask(slots, [0]));
            out.extend(self.node(slots, tile.map(|value| (1, value)).as_slice(), 0));
        }
        let slot = |at: IVec3| (at.x * 64 + at.y * 8 + at.z) as usize;
        let active: Vec<_> = self.voxels.iter().map(|&(at, value)| (slot(at), value)).collect();
        let leaf = self.node(512, &active, self.scheme);
        [&out, &leaf[..64], &leaf].concat()
    }
}

/// Without offsets, the file is what OpenVDB writes to a stream.
pub(super) fn file(version: u32, has_offsets: bool, grids: &[Built]) -> Vec<u8> {
    let mut out = [words(&[0x5644_4220, 0, version, 9, 0]), vec![has_offsets.into()]].concat();
    out.extend([b'0'; 36]);
    out.extend(words(&[0, grids.len() as u32]));
    for (nth, grid) in grids.iter().enumerate() {
        let suffix = if grid.as_half { "_HalfFloat" } else { "" };
        out.extend(counted(format!("{}\x1e{nth}", grid.name)));
        out.extend(counted(format!("Tree_{}_5_4_3{suffix}", grid.value_type)));
        out.extend(counted(""));
        let body = grid.body();
        let end = if has_offsets { out.len() + 24 + body.len() } else { 0 };
        out.extend([0, 0, end as u64].map(u64::to_le_bytes).as_flattened());
        out.extend(body);
    }
    out
}
