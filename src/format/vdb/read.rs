//! Taking a frame of smoke from whatever grids a file has.

use std::collections::BTreeMap;

use glam::{DAffine3, DVec3, Vec3};
use rayon::prelude::*;

use super::archive::{Archive, Grid};
use super::cursor::Cursor;
use super::tree::{Leaf, Tree};
use super::values::{Scratch, Value};
use super::voxel::{Voxel, empty_brick, is_empty};
use super::{TIME_KEY, resample, swap_x_and_z};
use crate::format::FormatError;
use crate::frame::{Frame, GridSet};
use crate::grid::sparse::{BRICK_VOXELS, Brick, SparseGrid, Tile};

const DENSITY: &str = "density";
/// A scalar grid that a file lacks is looked for under its other name.
const SYNONYMS: [[&str; 2]; 1] = [["temperature", "heat"]];
const VELOCITY_NAMES: [&str; 3] = ["vel", "velocity", "v"];
const COLOR_NAMES: [&str; 2] = ["color", "Cd"];
/// An instance takes a few bytes of a file, and in a sum as much memory as its whole tree.
const MOST_INSTANCES: usize = 256;

/// Which grids to read. The others are not unpacked.
#[derive(Clone, Debug)]
pub(crate) struct Selection<'a> {
    /// The name of the grid to take as density.
    pub density: &'a str,
    pub others: GridSet,
    pub color: bool,
    /// From the file's world to ours.
    pub placement: DAffine3,
}

impl Default for Selection<'_> {
    fn default() -> Self {
        let placement = DAffine3::IDENTITY;
        Self { density: DENSITY, others: GridSet::default(), color: false, placement }
    }
}

impl Selection<'_> {
    /// Those grids, with density and colour.
    pub(crate) fn of(others: &GridSet) -> Self {
        Self { others: others.clone(), color: true, ..Self::default() }
    }
}

/// The frame, with warnings about what had to be guessed or left out.
pub(crate) fn decode(
    file: &[u8],
    selection: &Selection,
) -> Result<(Frame, Vec<String>), FormatError> {
    let archive = Archive::parse(file)?;
    let mut reader =
        Reader { grids: &archive.grids, placement: selection.placement, warnings: Vec::new() };
    let time = Cursor::new(archive.metadata.get(TIME_KEY).unwrap_or_default()).f64();
    let density = reader.density(selection.density)?;
    let mut scalars = BTreeMap::new();
    for name in &selection.others.scalars {
        let own = [name.as_str(); 2];
        let names = SYNONYMS.iter().find(|names| names[0] == name).unwrap_or(&own);
        let grid = reader.summed(true, names, Reader::scalars)?;
        scalars.extend(grid.map(|grid| (name.clone(), grid)));
    }
    let frame = Frame {
        time: time.unwrap_or_default(),
        particles: Vec::new(),
        density,
        scalars,
        velocity: reader.summed(selection.others.velocity, &VELOCITY_NAMES, Reader::velocities)?,
        color: reader.summed(selection.color, &COLOR_NAMES, Reader::active_values)?,
    };
    reader.warnings.dedup();
    Ok((frame, reader.warnings))
}

struct Reader<'a> {
    grids: &'a [Grid<'a>],
    placement: DAffine3,
    warnings: Vec<String>,
}

