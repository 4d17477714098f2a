//! A rendered picture, in linear light.

use std::collections::BTreeMap;

use glam::{Mat4, Vec3};

use super::layer_names;

/// Linear Rec. 709, premultiplied. Rows run from the top, and pixels from the left.
#[derive(Clone, Debug, PartialEq)]
pub struct Image {
    pub(crate) width: usize,
    pub(crate) height: usize,
    pub(crate) pixels: Vec<[f32; 4]>,
    /// What it holds besides, a number for each pixel, under the names that an EXR gives them.
    pub(crate) channels: BTreeMap<String, Vec<f32>>,
    /// For each pixel, its samples from front to back.
    pub(crate) deep: Option<Vec<Vec<DeepSample>>>,
    pub(crate) camera: Option<CameraMatrices>,
}

/// What lies between two depths of a pixel, as it would look with nothing in front of it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct DeepSample {
    pub color: [f32; 4],
    /// Metres along the camera's axis. They are equal for a surface.
    pub depths: [f32; 2],
}

/// From the world, by OpenEXR's conventions.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct CameraMatrices {
    /// To metres right, up and ahead.
    pub to_camera: Mat4,
    /// To (0, 0) at the picture's top left and (1, 1) at its bottom right, once divided by w.
    pub to_picture: Mat4,
}

impl Image {
    /// Metres along the camera's axis at which half of the pixel's alpha has built up, or 0.
    pub(crate) const DEPTH: &str = "Z";
    /// Pixels to the next frame, right and up.
    pub(crate) const FORWARD: [&str; 2] = ["forward.u", "forward.v"];
    /// Radiance under a sun on that side of the camera's frame.
    pub(crate) const SIX_WAY: [&str; 6] = [
        "six_way.right",
        "six_way.left",
        "six_way.top",
        "six_way.bottom",
        "six_way.back",
        "six_way.front",
    ];
    /// The layer of what shows with no sun at all.
    pub(crate) const SIX_WAY_GLOW: &str = "six_way_glow";
    /// The layer that multiplies a plate.
    pub(crate) const SHADOW: &str = "shadow";

    /// An image with no more channels.
    pub(crate) fn new(width: usize, height: usize, pixels: Vec<[f32; 4]>) -> Self {
        assert_eq!(pixels.len(), width * height);
        Self { width, height, pixels, channels: BTreeMap::new(), deep: None, camera: None }
    }

    pub(crate) fn add_channel(&mut self, name: &str, values: impl IntoIterator<Item = f32>) {
        self.channels.insert(name.to_owned(), values.into_iter().collect());
    }

    /// Adds red, green and blue, and leaves alpha out.
    pub(crate) fn add_layer(&mut self, layer: &str, colors: &[[f32; 4]]) {
        for (part, name) in Self::channels_of(layer).iter().enumerate() {
            self.add_channel(name, colors.iter().map(|color| color[part]));
        }
    }

    /// Adds layers with names of the user's. One that would be taken for another gets a new name.
    pub(crate) fn add_lights(&mut self, lights: &[(String, Vec<[f32; 4]>)]) {
        let present = self.channels.keys().filter_map(|name| Some(name.rsplit_once('.')?.0));
        let mut names = Vec::from_iter(present);
        names.dedup();
        let taken = names.len();
        names.extend(lights.iter().map(|(name, _)| name.as_str()));
        for (name, (_, colors)) in layer_names::kept_apart(&names)[taken..].iter().zip(lights) {
            self.add_layer(name, colors);
        }
    }

    pub(crate) fn layer(&self, layer: &str) -> Option<Vec<Vec3>> {
        let [red, green, blue] = Self::channels_of(layer).map(|name| self.channels.get(&name));
        let colors = red?.iter().zip(green?).zip(blue?);
        Some(colors.map(|((&red, &green), &blue)| Vec3::new(red, green, blue)).collect())
    }

    pub(super) fn channels_of(layer: &str) -> [String; 3] {
        ["R", "G", "B"].map(|part| format!("{layer}.{part}"))
    }

    /// Pixels in a row.
    pub fn width(&self) -> usize {
        self.width
    }

    /// Rows.
    pub fn height(&self) -> usize {
        self.height
    }

    /// Red, green, blue and alpha, row after row.
    pub fn pixels(&self) -> &[[f32; 4]] {
        &self.pixels
    }
}
