//! The variants' pictures side by side, frame by frame and as a GIF.

use std::path::PathBuf;

use super::output::Writer;
use super::{Comparison, label};
use crate::cache::{Fingerprint, frame_file, stamp};
use crate::format::{Image, Picture, Viewing, exr, gif, png};
use crate::pipeline::{Failure, read_stamped};
use crate::scene::Format;
use crate::tasks;

/// Pixels between panels.
const GUTTER: usize = 2;
/// More variants than this go in several rows.
const LONGEST_ROW: usize = 4;

/// Where the panels go. Each has room for the largest picture, under a label.
struct Panels {
    columns: usize,
    panel: [usize; 2],
    size: [usize; 2],
}

impl Panels {
    fn of(comparison: &Comparison) -> Result<Self, Failure> {
        let (mut width, mut height) = (0, 0);
        for variant in &comparison.variants {
            let settings = variant.shot.scene.look(comparison.frames[0])?.settings;
            (width, height) =
                (width.max(settings.width as usize), height.max(settings.height as usize));
        }
        let rows = comparison.variants.len().div_ceil(LONGEST_ROW);
        let columns = comparison.variants.len().div_ceil(rows);
        let panel = [width, label::height(width) + height];
        Ok(Self { columns, panel, size: [columns * (width + GUTTER) - GUTTER, rows * panel[1]] })
    }

    fn assemble(&self, labels: &[Picture], pictures: &[Picture]) -> Picture {
        let [width, height] = self.size;
        let mut pixels = vec![label::PAPER; width * height];
        for (nth, (label, picture)) in labels.iter().zip(pictures).enumerate() {
            let (left, top) =
                (nth % self.columns * (self.panel[0] + GUTTER), nth / self.columns * self.panel[1]);
            let rows = label.pixels.chunks(label.width).chain(picture.pixels.chunks(picture.width));
            for (row, sheet_row) in rows.zip(pixels.chunks_mut(width).skip(top)) {
                sheet_row[left..].iter_mut().zip(row).for_each(|(to, from)| *to = *from);
            }
        }
        Picture { width, height, pixels }
    }
}

/// Finds out before any work whether the GIF can be made.
pub(super) fn require_fit(comparison: &Comparison) -> Result<(), Failure> {
    let [width, height] = Panels::of(comparison)?.size;
    if width.max(height) > u16::MAX.into() {
        return Err(Failure::Usage(format!(
            "side by side the pictures are {width}×{height}, and a GIF is at most {} on a side",
            u16::MAX
        )));
    }
    Ok(())
}

fn frame_path(comparison: &Comparison, frame: i32) -> PathBuf {
    frame_file(&comparison.out, "compare", frame, "png")
}

/// Also fills in the variants' differences. Returns the fingerprint of each frame.
pub(super) fn write_frames(
    comparison: &mut Comparison,
    writer: &mut Writer,
) -> Result<Vec<Fingerprint>, Failure> {
    let layout = Panels::of(comparison)?;
    let values: Vec<_> = comparison.variants.iter().map(|variant| variant.value.as_str()).collect();
    let labels = label::strips(comparison.vary.short_key(), &values, layout.panel[0]);
    let mut all = Vec::new();
    for &frame in &comparison.frames {
        let loaded = tasks::map(&comparison.variants, |variant| {
            let path = variant.shot.still_path(frame, Format::Exr);
            let image = exr::decode(&comparison.read(&path)?)
                .map_err(|cause| Failure::file("read", &path, cause))?;
            let picture = Viewing { transparent: false, ..variant.shot.viewing()? }.show(&image);
            Ok((image, picture))
        });
        let (images, pictures): (Vec<_>, Vec<_>) =
            loaded.into_iter().collect::<Result<_, Failure>>()?;
        for (variant, image) in comparison.variants.iter_mut().zip(&images) {
            variant.differences.push(relative_rms(image, &images[0]));
        }
        let sheet = layout.assemble(&labels, &pictures);
        let inputs = Fingerprint::of_bytes(sheet.pixels.as_flattened());
        let bytes = png::encode_picture(&sheet, false, &stamp::blank(inputs))?;
        writer.stamped(&frame_path(comparison, frame), &bytes)?;
        all.push(inputs);
    }
    Ok(all)
}

pub(super) fn write_gif(
    comparison: &Comparison,
    sheets: &[Fingerprint],
    all: Fingerprint,
    writer: &mut Writer,
) -> Result<(), Failure> {
    let load = |place: usize| {
        let path = frame_path(comparison, comparison.frames[place]);
        Failure::if_cancelled(&comparison.cancellation)?;
        png::decode(&read_stamped(&path, sheets[place])?)
            .map_err(|cause| Failure::file("read", &path, cause))
    };
    let fps = comparison.fps();
    writer.streamed(&comparison.out.join("compare.gif"), all.and(fps), &|out, stamp| {
        gif::encode(out, comparison.frames.len(), fps, &Viewing::default(), stamp, &load)
    })
}

/// √(Σ(image − reference)² / Σreference²) over linear red, green and blue. Pictures of different
/// sizes have none, and nor has anything but black against black.
fn relative_rms(image: &Image, reference: &Image) -> Option<f64> {
    let (mut error, mut size) = (0.0, 0.0);
    for (pixel, wanted) in image.pixels.iter().zip(&reference.pixels) {
        for channel in 0..3 {
            error += f64::from(pixel[channel] - wanted[channel]).powi(2);
            size += f64::from(wanted[channel]).powi(2);
        }
    }
    let ratio = if error == 0.0 { 0.0 } else { (error / size).sqrt() };
    ((image.width, image.height) == (reference.width, reference.height) && ratio.is_finite())
        .then_some(ratio)
}
