//! `[volume]`: OpenVDB files to render, alone or beside a simulation.

use std::collections::BTreeSet;
use std::path::PathBuf;

use glam::{DAffine3, DQuat, DVec3, EulerRot, Vec3};
use serde_json::{Value as Json, json};

use super::animation::LARGEST_FRAME_NUMBER;
use super::transform::{SMALLEST_SCALE, UP_AXES};
use crate::format::{FramePattern, blender_cache, unread};
use crate::scene::reader::{
    Choice, Entry, FileName, Number, Origin, Problem, Range, Rule, Text, Triple, Whole, table,
};

/// What says where the voxels are.
#[derive(Clone, Copy)]
pub(in crate::scene) enum PlacedBy {
    File,
    Blender,
    Auto,
}

const PLACEMENTS: Choice<PlacedBy> =
    Choice(&[("file", PlacedBy::File), ("blender", PlacedBy::Blender), ("auto", PlacedBy::Auto)]);

table! {
    struct VolumeKeys {
        /// For `--set`, where there are several.
        _name: Option<String> = Text.optional(),
        /// One file, or a sequence with ####, %04d or $F4 for the frame number.
        file: (PathBuf, Origin) = FileName.located(),
        /// The grid to take as density. If none has this name and there is one float grid, that one.
        grid: String = Text.or(r#""density""#),
        /// Where the voxels are: as the "file" says, or as the config folder of a "blender" cache
        /// does. "auto" is "blender" where that folder is found.
        placement: PlacedBy = PLACEMENTS.or(r#""file""#),
        /// "z" stands a Blender file upright.
        up_axis: DAffine3 = UP_AXES.or(r#""y""#),
        /// In metres, after scale and rotation.
        translate: DVec3 = Triple::VECTOR.or("[0, 0, 0]"),
        /// Degrees about X, then Y, then Z, through the file's origin.
        rotate: DVec3 = Triple::VECTOR.or("[0, 0, 0]"),
        /// About the file's origin, once it is upright.
        scale: (DVec3, Origin) = Triple { range: Range(-1e6, 1e6), or_one: true }.or("1").located(),
        /// Added to the files' numbers.
        frame_offset: i32 = Whole(-LARGEST_FRAME_NUMBER, LARGEST_FRAME_NUMBER).or("0"),
        /// A vector grid, or three such as vel.x, vel.y and vel.z. By default vel, velocity or v.
        velocity_grid: Option<String> = Text.optional(),
        /// Takes the files' velocity to m/s, for motion blur.
        velocity_scale: f64 = Number(Range::ANY).or("1"),
        /// Multiplies the files' density.
        density_scale: f64 = Number(Range::NOT_NEGATIVE).or("1"),
        /// "auto" is the files' own. Or a colour, the name of a grid, or "none".
        color: VolumeColor = Color.or(r#""auto""#),
    }
}

/// What multiplies the albedo of a volume's smoke.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum VolumeColor {
    /// Whichever grid of colours its files have.
    Auto,
    None,
    Grid(String),
    Even(Vec3),
}

struct Color;

impl Color {
    const EVEN: Triple = Triple { range: Range::SHARE, or_one: true };
}

impl Rule for Color {
    type Value = VolumeColor;

    fn read(&self, entry: &Entry) -> Result<VolumeColor, Problem> {
        if entry.node.text().is_none() {
            return Ok(VolumeColor::Even(Self::EVEN.read(entry)?.as_vec3()));
        }
        Ok(match Text.read(entry)?.as_str() {
            "auto" => VolumeColor::Auto,
            "none" => VolumeColor::None,
            name => VolumeColor::Grid(name.to_owned()),
        })
    }

    fn schema(&self) -> Json {
        json!({"anyOf": [{"enum": ["auto", "none"]}, Text.schema(), Self::EVEN.schema()]})
    }
}

/// Where a scene's smoke is read from.
pub(crate) struct Volume {
    pub grid: String,
    pub velocity_grid: Option<String>,
    pub velocity_scale: f32,
    pub density_scale: f32,
    pub color: VolumeColor,
    /// There is other smoke in the scene.
    has_company: bool,
    /// Each file is placed by its config in a Blender cache.
    pub is_placed_by_blender: bool,
    /// From the files' world to the scene's.
    pub placement: DAffine3,
    file: PathBuf,
    pattern: Option<FramePattern>,
    frame_offset: i32,
    /// In order, with the offset added. One file is frame 1.
    frames_on_disk: Vec<i32>,
}

impl Volume {
    /// The file that holds a frame. Beside other smoke, a sequence may start late and end early.
    pub(crate) fn path(&self, frame: i32) -> Option<PathBuf> {
        let Some(pattern) = &self.pattern else { return Some(self.file.clone()) };
        let is_playing = (self.frames_on_disk[0]..=*self.frames_on_disk.last()?).contains(&frame);
        (is_playing || !self.has_company)
            .then(|| pattern.path(frame.saturating_sub(self.frame_offset)))
    }

    /// The finer smoke that Blender baked beside these files, if there is any.
    pub(in crate::scene) fn finer_smoke(&self) -> Option<PathBuf> {
        let first = blender_cache::noise_of(&self.path(self.frames_on_disk[0])?)?;
        blender_cache::noise_of(&self.file).filter(|_| first.exists())
    }

    /// Whether every frame shows the same file.
    pub(crate) fn is_still(&self) -> bool {
        self.pattern.is_none()
    }
}

impl VolumeKeys {
    pub fn resolve(&self, has_company: bool) -> Result<Volume, Problem> {
        let ((file, file_origin), (scale, scale_origin)) = (&self.file, &self.scale);
        if scale.abs().as_vec3().min_element() < SMALLEST_SCALE {
            return Err(scale_origin.problem("must not be zero on any axis"));
        }
        let unreadable = |cause: String| {
            Problem::unreadable(&file_origin.span, file, cause).note_relative_paths()
        };
        unread::refuse(file)
            .map_err(|cause| Problem::unreadable(&file_origin.span, file, cause))?;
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
            velocity_scale: self.velocity_scale as f32,
            density_scale: self.density_scale as f32,
            color: self.color.clone(),
            has_company,
            is_placed_by_blender: match self.placement {
                PlacedBy::File => false,
                PlacedBy::Blender => true,
                PlacedBy::Auto => blender_cache::is_found(file),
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

/// The frames of any of the sequences, in order. Single files alone make frame 1.
pub(in crate::scene) fn frames_on_disk(volumes: &[Volume]) -> Vec<i32> {
    let are_all_still = volumes.iter().all(Volume::is_still);
    let timed = volumes.iter().filter(|volume| are_all_still || !volume.is_still());
    let frames: BTreeSet<_> = timed.flat_map(|volume| &volume.frames_on_disk).copied().collect();
    frames.into_iter().collect()
}