impl<'a> Reader<'a> {
    fn having(&self, components: usize) -> impl Iterator<Item = &'a Grid<'a>> + use<'a> {
        let fits =
            move |grid: &&Grid| grid.layout.is_some_and(|layout| layout.components == components);
        self.grids.iter().filter(fits)
    }

    /// The sum of the grids that have the first of `names` that any has.
    fn summed<T: Voxel>(
        &mut self,
        is_wanted: bool,
        names: &[&str],
        read: fn(&mut Self, &Grid) -> Result<SparseGrid<T>, FormatError>,
    ) -> Result<Option<SparseGrid<T>>, FormatError> {
        let is_present = |name: &&&str| self.having(T::COMPONENTS).any(|grid| grid.name == **name);
        let Some(&name) = names.iter().find(is_present).filter(|_| is_wanted) else {
            return Ok(None);
        };
        let named: Vec<_> = self.having(T::COMPONENTS).filter(|grid| grid.name == name).collect();
        if named.iter().filter(|grid| grid.is_instance).count() > MOST_INSTANCES {
            return Err(FormatError(format!(
                "it has over {MOST_INSTANCES} instances named `{name}` to sum"
            )));
        }
        let parts = named.into_iter().map(|grid| read(self, grid)).collect::<Result<_, _>>()?;
        let sum = resample::sum(parts);
        sum.map_err(|cause| {
            FormatError(format!("the grids named `{name}` cannot be summed: {cause}"))
        })
    }

    fn density(&mut self, asked: &str) -> Result<SparseGrid<f32>, FormatError> {
        if self.grids.is_empty() {
            return Ok(SparseGrid::new(self.placement, Vec::new(), Vec::new()));
        }
        let is_present = self.grids.iter().any(|grid| grid.name == asked);
        let name = if is_present { asked } else { self.only_candidate().unwrap_or(asked) };
        if name != asked && asked != DENSITY {
            self.warnings.push(format!("it has no grid `{asked}`, so `{name}` is shown"));
        }
        if let Some(density) = self.summed(true, &[name], Self::scalars)? {
            return Ok(density);
        }
        if let Some(vectors) = self.summed::<Vec3>(true, &[name], Self::active_values)? {
            self.warnings.push(format!("grid `{name}` holds vectors, so their length is shown"));
            return Ok(map_values(&vectors, Vec3::length));
        }
        let mut listed: Vec<_> =
            self.grids.iter().map(|grid| format!("`{}` ({})", grid.name, grid.kind)).collect();
        listed.dedup();
        Err(FormatError(format!(
            "it has no float grid named `{asked}`; it has {}. Choose one with `volume.grid`",
            listed.join(", ")
        )))
    }

    /// The name of the only float grid, or else of the only vector grid. Instances do not count.
    fn only_candidate(&self) -> Option<&'a str> {
        let components = if self.having(1).next().is_some() { 1 } else { 3 };
        let mut originals = self.having(components).filter(|grid| !grid.is_instance);
        let name = originals.next()?.name.as_str();
        originals.all(|other| other.name == name).then_some(name)
    }

    fn scalars(&mut self, grid: &Grid) -> Result<SparseGrid<f32>, FormatError> {
        if grid.class().as_deref() != Some("level set") {
            return self.active_values(grid);
        }
        let index_to_world = grid.index_to_world()?;
        let voxel_size = index_to_world.matrix3.determinant().abs().cbrt();
        grid.with_tree(|tree| fog_inside(&tree, voxel_size, self.placement * index_to_world))
    }

    fn velocities(&mut self, grid: &Grid) -> Result<SparseGrid<Vec3>, FormatError> {
        let mut velocity = self.active_values(grid)?;
        if grid.class().as_deref() == Some("staggered") {
            velocity = resample::faces_to_centres(&velocity);
        }
        if self.placement != DAffine3::IDENTITY {
            let turn = self.placement.matrix3.as_mat3();
            velocity = map_values(&velocity, |velocity| turn * velocity);
        }
        Ok(velocity)
    }

    /// Inactive voxels are empty, whatever value the file gives them.
    fn active_values<T: Voxel>(&mut self, grid: &Grid) -> Result<SparseGrid<T>, FormatError> {
        let index_to_world = self.placement * grid.index_to_world()?;
        grid.with_tree(|tree| {
            if tree.background != [0.0; 3] {
                let name = &grid.name;
                self.warnings
                    .push(format!("grid `{name}` has a background value, which is taken as 0"));
            }
            let value_of = |value: Value| {
                bytemuck::cast_slice::<f32, T>(&DVec3::from(value).as_vec3().to_array())[0]
            };
            let tiles = convert_tiles(tree.active_tiles.iter(), value_of);
            Ok(SparseGrid::new(index_to_world, convert_leaves(&tree, &copy_active)?, tiles))
        })
    }
}

