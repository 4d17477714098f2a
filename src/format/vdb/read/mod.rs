//! Taking a frame of smoke from whatever grids a file has.

mod bricks;
mod color;

use std::collections::BTreeMap;

use glam::{DAffine3, DMat3, DVec3, Vec3};

use super::archive::{Archive, Grid};
use super::blender::{self, BlenderDomain};
use super::cursor::Cursor;
use super::values::Value;
use super::{TIME_KEY, staggered};
use crate::format::FormatError;
use crate::frame::{Frame, GridSet};
use crate::grid::resample;
use crate::grid::sparse::SparseGrid;
use crate::grid::voxel::Voxel;
use bricks::{convert_leaves, convert_tiles, copy_active, fog_inside};

const DENSITY: &str = "density";
/// A scalar grid that a file lacks is looked for under its other name.
const SYNONYMS: [[&str; 2]; 1] = [["temperature", "heat"]];
const VELOCITY_NAMES: [&str; 3] = ["vel", "velocity", "v"];
/// What follows a vector's name in those of three float grids that hold it, as in `vel.x`.
const COMPONENT_SUFFIXES: [[&str; 3]; 2] = [[".x", ".y", ".z"], ["_x", "_y", "_z"]];
/// An instance takes a few bytes of a file, and in a sum as much memory as its whole tree.
const MOST_INSTANCES: usize = 256;

/// Which grids to read. The others are not unpacked.
#[derive(Clone, Debug)]
pub(crate) struct Selection<'a> {
    /// The name of the grid to take as density.
    pub density: &'a str,
    pub others: GridSet,
    /// The name of the velocity, in place of the usual ones.
    pub velocity: Option<&'a str>,
    pub color: ColorSource<'a>,
    /// Places the voxels, in place of the file's transforms, and gives velocity its unit.
    pub blender: Option<BlenderDomain>,
    /// From the file's world to ours.
    pub placement: DAffine3,
    /// The voxels over which a level set goes from 0 outside to 1 inside.
    pub level_set_ramp: f64,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum ColorSource<'a> {
    None,
    /// Whichever of the grids that programs use for colour the file has.
    Usual,
    Named(&'a str),
}

impl Default for Selection<'_> {
    fn default() -> Self {
        Self {
            density: DENSITY,
            others: GridSet::default(),
            velocity: None,
            color: ColorSource::None,
            blender: None,
            placement: DAffine3::IDENTITY,
            level_set_ramp: 1.0,
        }
    }
}

impl Selection<'_> {
    /// Those grids, with density and colour.
    pub(crate) fn of(others: &GridSet) -> Self {
        Self { others: others.clone(), color: ColorSource::Usual, ..Self::default() }
    }
}

/// The frame, with warnings about what had to be guessed or left out.
pub(crate) fn decode(
    file: &[u8],
    selection: &Selection,
) -> Result<(Frame, Vec<String>), FormatError> {
    let archive = Archive::parse(file)?;
    let mut reader = Reader { grids: &archive.grids, selection, warnings: Vec::new() };
    let time = archive.metadata.get(TIME_KEY);
    let density_name = reader.density_name();
    let mut scalars = BTreeMap::<_, SparseGrid<f32>>::new();
    for name in &selection.others.scalars {
        let own = [name.as_str(); 2];
        let names = SYNONYMS.iter().find(|names| names[0] == name).unwrap_or(&own);
        if let Some(found) = names.iter().find_map(|name| reader.float_name(name)) {
            scalars.extend(reader.summed(&found, Reader::scalars)?.map(|it| (name.clone(), it)));
        }
    }
    // A fire may have no smoke.
    let lacks_density = density_name == DENSITY && reader.grids.iter().all(|it| it.name != DENSITY);
    let density = match scalars.values().next().filter(|_| lacks_density) {
        Some(glowing) => SparseGrid::new(glowing.index_to_world(), Vec::new(), Vec::new()),
        None => reader.density(&density_name)?,
    };
    let velocity = if selection.others.velocity { reader.velocity()? } else { None };
    let color = match (selection.color, time) {
        (ColorSource::None, _) => None,
        // Our own files leave black smoke's colour inactive.
        (ColorSource::Usual | ColorSource::Named("color"), Some(_)) => {
            reader.summed("color", Reader::active_values)?
        }
        (ColorSource::Usual, None) => reader.color(&density_name, &density)?,
        (ColorSource::Named(name), _) => reader.named_color(name)?,
    };
    if selection.blender.is_none() && archive.grids.iter().any(blender::is_from_cache) {
        reader.warnings.push(blender::UNPLACED.to_owned());
    }
    reader.warnings.dedup();
    let time = Cursor::new(time.unwrap_or_default()).f64().unwrap_or_default();
    let frame = Frame { time, particles: Vec::new(), density, scalars, velocity, color };
    Ok((frame, reader.warnings))
}

