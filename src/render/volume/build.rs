//! Packs a frame's density for rays, at full size and coarser.

use glam::{Affine3A, DAffine3, DVec3, IVec3, Vec3};

use super::density::{BRICK_WORDS, Density, STEPS};
use super::nodes::{BRICK_NODES, node_offset};
use super::tree::BrickTree;
use crate::grid::Interpolation;
use crate::grid::sparse::{
    BRICK_SIDE, BRICK_VOXELS, Brick, HugeTiles, SparseGrid, Tile, brick_offset, cleaned, cube,
};
use crate::render::RenderError;
use crate::scene::look::{EdgeFade, Smoke};
use crate::tasks;

/// No voxel has more optical depth than this. It is opaque long before, and a mean free path must
/// stay longer than the rounding of a position, or a path could never move.
const THICKEST: f32 = 1000.0;
/// Tiles are listed brick by brick. This many fill a cube of 1,024 voxels a side.
const MOST_TILE_BRICKS: u64 = 1 << 21;
/// At this many voxels from the corner, an `f32` still tells quarters of a voxel apart.
const WIDEST: i64 = 1 << 21;

/// What a grid's voxels turned out to hold.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Census {
    pub has_smoke: bool,
    /// Some voxels were negative, infinite or not a number.
    pub has_faults: bool,
}

impl Census {
    pub fn of(grid: &SparseGrid<f32>) -> Self {
        let count = |census: Self, &value: &f32| Self {
            has_smoke: census.has_smoke | (cleaned(value) > 0.0),
            has_faults: census.has_faults | (cleaned(value) != value),
        };
        let tiles = grid.tiles().iter().map(|tile| &tile.value).fold(Self::default(), count);
        grid.bricks().iter().fold(tiles, |census, brick| brick.values.iter().fold(census, count))
    }
}

impl Density {
    /// `extinction` is in 1/m per unit of the grid.
    pub fn new(
        grid: &SparseGrid<f32>,
        extinction: f32,
        smoke: &Smoke,
    ) -> Result<Self, RenderError> {
        check_size(grid)?;
        Ok(Extinctions::new(grid, extinction, smoke.edge_fade).pack(smoke.interpolation))
    }

    /// The same smoke in voxels of twice the size, each the mean of eight.
    pub fn halved(&self) -> Self {
        let mut parents: Vec<_> = self.tree.bricks.iter().map(|&index| index >> 1).collect();
        sort_and_thin(&mut parents);
        let parts = tasks::map(parents, |parent| {
            let (origin, values) = (parent * BRICK_SIDE, self.means(parent));
            if values.iter().all(|&value| value == values[0]) {
                (None, Some(Tile { origin, side: BRICK_SIDE, value: values[0] }))
            } else {
                (Some(Brick { origin, values }), None)
            }
        });
        let (mut bricks, mut tiles) = (Vec::new(), Vec::new());
        for (brick, tile) in parts {
            bricks.extend(brick);
            tiles.extend(tile);
        }
        let doubled =
            DAffine3::from_translation(DVec3::splat(0.5)) * DAffine3::from_scale(DVec3::splat(2.0));
        let grid = SparseGrid::new(self.index_to_world * doubled, bricks, tiles);
        Extinctions::new(&grid, 1.0, None).pack(Interpolation::Linear)
    }

    fn means(&self, parent: IVec3) -> Box<[f32; BRICK_VOXELS]> {
        let mut means = Box::new([0.0; BRICK_VOXELS]);
        for child in cube(2) {
            let Some(entry) = self.tree.get(2 * parent + child) else { continue };
            for offset in cube(BRICK_SIDE / 2) {
                means[brick_offset(4 * child + offset)] = self.cell_mean(entry, 2 * offset);
            }
        }
        means
    }
}