/// Unpacks a leaf into the empty brick in its place.
type Fill<'f, T> =
    dyn Fn(&Leaf, &mut Scratch, &mut [T; BRICK_VOXELS]) -> Result<(), FormatError> + Sync + 'f;

fn convert_leaves<T: Voxel>(tree: &Tree, fill: &Fill<T>) -> Result<Vec<Brick<T>>, FormatError> {
    let bricks = tree.leaves.par_iter().map_init(Scratch::default, |scratch, leaf| {
        let mut brick = empty_brick(leaf.origin);
        fill(leaf, scratch, &mut brick.values)?;
        Ok((!is_empty(&brick)).then_some(brick))
    });
    // Gathering first makes the error that is reported the first in the file.
    bricks.collect::<Vec<_>>().into_iter().filter_map(Result::transpose).collect()
}

fn convert_tiles<'t, T: Voxel>(
    tiles: impl Iterator<Item = &'t Tile<Value>>,
    value_of: impl Fn(Value) -> T,
) -> Vec<Tile<T>> {
    let tiles =
        tiles.map(|&Tile { origin, side, value }| Tile { origin, side, value: value_of(value) });
    tiles.filter(|tile| tile.value != T::default()).collect()
}

fn copy_active<T: Voxel>(
    Leaf { values, .. }: &Leaf,
    scratch: &mut Scratch,
    brick: &mut [T; BRICK_VOXELS],
) -> Result<(), FormatError> {
    let stored: &[T] = bytemuck::cast_slice(values.floats(scratch)?);
    if values.active.count() == BRICK_VOXELS {
        for (row, stored) in stored.as_chunks::<8>().0.iter().enumerate() {
            let first = swap_x_and_z(8 * row) % 64;
            (0..8).for_each(|z| brick[first + 64 * z] = stored[z]);
        }
    } else {
        values.active.iter().enumerate().for_each(|(nth, slot)| {
            brick[swap_x_and_z(slot)] = stored[if values.has_all { slot } else { nth }];
        });
    }
    Ok(())
}

/// A level set's distances become the share of each voxel that lies inside the surface.
fn fog_inside(
    tree: &Tree,
    voxel_size: f64,
    index_to_world: DAffine3,
) -> Result<SparseGrid<f32>, FormatError> {
    // Distances stop at the background, which may be less than half a voxel.
    let ramp = if tree.background[0] > 0.0 {
        voxel_size.min(2.0 * tree.background[0])
    } else {
        voxel_size
    };
    let share_inside = |[distance, ..]: Value| (0.5 - distance / ramp).clamp(0.0, 1.0) as f32;
    let bricks = convert_leaves(tree, &|leaf, scratch, brick| {
        leaf.values.for_each(scratch, |slot, value| {
            if leaf.values.active.has(slot) || value[0] < 0.0 {
                brick[swap_x_and_z(slot)] = share_inside(value);
            }
        })
    })?;
    let tiles = convert_tiles(tree.active_tiles.iter().chain(&tree.inside_tiles), share_inside);
    Ok(SparseGrid::new(index_to_world, bricks, tiles))
}

fn map_values<T: Voxel>(grid: &SparseGrid<Vec3>, map: impl Fn(Vec3) -> T) -> SparseGrid<T> {
    let bricks = grid.bricks().iter().map(|Brick { origin, values }| Brick {
        origin: *origin,
        values: Box::new(values.map(&map)),
    });
    let tiles = grid.tiles().iter().map(|&Tile { origin, side, value }| Tile {
        origin,
        side,
        value: map(value),
    });
    SparseGrid::new(grid.index_to_world(), bricks.collect(), tiles.collect())
}
