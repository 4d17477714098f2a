//! The EXR and PNG files of single frames.

use std::fs;
use std::path::{Path, PathBuf};

use super::{Failure, Shot};
use crate::cache::{Fingerprint, stamp, store};
use crate::format::{ColorSpace, Image, Picture, Viewing, exr, png};
use crate::render::Stage;
use crate::scene::Format;

/// They turn light into screen colours, and so leave an EXR as it is.
const VIEWING_KEYS: [&str; 4] =
    ["output.exposure", "output.view", "output.bloom", "output.background"];

/// What a shot's pictures are made from, apart from the frame.
#[derive(Clone, Copy)]
pub(super) struct ShotInputs {
    light: Fingerprint,
    shown: Fingerprint,
}

impl ShotInputs {
    /// `stage` is given where it decides something that the scene leaves open.
    pub fn of(shot: &Shot, stage: Option<&Stage>) -> Self {
        let smoke = Fingerprint::of_inputs(&shot.scene.simulation_inputs(), &["cache.grids"]);
        let smoke = smoke.and(format_args!("{stage:?}"));
        let look = shot.scene.look_inputs();
        Self {
            light: smoke.and(Fingerprint::of_inputs(&look, &VIEWING_KEYS)),
            shown: smoke.and(Fingerprint::of_inputs(&look, &[])),
        }
    }

    /// Covers how the light is shown as well, as PNGs and movies depend on that.
    pub fn shown(&self) -> Fingerprint {
        self.shown
    }
}

/// One file of one frame.
#[derive(Clone, Debug)]
pub(crate) struct Still {
    pub path: PathBuf,
    pub format: Format,
    inputs: Fingerprint,
}

impl Still {
    /// `frame` covers the frame's number and, for a volume, its file.
    pub(super) fn new(
        shot: &Shot,
        inputs: ShotInputs,
        number: i32,
        frame: Fingerprint,
        format: Format,
    ) -> Self {
        let inputs = if format == Format::Exr { inputs.light } else { inputs.shown };
        Self { path: shot.still_path(number, format), format, inputs: inputs.and(frame) }
    }

    pub(super) fn is_current(&self) -> Result<bool, Failure> {
        if !stamp::peek(&self.path, self.inputs)?.is_current() {
            return Ok(false);
        }
        Ok(match self.format {
            // A PNG has checksums of its own, which sealing its stamp would break.
            Format::Png => fs::read(&self.path).is_ok_and(|bytes| png::decode(&bytes).is_ok()),
            _ => stamp::examine(&self.path, self.inputs)?.is_current(),
        })
    }

    /// Returns a warning if another file had to make way.
    pub(super) fn write(
        &self,
        image: &Image,
        (fps, color_space): (f64, ColorSpace),
        viewing: &Viewing,
    ) -> Result<Option<String>, Failure> {
        let stamp = stamp::blank(self.inputs);
        let encoded = match self.format {
            Format::Png => png::encode(image, viewing, &stamp),
            _ => exr::encode(image, fps, color_space, &stamp).map(|mut bytes| {
                stamp::seal(&mut bytes, &[]);
                bytes
            }),
        };
        let bytes = encoded.map_err(|cause| Failure::file("write", &self.path, cause))?;
        Ok(store::write(&self.path, &[&bytes])?)
    }

    /// Renders take no lock, so another may have put its own picture here since this was made.
    pub(crate) fn read(&self) -> Result<Vec<u8>, Failure> {
        read_stamped(&self.path, self.inputs)
    }

    /// Reads it back as screen colours.
    pub(super) fn read_shown(&self, viewing: &Viewing) -> Result<Picture, Failure> {
        let bytes = self.read()?;
        let picture = match self.format {
            Format::Png => png::decode(&bytes),
            _ => exr::decode(&bytes).map(|image| viewing.show(&image)),
        };
        picture.map_err(|cause| Failure::file("read", &self.path, cause))
    }
}

/// Reads back a picture that this command made or found current, if it is still that picture.
pub(crate) fn read_stamped(path: &Path, inputs: Fingerprint) -> Result<Vec<u8>, Failure> {
    let bytes = fs::read(path).map_err(|cause| Failure::file("read", path, cause))?;
    if !stamp::peek_at(&bytes, inputs).is_current() {
        return Err(Failure::Work(format!(
            "{} was replaced meanwhile, as by a render with other values into the same folder; \
             run this command again once that has ended, or give each its own --out",
            path.display()
        )));
    }
    Ok(bytes)
}
