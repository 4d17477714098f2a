//! The files of `output.plate`.

use std::fs::{self, File};
use std::io::BufReader;
use std::path::PathBuf;
use std::sync::{Arc, LazyLock};

use super::{Failure, Shot};
use crate::cache::Fingerprint;
use crate::format::{ColorSpace, FramePattern, Plate};
use crate::memory;

/// The decoder's own, a copy as floats, and that half scaled.
const BYTES_PER_PIXEL: u64 = 44;

/// One picture's.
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
}

/// Holds the plate that was read last, so that a still one is read once however many pictures show it.
#[derive(Default)]
pub(crate) struct PlateReader {
    latest: Option<(Decoding, Arc<LazyPlate>)>,
}

/// A file, and the size and the colour space that it is decoded for.
type Decoding = (PathBuf, [u32; 2], ColorSpace);
type Decode = Box<dyn FnOnce() -> Result<Plate, Failure> + Send>;

/// A file's bytes, which are decoded and freed when a picture first needs them.
pub(super) struct LazyPlate {
    pub identity: Fingerprint,
    decoded: LazyLock<Result<Plate, Failure>, Decode>,
}

impl PlateReader {
    /// That of a picture of this size, if the shot has a plate.
    pub(super) fn read(
        &mut self,
        shot: &Shot,
        picture: i32,
        size: [u32; 2],
    ) -> Result<Option<Arc<LazyPlate>>, Failure> {
        let Some(PlateFile(path)) = PlateFile::of(shot, picture) else { return Ok(None) };
        let wanted = (path, size, shot.scene.output().color_space);
        self.latest.take_if(|(held, _)| *held != wanted);
        if self.latest.is_none() {
            self.latest = Some((wanted.clone(), Arc::new(LazyPlate::read(wanted)?)));
        }
        Ok(self.latest.as_ref().map(|(_, plate)| Arc::clone(plate)))
    }
}

impl LazyPlate {
    fn read((path, size, space): Decoding) -> Result<Self, Failure> {
        let bytes = fs::read(&path).map_err(|cause| Failure::file("read", &path, cause))?;
        let identity = Fingerprint::of_bytes(&bytes);
        let decode: Decode = Box::new(move || {
            Plate::decode(&bytes, size, space).map_err(|cause| Failure::file("read", &path, cause))
        });
        Ok(Self { identity, decoded: LazyLock::new(decode) })
    }

    pub fn decoded(&self) -> Result<&Plate, Failure> {
        self.decoded.as_ref().map_err(Failure::clone)
    }
}