fn check_size(grid: &SparseGrid<f32>) -> Result<(), RenderError> {
    let transform = grid.index_to_world();
    if !(transform.as_affine3a().is_finite() && transform.inverse().as_affine3a().is_finite()) {
        return Err(RenderError::FlatTransform);
    }
    let tiles = grid.tiles().iter().filter(|tile| cleaned(tile.value) > 0.0);
    let tile_voxels: f64 = tiles.clone().map(|tile| f64::from(tile.side).powi(3)).sum();
    let most = MOST_TILE_BRICKS * BRICK_VOXELS as u64;
    if tile_voxels > most as f64 {
        return Err(HugeTiles { voxels: tile_voxels, most }.into());
    }
    let cubes = (grid.bricks().iter().map(|brick| (brick.origin, BRICK_SIDE)))
        .chain(tiles.map(|tile| (tile.origin, tile.side)))
        .map(|(origin, side)| (origin.as_i64vec3(), origin.as_i64vec3() + i64::from(side)));
    let bounds = cubes.reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)));
    match bounds.map(|(low, high)| (high - low).max_element()) {
        Some(voxels) if voxels > WIDEST => Err(RenderError::TooWide { voxels, most: WIDEST }),
        _ => Ok(()),
    }
}

fn sort_and_thin(indices: &mut Vec<IVec3>) {
    indices.sort_unstable_by_key(|index| [index.z, index.y, index.x]);
    indices.dedup();
}

/// A grid's voxels, as the extinctions that the picture shows.
struct Extinctions<'a> {
    grid: &'a SparseGrid<f32>,
    /// Its slots are the grid's bricks, then the bricks of its tiles, whose peak is their value.
    tree: BrickTree,
    extinction: f32,
    /// A voxel's longest side, in metres.
    voxel: f32,
    fade: Option<EdgeFade>,
}

/// What a first look at a brick's cells found.
#[derive(Clone, Copy)]
struct Summary {
    index: IVec3,
    peak: f32,
    is_constant: bool,
    /// Over its voxels, as shares of the peak: how many hold smoke, their sum and that of squares.
    moments: Vec3,
}

impl<'a> Extinctions<'a> {
    fn new(grid: &'a SparseGrid<f32>, extinction: f32, fade: Option<EdgeFade>) -> Self {
        let bricks = grid.bricks().iter().map(|brick| (brick.origin >> 3, 1.0));
        let tiles = grid.tiles().iter().filter(|tile| cleaned(tile.value) > 0.0).flat_map(|tile| {
            cube(tile.side / BRICK_SIDE).map(|step| ((tile.origin >> 3) + step, tile.value))
        });
        let axes = grid.index_to_world().matrix3;
        let voxel = axes.x_axis.length().max(axes.y_axis.length()).max(axes.z_axis.length()) as f32;
        let fade = fade.filter(|fade| fade.share > 0.0);
        Self { grid, tree: BrickTree::new(bricks.chain(tiles)), extinction, voxel, fade }
    }

    fn pack(&self, interpolation: Interpolation) -> Density {
        // The cells around a brick's lowest voxels belong to the bricks below it.
        let mut indices = self.tree.bricks.clone();
        for axis in IVec3::AXES {
            let below = indices.iter().map(|&index| index - axis);
            indices
                .extend(below.filter(|&index| self.tree.get(index).is_none()).collect::<Vec<_>>());
        }
        sort_and_thin(&mut indices);
        let mut summaries: Vec<_> =
            tasks::map(&indices, |&index| self.summarise(index)).into_iter().flatten().collect();
        summaries.sort_by_key(|summary| summary.is_constant);
        let varied = summaries.partition_point(|summary| !summary.is_constant);

        let mut words = vec![0; (varied + 1) * BRICK_WORDS];
        words[varied * BRICK_WORDS..].fill(u32::MAX);
        tasks::each(words.chunks_mut(BRICK_WORDS).zip(&summaries[..varied]), |(words, brick)| {
            pack_columns(&self.corners(brick.index), brick.peak, words)
        });

        let scaled = |brick: &Summary| {
            let peak = f64::from(brick.peak);
            brick.moments.as_dvec3() * DVec3::new(1.0, peak, peak * peak)
        };
        let moments: DVec3 = summaries.iter().map(scaled).sum();
        let tree = BrickTree::new(summaries.iter().map(|brick| (brick.index, brick.peak)));
        let index_to_world = self.grid.index_to_world();
        let corner = tree.corner.as_dvec3() * f64::from(BRICK_SIDE);
        let local_to_world = index_to_world * DAffine3::from_translation(corner);
        Density {
            tree,
            words,
            varied: varied as u32,
            interpolation,
            index_to_world,
            local_to_world: local_to_world.as_affine3a(),
            world_to_local: local_to_world.inverse().as_affine3a(),
            voxel: self.voxel,
            typical: (moments.z / moments.y.max(f64::MIN_POSITIVE)) as f32,
            filled: moments.x as u64,
        }
    }

