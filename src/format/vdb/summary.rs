//! What each grid of a file holds, as it is stored.

use glam::{DMat4, DVec3, IVec3};

use super::archive::{Archive, Grid};
use super::blender::NOISE_SUFFIX;
use super::cursor::Cursor;
use super::tree::{Leaf, Tree, active_box, enclose};
use super::values::{Number, Scratch, ValueFormat};
use crate::format::FormatError;
use crate::grid::resample::transform_box;
use crate::tasks;

/// Measures are of active voxels, and of all three components of a vector.
#[derive(Clone, Debug, PartialEq, serde::Serialize)]
pub(crate) struct GridSummary {
    pub name: String,
    /// As OpenVDB calls it, such as `FloatGrid`.
    #[serde(rename = "type")]
    pub kind: String,
    pub class: Option<String>,
    /// Its values are rounded to half precision.
    pub half: bool,
    /// For a type that is only listed, this and the bounds are what its metadata says.
    pub active_voxels: Option<u64>,
    /// Absent for a type that is only listed.
    pub sum: Option<f64>,
    pub min: Option<f64>,
    pub max: Option<f64>,
    /// This and what follows are absent for a frustum, whose voxels differ in size.
    pub voxel_size: Option<[f64; 3]>,
    /// World corners of a box around the whole of each active voxel.
    pub bounds: Option<[DVec3; 2]>,
    /// Rows first.
    pub index_to_world: Option<[[f64; 4]; 4]>,
}

/// In the file's order.
pub(crate) fn summarize(file: &[u8]) -> Result<Vec<GridSummary>, FormatError> {
    let summaries = tasks::map(&Archive::parse(file)?.grids, summarize_grid);
    // Taken in order, so that the same fault is named every time.
    summaries.into_iter().collect()
}

/// Their names, without what Blender adds to those of its finer smoke.
pub(crate) fn float_grids(file: &[u8]) -> Result<Vec<String>, FormatError> {
    let archive = Archive::parse(file)?;
    let floats =
        archive.grids.iter().filter(|grid| grid.layout.is_some_and(|it| it.components == 1));
    Ok(floats.map(|grid| plain_name(grid).to_owned()).collect())
}

/// Whether a grid with one of those names has an active value above zero.
pub(crate) fn is_positive_anywhere(file: &[u8], name: &str) -> Result<bool, FormatError> {
    for grid in Archive::parse(file)?.grids.iter().filter(|grid| plain_name(grid) == name) {
        if summarize_grid(grid)?.max.is_some_and(|max| max > 0.0) {
            return Ok(true);
        }
    }
    Ok(false)
}

fn plain_name<'a>(grid: &'a Grid) -> &'a str {
    grid.name.strip_suffix(NOISE_SUFFIX).unwrap_or(&grid.name)
}

fn summarize_grid(grid: &Grid) -> Result<GridSummary, FormatError> {
    let tally = grid.layout.map(|_| grid.with_tree(|tree| Tally::of_tree(&tree))).transpose()?;
    let field = |name| Cursor::new(grid.metadata.get(name).unwrap_or_default());
    let (active_voxels, indices) = match tally {
        Some(tally) => (Some(tally.voxels), tally.indices),
        None => {
            let corners =
                field("file_bbox_min").index().ok().zip(field("file_bbox_max").index().ok());
            let corners = corners.filter(|(low, high)| low.cmple(*high).all());
            (field("file_voxel_count").i64().ok().map(i64::unsigned_abs), corners.map(Into::into))
        }
    };
    let ranged = tally.filter(|tally| tally.min <= tally.max);
    Ok(GridSummary {
        name: grid.name.clone(),
        kind: grid.kind.clone(),
        class: grid.class(),
        half: grid.layout.is_some_and(|layout| layout.in_arrays() == Number::Half),
        active_voxels,
        sum: tally.map(|tally| tally.sum),
        min: ranged.map(|tally| tally.min),
        max: ranged.map(|tally| tally.max),
        voxel_size: grid.transform.map(|it| [0, 1, 2].map(|axis| it.matrix3.col(axis).length())),
        bounds: grid.transform.zip(indices).map(|(transform, [low, high]): (_, [IVec3; 2])| {
            transform_box(transform, [low.as_dvec3() - 0.5, high.as_dvec3() + 0.5])
        }),
        index_to_world: grid.transform.map(|it| DMat4::from(it).transpose().to_cols_array_2d()),
    })
}

#[derive(Clone, Copy)]
struct Tally {
    voxels: u64,
    sum: f64,
    min: f64,
    max: f64,
    indices: Option<[IVec3; 2]>,
}

impl Tally {
    const EMPTY: Self =
        Self { voxels: 0, sum: 0.0, min: f64::INFINITY, max: f64::NEG_INFINITY, indices: None };

    fn of_tree(tree: &Tree) -> Result<Self, FormatError> {
        let leaves = tree.map_leaves(|leaf, scratch| Self::of_leaf(leaf, tree.layout, scratch));
        let tiles = tree.active_tiles.iter().map(|tile| {
            let voxels = (tile.side as u64).pow(3);
            let indices = Some([tile.origin, tile.origin + (tile.side - 1)]);
            let mut tally = Self { voxels, indices, ..Self::EMPTY };
            tile.value[..tree.layout.components].iter().for_each(|&number| tally.add(number));
            Ok(Self { sum: tally.sum * voxels as f64, ..tally })
        });
        leaves.chain(tiles).try_fold(Self::EMPTY, |all, part| Ok(all.merge(part?)))
    }

    fn of_leaf(
        leaf: &Leaf,
        layout: ValueFormat,
        scratch: &mut Scratch,
    ) -> Result<Self, FormatError> {
        let active = leaf.values.active;
        let indices = active_box(leaf.origin, active);
        let mut tally = Self { voxels: active.count() as u64, indices, ..Self::EMPTY };
        if leaf.values.has_all || layout.in_arrays() == Number::Double {
            leaf.values.for_each(scratch, |slot, value| {
                if active.has(slot) {
                    value[..layout.components].iter().for_each(|&number| tally.add(number));
                }
            })?;
        } else {
            tally.add_all(leaf.values.floats(scratch)?);
        }
        Ok(tally)
    }

    fn add(&mut self, number: f64) {
        self.sum += number;
        self.min = if number < self.min { number } else { self.min };
        self.max = if number > self.max { number } else { self.max };
    }

    /// As [`Self::add`] on each, in lanes that do not wait for one another.
    fn add_all(&mut self, numbers: &[f32]) {
        const LANES: usize = 8;
        let (rows, rest) = numbers.as_chunks::<LANES>();
        let mut sum = [0.0; LANES];
        let (mut min, mut max) = ([f32::INFINITY; LANES], [f32::NEG_INFINITY; LANES]);
        for row in rows {
            for (lane, &number) in row.iter().enumerate() {
                sum[lane] += f64::from(number);
                min[lane] = if number < min[lane] { number } else { min[lane] };
                max[lane] = if number > max[lane] { number } else { max[lane] };
            }
        }
        self.sum += sum.iter().sum::<f64>();
        self.min = min.map(f64::from).into_iter().fold(self.min, f64::min);
        self.max = max.map(f64::from).into_iter().fold(self.max, f64::max);
        rest.iter().for_each(|&number| self.add(number.into()));
    }

    fn merge(self, other: Self) -> Self {
        Self {
            voxels: self.voxels.saturating_add(other.voxels),
            sum: self.sum + other.sum,
            min: self.min.min(other.min),
            max: self.max.max(other.max),
            indices: enclose(self.indices, other.indices),
        }
    }
}
