//! The files of `output.plate`.

use std::fs::{self, File};
use std::io::BufReader;
use std::path::PathBuf;

use super::{Failure, Shot};
use crate::cache::Fingerprint;
use crate::format::{ColorSpace, FormatError, FramePattern, Image, Plate};
use crate::memory;

/// The decoder's own, a copy as floats, and that half scaled.
const BYTES_PER_PIXEL: u64 = 44;

/// One picture's.
#[derive(Clone, Debug)]
pub(super) struct PlateFile(PathBuf);

impl PlateFile {
    pub fn of(shot: &Shot, picture: i32) -> Option<Self> {
        let path = shot.scene.output().plate.as_ref()?;
        Some(Self(FramePattern::parse(path).map_or_else(|| path.clone(), |it| it.path(picture))))
    }

    /// Finds it to be there, and of the picture's shape.
    pub fn check(&self, picture: i32, [width, height]: [u32; 2]) -> Result<(), Failure> {
        let refused = |cause: String| {
            Failure::Usage(format!(
                "cannot use {} as the plate of frame {picture}: {cause}",
                self.0.display()
            ))
        };
        let file = File::open(&self.0).map_err(|cause| {
            refused(format!(
                "{cause}\n  = note: `output.plate` is relative to the scene file, and its numbers start at `animation.first_frame`"
            ))
        })?;
        let [across, down] =
            Plate::size_of(BufReader::new(file)).map_err(|it| refused(it.to_string()))?;
        // Either side of the picture may have been rounded to whole pixels.
        let [wide, tall] =
            [u64::from(across) * u64::from(height), u64::from(down) * u64::from(width)];
        if 2 * wide.abs_diff(tall) > u64::from(across) + u64::from(down) {
            return Err(refused(format!(
                "it has {across}×{down} pixels, which is not the shape of the picture's {width}×{height}\n  \
                 = help: add --set render.width={across} --set render.height={down}"
            )));
        }
        let bytes = BYTES_PER_PIXEL.saturating_mul(u64::from(across) * u64::from(down));
        memory::require(bytes, "it", "use a smaller one").map_err(|it| refused(it.to_string()))
    }

    pub fn identity(&self) -> Result<Fingerprint, Failure> {
        Ok(Fingerprint::of_bytes(&self.bytes()?))
    }

    pub fn read(&self, image: &Image, space: ColorSpace) -> Result<Plate, Failure> {
        Plate::decode(&self.bytes()?, [image.width as u32, image.height as u32], space)
            .map_err(|cause: FormatError| Failure::file("read", &self.0, cause))
    }

    fn bytes(&self) -> Result<Vec<u8>, Failure> {
        fs::read(&self.0).map_err(|cause| Failure::file("read", &self.0, cause))
    }
}