    fn summarise(&self, index: IVec3) -> Option<Summary> {
        let corners = self.corners(index);
        // Floats of one sign are ordered as their bits are, and integers are compared in SIMD.
        let peak = f32::from_bits(corners.iter().map(|value| value.to_bits()).fold(0, u32::max));
        // Fainter smoke would be stored as denormal numbers.
        if peak < f32::MIN_POSITIVE * STEPS {
            return None;
        }
        let mut sums = [[0.0; 8]; 3];
        for row in (0..64).map(|row| &corners[row / 8 * 81 + row % 8 * 9..][..8]) {
            for (x, share) in row.iter().map(|value| value * peak.recip()).enumerate() {
                sums[0][x] += f32::from(share > 0.0);
                sums[1][x] += share;
                sums[2][x] += share * share;
            }
        }
        let moments = sums.map(|sums| sums.iter().sum()).into();
        Some(Summary {
            index,
            peak,
            is_constant: corners.iter().all(|&value| value == peak),
            moments,
        })
    }

    /// The 9³ voxels at the corners of a brick's cells.
    fn corners(&self, index: IVec3) -> [f32; BRICK_NODES] {
        let mut corners = [0.0; BRICK_NODES];
        for step in cube(2) {
            let Some(entry) = self.tree.get(index + step) else { continue };
            let (size, brick) =
                (BRICK_SIDE - 7 * step, self.grid.bricks().get(entry.slot as usize));
            for (y, z) in (0..size.z).flat_map(|z| (0..size.y).map(move |y| (y, z))) {
                let first = IVec3::new(0, y, z);
                let row = &mut corners[node_offset(BRICK_SIDE * step + first)..];
                match brick.map(|brick| &brick.values[brick_offset(first)..]) {
                    Some(values) if step.x == 0 => row[..8].copy_from_slice(&values[..8]),
                    Some(values) => row[0] = values[0],
                    None => row[..size.x as usize].fill(entry.peak),
                }
            }
        }
        let thickest = THICKEST / self.voxel;
        for value in &mut corners {
            *value = (cleaned(*value) * self.extinction).min(thickest);
        }
        if let Some(fade) = &self.fade {
            let origin = DAffine3::from_translation(index.as_dvec3() * f64::from(BRICK_SIDE));
            fade_corners(fade, &(self.grid.index_to_world() * origin).as_affine3a(), &mut corners);
        }
        corners
    }
}

fn fade_corners(fade: &EdgeFade, to_world: &Affine3A, corners: &mut [f32; BRICK_NODES]) {
    let kept = |voxel: IVec3| fade.kept(to_world.transform_point3(voxel.as_vec3()));
    if cube(2).any(|corner| kept(corner * BRICK_SIDE) < 1.0) {
        cube(BRICK_SIDE + 1).for_each(|voxel| corners[node_offset(voxel)] *= kept(voxel));
    }
}

fn pack_columns(corners: &[f32; BRICK_NODES], peak: f32, words: &mut [u32]) {
    // Adding 2²³ leaves the rounded number in a float's low bits.
    let steps = corners.map(|value| (value * (STEPS / peak) + (1 << 23) as f32).to_bits() & 0xffff);
    for (row, words) in words.chunks_exact_mut(18).enumerate() {
        let steps = &steps[row / 8 * 81 + row % 8 * 9..][..99];
        for x in 0..9 {
            words[2 * x] = steps[x] | steps[x + 9] << 16;
            words[2 * x + 1] = steps[x + 81] | steps[x + 90] << 16;
        }
    }
}
