//! The EXR, deep EXR and PNG files of single frames.

use std::fs;
use std::path::{Path, PathBuf};

use super::plate::LazyPlate;
use super::{Failure, Shot};
use crate::cache::{Fingerprint, stamp, store};
use crate::format::{ColorSpace, Image, Picture, Viewing, deep_exr, exr, png};
use crate::render::Stage;
use crate::scene::Format;

/// They turn light into screen colours, and so leave an EXR as it is.
const VIEWING_KEYS: [&str; 4] =
    ["output.exposure", "output.view", "output.bloom", "output.background"];
/// They change no picture.
const ATLAS_KEYS: &str = "output.atlas";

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
            light: smoke
                .and(Fingerprint::of_inputs(&look, &[&VIEWING_KEYS[..], &[ATLAS_KEYS]].concat())),
            shown: smoke.and(Fingerprint::of_inputs(&look, &[ATLAS_KEYS])),
        }
    }

    /// Covers how the light is shown as well, as PNGs and movies depend on that.
    pub fn shown(&self) -> Fingerprint {
        self.shown
    }
}

/// What tells a frame from the others of its shot.
#[derive(Clone, Copy)]
pub(super) struct FrameInputs {
    /// Its number and, for a volume, its file.
    pub light: Fingerprint,
    /// Its plate as well.
    pub shown: Fingerprint,
}

impl FrameInputs {
    pub fn of(number: i32, file: Option<Fingerprint>, plate: Option<&LazyPlate>) -> Self {
        let light = file.unwrap_or(Fingerprint::of_bytes(&[])).and(number);
        Self { light, shown: plate.map_or(light, |plate| light.and(plate.identity)) }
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
    pub(super) fn new(
        shot: &Shot,
        inputs: ShotInputs,
        number: i32,
        frame: FrameInputs,
        format: Format,
    ) -> Self {
        let inputs = match format {
            Format::Png => inputs.shown.and(frame.shown),
            _ => inputs.light.and(frame.light),
        };
        Self { path: shot.still_path(number, format), format, inputs }
    }

    pub(super) fn is_current(&self) -> Result<bool, Failure> {
        match self.format {
            Format::Png => is_current_png(&self.path, self.inputs),
            _ => Ok(stamp::peek(&self.path, self.inputs)?.is_current()
                && stamp::examine(&self.path, self.inputs)?.is_current()),
        }
    }

    /// Returns a warning if another file had to make way.
    pub(super) fn write(
        &self,
        image: &Image,
        plate: Option<&LazyPlate>,
        (fps, color_space): (f64, ColorSpace),
        viewing: &Viewing,
    ) -> Result<Option<String>, Failure> {
        let stamp = stamp::blank(self.inputs);
        let sealed = |mut bytes: Vec<u8>| {
            stamp::seal(&mut bytes, &[]);
            bytes
        };
        let encoded = match self.format {
            Format::Png => {
                let plate = plate.map(LazyPlate::decoded).transpose()?;
                png::encode_picture(&viewing.show_over(image, plate), viewing.transparent, &stamp)
            }
            Format::Deep => deep_exr::encode(image, fps, color_space, &stamp).map(sealed),
            _ => exr::encode(image, fps, color_space, &stamp).map(sealed),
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

/// A PNG has checksums of its own, which sealing its stamp would break.
pub(super) fn is_current_png(path: &Path, inputs: Fingerprint) -> Result<bool, Failure> {
    Ok(stamp::peek(path, inputs)?.is_current()
        && fs::read(path).is_ok_and(|bytes| png::decode(&bytes).is_ok()))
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
