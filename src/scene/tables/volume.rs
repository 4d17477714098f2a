//! `[volume]`: OpenVDB files to render, in place of a simulation.

use std::path::PathBuf;

use glam::{DAffine3, DQuat, DVec3, EulerRot};
use serde_json::{Value as Json, json};

use super::animation::LARGEST_FRAME_NUMBER;
use super::shape::SMALLEST_SCALE;
use crate::format::{FramePattern, blender_cache};
use crate::scene::reader::{
    Choice, Entry, Number, Origin, Problem, Range, Rule, Text, Triple, Whole, table,
};

const VECTOR: Triple = Triple { range: Range::ANY, or_one: false };
/// A quarter turn about X, written exactly so that voxels stay along the axes.
const Z_UP_TO_Y_UP: DAffine3 = DAffine3::from_cols(DVec3::X, DVec3::NEG_Z, DVec3::Y, DVec3::ZERO);

/// What says where the voxels are.
#[derive(Clone, Copy)]
pub(in crate::scene) enum Placement {
    File,
    Blender,
    Auto,
}

const PLACEMENTS: Choice<Placement> = Choice(&[
    ("file", Placement::File),
    ("blender", Placement::Blender),
    ("auto", Placement::Auto),
]);

table! {
    struct VolumeKeys {
        /// One file, or a sequence with ####, %04d or $F4 for the frame number.
        file: (PathBuf, Origin) = VolumeFile.located(),
        /// The grid to take as density. If none has this name and there is one float grid, that one.
        grid: String = Text.or(r#""density""#),
        /// Where the voxels are: as the "file" says, or as the config folder of a "blender" cache
        /// does. "auto" is "blender" where that folder is found.
        placement: Placement = PLACEMENTS.or(r#""file""#),
        /// "z" stands a Blender file upright.
        up_axis: DAffine3 = Choice(&[("y", DAffine3::IDENTITY), ("z", Z_UP_TO_Y_UP)]).or(r#""y""#),
        /// In metres, after scale and rotation.
        translate: DVec3 = VECTOR.or("[0, 0, 0]"),
        /// Degrees about X, then Y, then Z, through the file's origin.
        rotate: DVec3 = VECTOR.or("[0, 0, 0]"),
        /// About the file's origin, once it is upright.
        scale: (DVec3, Origin) = Triple { range: Range(-1e6, 1e6), or_one: true }.or("1").located(),
        /// Added to the files' numbers.
        frame_offset: i32 = Whole(-LARGEST_FRAME_NUMBER, LARGEST_FRAME_NUMBER).or("0"),
        /// A vector grid, or three such as vel.x, vel.y and vel.z. By default vel, velocity or v.
        velocity_grid: Option<String> = Text.optional(),
        /// Takes the files' velocity to m/s, for motion blur.
        velocity_scale: f64 = Number(Range::ANY).or("1"),
    }
}

/// Its content is hashed by the pipeline, a frame at a time, so its name is no input.
struct VolumeFile;

impl Rule for VolumeFile {
    type Value = PathBuf;

    fn read(&self, entry: &Entry) -> Result<PathBuf, Problem> {
        entry.path()
    }

    fn schema(&self) -> Json {
        json!({"type": "string"})
    }
}

/// Where a scene's smoke is read from.
pub(crate) struct Volume {
    pub grid: String,
    pub velocity_grid: Option<String>,
    /// Each file is placed by its config in a Blender cache.
    pub is_placed_by_blender: bool,
    /// From the files' world to the scene's.
    pub placement: DAffine3,
    file: PathBuf,
    pattern: Option<FramePattern>,
    frame_offset: i32,
    /// In order, with the offset added. One file is frame 1.
    pub(in crate::scene) frames_on_disk: Vec<i32>,
}

impl Volume {
    /// The file that holds a frame.
    pub(crate) fn path(&self, frame: i32) -> PathBuf {
        match &self.pattern {
            Some(pattern) => pattern.path(frame.saturating_sub(self.frame_offset)),
            None => self.file.clone(),
        }
    }

    /// The finer smoke that Blender baked beside these files, if there is any.
    pub(in crate::scene) fn finer_smoke(&self) -> Option<PathBuf> {
        let first = blender_cache::noise_of(&self.path(self.frames_on_disk[0]))?;
        blender_cache::noise_of(&self.file).filter(|_| first.exists())
    }

    /// Whether every frame shows the same file.
    pub(crate) fn is_still(&self) -> bool {
        self.pattern.is_none()
    }
}

impl VolumeKeys {
    pub fn resolve(&self) -> Result<Volume, Problem> {
        let ((file, file_origin), (scale, scale_origin)) = (&self.file, &self.scale);
        if scale.abs().as_vec3().min_element() < SMALLEST_SCALE {
            return Err(scale_origin.problem("must not be zero on any axis"));
        }
        let unreadable = |cause: String| {
            Problem::unreadable(&file_origin.span, file, cause)
                .note("paths are relative to the scene file")
        };
        let pattern = FramePattern::parse(file);
        let numbers = match &pattern {
            Some(pattern) => pattern.frames_on_disk(),
            None => file.metadata().map(|_| vec![1]),
        };
        let numbers = numbers.map_err(|cause| unreadable(cause.to_string()))?;
        if numbers.is_empty() {
            return Err(unreadable("no file fits the pattern".to_owned()));
        }
        if let Some(number) =
            numbers.iter().find(|n| n.unsigned_abs() > LARGEST_FRAME_NUMBER as u32)
        {
            return Err(unreadable(format!(
                "frame {number} is past the limit of {LARGEST_FRAME_NUMBER}"
            )));
        }
        let [x, y, z] = self.rotate.to_array().map(f64::to_radians);
        let rotation = DQuat::from_euler(EulerRot::XYZEx, x, y, z);
        Ok(Volume {
            grid: self.grid.clone(),
            velocity_grid: self.velocity_grid.clone(),
            is_placed_by_blender: match self.placement {
                Placement::File => false,
                Placement::Blender => true,
                Placement::Auto => blender_cache::is_found(file),
            },
            placement: DAffine3::from_scale_rotation_translation(*scale, rotation, self.translate)
                * self.up_axis,
            file: file.clone(),
            pattern,
            frame_offset: self.frame_offset,
            frames_on_disk: numbers.iter().map(|number| number + self.frame_offset).collect(),
        })
    }
}
