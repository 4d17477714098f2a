//! `shape.volume`: OpenVDB files as a surface, or as fog that a source gives.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use glam::{DAffine3, Vec3};

use super::files::{Files, Reading};
use super::recent::{KEPT, Recent};
use super::surfaces::{FileKeys, Surfaces, held, require};
use crate::channel::Channel;
use crate::format::vdb::{self, BlenderDomain, Selection};
use crate::format::{FramePattern, blender_cache, mesh};
use crate::frame::{Frame, GridSet};
use crate::memory::Footprint;
use crate::scene::mappable::{Geometry, Moment};
use crate::scene::reader::{Entry, FileName, Number, Origin, Problem, Range, Rule, Text, table};
use crate::shape::{Contour, Fog, FogFrame, PlacedShape, bounds_of};

const MOST_BYTES: u64 = 2 << 30;
/// In voxels. A level set's distances are kept this far across its surface, for its contour.
const DISTANCES_KEPT: f64 = 4.0;

table! {
    struct VolumeShapeKeys {
        ..common: FileKeys,
        /// An OpenVDB file, or a sequence with #### for the frame number.
        file: PathBuf = FileName,
        /// A level set, or fog. If none has this name and there is one float grid, that one.
        grid: String = Text.or(r#""density""#),
        /// Takes the velocity in fog's files to m/s. 0 leaves the air's velocity alone.
        velocity_scale: f64 = Number(Range::ANY).or("1"),
    }
}

/// Which of a file's grids are read, and how.
struct Grids {
    name: String,
    upright: DAffine3,
    velocity_scale: f32,
}

pub(in crate::scene) struct Fogs {
    files: Files,
    grids: Grids,
    recent: Recent<usize, FogFrame>,
    /// What any of the files has a grid for.
    pub channels: Vec<Channel>,
    /// The finest of their density, in their own space.
    pub voxel_size: f32,
}

impl VolumeShapeKeys {
    fn grids(&self) -> Grids {
        Grids {
            name: self.grid.clone(),
            upright: self.common.up_axis,
            velocity_scale: self.velocity_scale as f32,
        }
    }

    /// The last file tells, since a first may be empty. Its faults are reported when all are read.
    pub(super) fn is_level_set(&self) -> bool {
        let last = FramePattern::parse(&self.file)
            .and_then(|it| Some(it.path(*it.frames_on_disk().ok()?.last()?)));
        let bytes = Reading::of_at_most(MOST_BYTES).read(last.as_ref().unwrap_or(&self.file));
        bytes.is_ok_and(|bytes| vdb::is_level_set(&bytes, &self.grid))
    }

    /// `entry` is that of `file`.
    pub(super) fn fogs(&self, entry: &Entry) -> Result<Fogs, Problem> {
        Fogs::open(entry, self.grids())
    }

    /// `entry` is that of `file`.
    pub(super) fn surfaces(&self, entry: &Entry) -> Result<Surfaces, Problem> {
        let grids = self.grids();
        let (files, surveys) = Files::open(entry, MOST_BYTES, &|path, reading| {
            let (contour, warnings) = grids.contour(path, reading)?;
            Ok((bounds_of(contour.vertices()), (contour.triangle_count(), warnings)))
        })?;
        warn(entry, surveys.iter().flat_map(|(_, warnings)| warnings));
        let triangles = surveys.iter().map(|(count, _)| *count).max().unwrap_or(0);
        let decode = move |path: &Path, reading: &mut Reading| {
            Ok(grids.contour(path, reading)?.0.into_mesh())
        };
        Surfaces::of_files(entry, files, triangles, Box::new(decode), self.common.interior)
    }
}

fn warn<'a>(entry: &Entry, warnings: impl Iterator<Item = &'a String>) {
    BTreeSet::from_iter(warnings)
        .into_iter()
        .for_each(|it| entry.context.warn(&entry.node.span, it));
}

impl Grids {
    /// With warnings, and whether it is a level set. A Blender cache is put in its place.
    fn read(
        &self,
        path: &Path,
        reading: &mut Reading,
        others: GridSet,
    ) -> Result<(Frame, Vec<String>, bool), String> {
        let bytes = reading.read(path)?;
        let config = blender_cache::config_of(path).filter(|_| blender_cache::is_found(path));
        let blender = config.map(|config| {
            let domain =
                reading.read(&config).and_then(|it| BlenderDomain::decode(&it).map_err(|it| it.0));
            domain.map_err(|cause| format!("its config, {}: {cause}", config.display()))
        });
        let selection = Selection {
            density: &self.name,
            others,
            blender: blender.transpose()?,
            placement: self.upright,
            level_set_ramp: DISTANCES_KEPT,
            ..Selection::default()
        };
        let (frame, warnings) = vdb::decode(&bytes, &selection).map_err(|cause| cause.0)?;
        Ok((frame, warnings, vdb::is_level_set(&bytes, &self.name)))
    }

