//! The EXR and PNG files of single frames.

use std::fs;
use std::path::PathBuf;

use super::{Failure, Shot};
use crate::cache::{Fingerprint, stamp};
use crate::format::{Image, Picture, Viewing, exr, png, write_whole};
use crate::render::Stage;
use crate::scene::Format;

/// They turn light into screen colours, and so leave an EXR as it is.
const VIEWING_KEYS: [&str; 3] = ["output.exposure", "output.view", "output.background"];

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
pub(super) struct Still {
    pub path: PathBuf,
    format: Format,
    inputs: Fingerprint,
}

impl Still {
    /// `frame` covers the frame's number and, for a volume, its file.
    pub fn new(
        shot: &Shot,
        inputs: ShotInputs,
        number: i32,
        frame: Fingerprint,
        format: Format,
    ) -> Self {
        let inputs = if format == Format::Exr { inputs.light } else { inputs.shown };
        Self { path: shot.still_path(number, format), format, inputs: inputs.and(frame) }
    }

    pub fn is_current(&self) -> Result<bool, Failure> {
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
    pub fn write(
        &self,
        image: &Image,
        fps: f64,
        viewing: &Viewing,
    ) -> Result<Option<String>, Failure> {
        let stamp = stamp::blank(self.inputs);
        let encoded = match self.format {
            Format::Png => png::encode(image, viewing, &stamp),
            _ => exr::encode(image, fps, &stamp).map(|mut bytes| {
                stamp::seal(&mut bytes, &[]);
                bytes
            }),
        };
        let bytes = encoded.map_err(|cause| Failure::file("write", &self.path, cause))?;
        let warning = stamp::keep_foreign(&self.path)?;
        write_whole(&self.path, &bytes)
            .map_err(|cause| Failure::file("write", &self.path, cause))?;
        Ok(warning)
    }
}

/// Reads a finished frame back as screen colours, from its PNG where it has one.
pub(super) fn read_shown(shot: &Shot, viewing: &Viewing, number: i32) -> Result<Picture, Failure> {
    let format =
        if shot.still_formats().contains(&Format::Png) { Format::Png } else { Format::Exr };
    let path = shot.still_path(number, format);
    let bytes = fs::read(&path).map_err(|cause| Failure::file("read", &path, cause))?;
    let picture = match format {
        Format::Png => png::decode(&bytes),
        _ => exr::decode(&bytes).map(|image| viewing.show(&image)),
    };
    picture.map_err(|cause| Failure::file("read", &path, cause))
}
