//! A camera's path from a file.

use glam::Vec3;
use serde_json::{Value as Json, json};

use super::animation::Animation;
use super::shape::read_gltf;
use crate::format::chan::{self, RotationOrder};
use crate::format::gltf::{self, Projection};
use crate::format::unread;
use crate::scene::reader::{Entry, Node, Problem, Range, Rule};

pub(in crate::scene) enum Track {
    Chan(chan::Track),
    Gltf(gltf::Camera),
}

pub(super) struct TrackFile;

impl Rule for TrackFile {
    type Value = Track;

    fn read(&self, entry: &Entry) -> Result<Track, Problem> {
        let path = entry.path()?;
        unread::refuse(&path).map_err(|cause| entry.unreadable(cause))?;
        if !gltf::is_named(&path) {
            return entry
                .read_file(chan::MOST_BYTES, |_, bytes| chan::Track::decode(&bytes))
                .map(Track::Chan);
        }
        let [object, clip] = ["object", "clip"].map(|key| entry.sibling(key).and_then(Node::text));
        read_gltf(entry)?
            .camera(object, clip)
            .map(Track::Gltf)
            .map_err(|cause| entry.unreadable(cause))
    }

    fn schema(&self) -> Json {
        json!({"type": "string"})
    }
}

impl Track {
    /// The position, a point faced and the up direction, and any vertical field of view in degrees.
    /// `None` if the camera is scaled to nothing, or past all bounds.
    pub fn at(
        &self,
        frame: f64,
        animation: &Animation,
        order: RotationOrder,
    ) -> Option<([Vec3; 3], Option<f32>)> {
        let (position, [forward, up], fov) = match self {
            Self::Chan(track) => {
                let pose = track.at(frame, order);
                (
                    pose.position,
                    [Vec3::NEG_Z, Vec3::Y].map(|axis| pose.rotation * axis),
                    pose.fov_degrees,
                )
            }
            Self::Gltf(camera) => {
                let to_world = camera.to_world(frame * animation.frame_seconds());
                let [forward, up] =
                    [Vec3::NEG_Z, Vec3::Y].map(|it| to_world.transform_vector3(it).try_normalize());
                let fov = if let Projection::Perspective { degrees } = camera.projection {
                    Some(degrees)
                } else {
                    None
                };
                (to_world.translation.into(), [forward?, up?], fov)
            }
        };
        // A point far ahead keeps the direction from being lost in the position's rounding.
        let ahead = position + forward * position.length().max(1.0);
        position
            .to_array()
            .iter()
            .all(|&it| Range::ANY.contains(it.into()))
            .then_some(([position, ahead, up], fov))
    }

    /// The picture's height in metres, if its rays are parallel.
    pub fn orthographic(&self) -> Option<f32> {
        match self {
            Self::Gltf(gltf::Camera {
                projection: Projection::Orthographic { metres }, ..
            }) => Some(*metres),
            _ => None,
        }
    }

    /// A glTF's field of view is always the picture's.
    pub fn may_have_sensor_fov(&self) -> bool {
        matches!(self, Self::Chan(track) if track.has_fov())
    }

    /// Its first frame and its last, if it does not cover a shot. A glTF's camera may be keyed for
    /// just a part of one.
    pub fn frames_if_short(&self, animation: &Animation) -> Option<(f64, f64)> {
        let (first, last) = (animation.first_frame.into(), animation.last_frame().into());
        match self {
            Self::Chan(track) => {
                Some(track.frames()).filter(|&(start, end)| start > first || end < last)
            }
            Self::Gltf(camera) => {
                let [start, end] =
                    camera.span()?.map(|seconds| (seconds / animation.frame_seconds()).round());
                (start < end && (start >= last || end <= first)).then_some((start, end))
            }
        }
    }
}