    /// Fog's surface is where it has half of its highest value.
    fn contour(
        &self,
        path: &Path,
        reading: &mut Reading,
    ) -> Result<(Contour, Vec<String>), String> {
        let (Frame { density, .. }, warnings, is_level_set) =
            self.read(path, reading, GridSet::default())?;
        let highest =
            density.values().filter(|it| it.is_finite()).fold(f32::MIN_POSITIVE, f32::max);
        let contour = Contour::new(&density, if is_level_set { 0.5 } else { 0.5 * highest })
            .ok_or("its constant tiles are over the limit of 2³¹ voxels; export it coarser")?;
        require(held(contour.triangle_count() as u64, 1)?, contour.triangle_count())?;
        contour.vertices().try_for_each(|vertex| mesh::refuse_wild_vertices(&[vertex]))?;
        Ok((contour, warnings))
    }

    fn fog(&self, path: &Path, reading: &mut Reading) -> Result<(Frame, Vec<String>), String> {
        let scalars =
            Channel::READABLE[1..].iter().map(|channel| channel.name().to_owned()).collect();
        let (mut smoke, warnings, _) =
            self.read(path, reading, GridSet { scalars, velocity: self.velocity_scale != 0.0 })?;
        if self.velocity_scale != 1.0 {
            smoke.velocity =
                smoke.velocity.map(|grid| grid.map(|it: Vec3| it * self.velocity_scale));
        }
        Ok((smoke, warnings))
    }
}

impl Fogs {
    fn open(entry: &Entry, grids: Grids) -> Result<Self, Problem> {
        let (files, surveys) = Files::open(entry, MOST_BYTES, &|path, reading| {
            let (smoke, warnings) = grids.fog(path, reading)?;
            let voxel_size =
                smoke.density.index_to_world().matrix3.determinant().abs().cbrt() as f32;
            let scalars = smoke.scalars.values().chain([&smoke.density]).map(|it| it.bytes());
            let bytes: usize = scalars.chain(smoke.velocity.as_ref().map(|it| it.bytes())).sum();
            let frame = Arc::new(FogFrame::new(0, smoke));
            let (bounds, fog) = (frame.bounds(), Fog::of(frame));
            bounds.iter().try_for_each(|&(min, max)| mesh::refuse_wild_vertices(&[min, max]))?;
            let channels = Channel::READABLE
                .into_iter()
                .chain([Channel::Velocity(0)])
                .filter(|it| fog.has(*it));
            Ok((bounds, (Vec::from_iter(channels), bounds.map(|_| voxel_size), bytes, warnings)))
        })?;
        warn(entry, surveys.iter().flat_map(|survey| &survey.3));
        let largest = surveys.iter().map(|survey| survey.2).max().unwrap_or(0) as f64;
        let held = largest * if files.is_still() { 1.0 } else { KEPT as f64 };
        entry
            .context
            .meshes
            .set(entry.context.meshes.get().and(Footprint { held, temporary: 2.0 * largest }));
        let channels = BTreeSet::from_iter(surveys.iter().flat_map(|survey| &survey.0).copied());
        let voxel_size = surveys.iter().filter_map(|survey| survey.1).fold(f32::MAX, f32::min);
        Ok(Self {
            files,
            grids,
            recent: Recent::default(),
            channels: channels.into_iter().collect(),
            voxel_size,
        })
    }

    /// In its own space.
    pub(super) fn at(&self, keys: &FileKeys, moment: Moment) -> Result<PlacedShape, Problem> {
        let pivot = keys.pivot(moment)?.unwrap_or_default();
        if moment.geometry == Geometry::Outline {
            return Ok(PlacedShape::outline(
                self.files.bounds_at(moment.frame, &keys.timing),
                pivot,
            ));
        }
        let of_file = |index: usize| {
            let read = |path: &Path, reading: &mut Reading| self.grids.fog(path, reading);
            let frame = || Ok(Arc::new(FogFrame::new(index, self.files.load(index, read)?.0)));
            self.recent.get(index, frame).map(Fog::of)
        };
        let ([from, to], share) = self.files.around(moment.frame, &keys.timing);
        let fog =
            if from == to { of_file(from)? } else { of_file(from)?.between(&of_file(to)?, share) };
        Ok(PlacedShape::of_fog(fog, pivot))
    }

    /// Where it is named and the frames of its first file and its last, if it comes to an end.
    pub(super) fn frames(&self, keys: &FileKeys) -> Option<(&Origin, [f64; 2])> {
        Some((&self.files.origin, self.files.frames(&keys.timing)?))
    }
}