/// Whether the grid that would be taken as `density` is one. That of a damaged file is not.
pub(crate) fn is_level_set(file: &[u8], density: &str) -> bool {
    Archive::parse(file).is_ok_and(|Archive { grids, .. }| {
        let selection = &Selection { density, ..Selection::default() };
        let name = Reader { grids: &grids, selection, warnings: Vec::new() }.density_name();
        grids.iter().any(|grid| grid.name == name && grid.is_level_set())
    })
}

struct Reader<'a> {
    grids: &'a [Grid<'a>],
    selection: &'a Selection<'a>,
    warnings: Vec<String>,
}

/// A grid that holds all of a vector, or only its component along an axis.
type VectorPart<'a> = (&'a Grid<'a>, Option<Vec3>);

fn sum<T: Voxel>(
    name: &str,
    parts: impl Iterator<Item = Result<SparseGrid<T>, FormatError>>,
) -> Result<Option<SparseGrid<T>>, FormatError> {
    resample::sum(parts.collect::<Result<_, _>>()?)
        .map_err(|cause| FormatError(format!("the grids named `{name}` cannot be summed: {cause}")))
}

impl<'a> Reader<'a> {
    fn having(&self, components: usize) -> impl Iterator<Item = &'a Grid<'a>> + use<'a> {
        let fits =
            move |grid: &&Grid| grid.layout.is_some_and(|layout| layout.components == components);
        self.grids.iter().filter(fits)
    }

    fn named(&self, name: &str, components: usize) -> Result<Vec<&'a Grid<'a>>, FormatError> {
        let named: Vec<_> = self.having(components).filter(|grid| grid.name == name).collect();
        if named.iter().filter(|grid| grid.is_instance).count() > MOST_INSTANCES {
            return Err(FormatError(format!(
                "it has over {MOST_INSTANCES} instances named `{name}` to sum"
            )));
        }
        Ok(named)
    }

    /// The name under which the file has a float grid.
    fn float_name(&self, name: &str) -> Option<String> {
        let names = [name.to_owned(), format!("{name}{}", blender::NOISE_SUFFIX)];
        names.into_iter().find(|name| self.having(1).any(|grid| grid.name == *name))
    }

    /// The vector grids of a name, or else the float grids of its components.
    fn vector_parts(&self, name: &str) -> Result<Vec<VectorPart<'a>>, FormatError> {
        let mut parts: Vec<_> = self.named(name, 3)?.into_iter().map(|it| (it, None)).collect();
        for suffixes in COMPONENT_SUFFIXES {
            if parts.is_empty() {
                parts = self.components(suffixes.map(|suffix| format!("{name}{suffix}")))?;
            }
        }
        Ok(parts)
    }

    fn components(&self, names: [String; 3]) -> Result<Vec<VectorPart<'a>>, FormatError> {
        let mut parts = Vec::new();
        for (name, axis) in names.iter().zip(Vec3::AXES) {
            parts.extend(self.named(name, 1)?.into_iter().map(|grid| (grid, Some(axis))));
        }
        Ok(parts)
    }

    /// The sum of the grids that have a name.
    fn summed<T: Voxel>(
        &mut self,
        name: &str,
        read: fn(&mut Self, &Grid) -> Result<SparseGrid<T>, FormatError>,
    ) -> Result<Option<SparseGrid<T>>, FormatError> {
        sum(name, self.named(name, T::COMPONENTS)?.into_iter().map(|grid| read(self, grid)))
    }

    fn density_name(&mut self) -> String {
        let asked = self.selection.density;
        let is_present = self.grids.iter().any(|grid| grid.name == asked);
        if let Some(name) = self.float_name(asked).filter(|_| !is_present) {
            return name;
        }
        let name = if is_present { asked } else { self.only_candidate().unwrap_or(asked) };
        if name != asked && asked != DENSITY {
            self.warnings.push(format!("it has no grid `{asked}`, so `{name}` is shown"));
        }
        name.to_owned()
    }

    fn density(&mut self, name: &str) -> Result<SparseGrid<f32>, FormatError> {
        if self.grids.is_empty() {
            return Ok(SparseGrid::new(self.selection.placement, Vec::new(), Vec::new()));
        }
        if let Some(density) = self.summed(name, Self::scalars)? {
            return Ok(density);
        }
        if let Some(vectors) = self.summed::<Vec3>(name, Self::active_values)? {
            self.warnings.push(format!("grid `{name}` holds vectors, so their length is shown"));
            return Ok(vectors.map(Vec3::length));
        }
        let mut listed: Vec<_> =
            self.grids.iter().map(|grid| format!("`{}` ({})", grid.name, grid.kind)).collect();
        listed.dedup();
        Err(FormatError(format!(
            "it has no float grid named `{name}`; it has {}. Choose one with `volume.grid`",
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
        if !grid.is_level_set() {
            return self.active_values(grid);
        }
        let voxel_size = grid.index_to_world()?.matrix3.determinant().abs().cbrt();
        let ramp = voxel_size * self.selection.level_set_ramp;
        grid.with_tree(|tree| fog_inside(&tree, ramp, self.index_to_world(grid)?))
    }

    /// To our world.
    fn index_to_world(&self, grid: &Grid) -> Result<DAffine3, FormatError> {
        let own = match &self.selection.blender {
            Some(domain) => domain.index_to_world(grid)?,
            None => grid.index_to_world()?,
        };
        Ok(self.selection.placement * own)
    }

    fn velocity(&mut self) -> Result<Option<SparseGrid<Vec3>>, FormatError> {
        let Selection { velocity: asked, placement, blender, .. } = self.selection;
        let unit = blender.map_or(DMat3::IDENTITY, |domain| domain.velocity_to_world());
        let to_world = placement.matrix3 * unit;
        for name in if asked.is_some() { asked.as_slice() } else { &VELOCITY_NAMES } {
            let parts = self.vector_parts(name)?.into_iter().map(|part| self.vectors(part));
            match sum(name, parts)? {
                Some(velocity) if to_world == DMat3::IDENTITY => return Ok(Some(velocity)),
                Some(velocity) => {
                    let to_world = to_world.as_mat3();
                    return Ok(Some(velocity.map(|velocity| to_world * velocity)));
                }
                None => {}
            }
        }
        Ok(None)
    }

    /// At the centres of the voxels.
    fn vectors(&mut self, (grid, axis): VectorPart) -> Result<SparseGrid<Vec3>, FormatError> {
        Ok(match axis {
            Some(axis) => self.active_values(grid)?.map(|length: f32| axis * length),
            None if grid.class().as_deref() == Some("staggered") => {
                staggered::faces_to_centres(&self.active_values(grid)?)
            }
            None => self.active_values(grid)?,
        })
    }

    /// Inactive voxels are empty, whatever value the file gives them.
    fn active_values<T: Voxel>(&mut self, grid: &Grid) -> Result<SparseGrid<T>, FormatError> {
        let index_to_world = self.index_to_world(grid)?;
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
