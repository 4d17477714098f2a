//! A rendered picture, in linear light.

/// Linear Rec. 709, premultiplied. Rows run from the top, and pixels from the left.
#[derive(Clone, Debug, PartialEq)]
pub struct Image {
    pub(crate) width: usize,
    pub(crate) height: usize,
    pub(crate) pixels: Vec<[f32; 4]>,
    pub(crate) layers: Vec<Layer>,
    /// Metres along the camera's axis at which half of the pixel's alpha has built up, or 0.
    pub(crate) depth: Option<Vec<f32>>,
}

/// A named share of an image's colour, such as one light's.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Layer {
    pub name: String,
    pub pixels: Vec<[f32; 3]>,
}

impl Image {
    /// An image with neither layers nor depth.
    pub(crate) fn new(width: usize, height: usize, pixels: Vec<[f32; 4]>) -> Self {
        assert_eq!(pixels.len(), width * height);
        Self { width, height, pixels, layers: Vec::new(), depth: None }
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
