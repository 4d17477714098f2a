//! A file's camera, moved by a clip.

use glam::Affine3A;

use super::rig::Rig;
use super::{Document, damaged, item, none_named};

pub(crate) struct Camera {
    rig: Rig,
    node: usize,
    pub projection: Projection,
}

/// From the bottom of the picture to the top.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Projection {
    Perspective { degrees: f32 },
    Orthographic { metres: f32 },
}

impl Document {
    /// The first that is `object` or lies below it.
    pub(crate) fn camera(
        &self,
        object: Option<&str>,
        clip: Option<&str>,
    ) -> Result<Camera, String> {
        let is_named =
            (0..self.order.len()).map(|node| object.is_none_or(|it| self.name_of(node) == it));
        let chosen = self.with_descendants(is_named.collect());
        let mut cameras = self.shown_nodes().filter(|it| chosen[it.0]);
        let Some((node, camera)) = cameras.find_map(|(number, node)| Some((number, node.camera?)))
        else {
            return Err(match object {
                Some(name) => none_named("camera", name, &self.cameras()),
                None => {
                    "it has no camera; in Blender's exporter, tick Include > Cameras".to_owned()
                }
            });
        };
        let camera = item(&self.root.cameras, camera, "camera")?;
        let projection = match (&camera.perspective, &camera.orthographic) {
            (Some(lens), _) if (0.001..=179.0).contains(&lens.yfov.to_degrees()) => {
                Projection::Perspective { degrees: lens.yfov.to_degrees() }
            }
            (None, Some(lens)) if (1e-6..=1e9).contains(&lens.ymag.abs()) => {
                Projection::Orthographic { metres: 2.0 * lens.ymag.abs() }
            }
            _ => return Err(damaged("its camera has no view that a picture could have")),
        };
        let rig = self.rig((0..chosen.len()).map(|it| it == node).collect(), clip)?;
        Ok(Camera { rig, node, projection })
    }
}

impl Camera {
    /// The seconds of its clip's first key and its last, if anything moves it.
    pub(crate) fn span(&self) -> Option<[f64; 2]> {
        self.rig.span
    }

    /// In its own space it faces along −Z, with +Y up.
    pub(crate) fn to_world(&self, seconds: f64) -> Affine3A {
        self.rig.at(seconds).to_world[self.node]
    }
}
