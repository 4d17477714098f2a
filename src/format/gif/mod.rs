//! Looping GIFs, made a frame at a time.

mod lzw;
mod palette;

use std::borrow::Cow;
use std::io::Write;

use gif::{DisposalMethod, Encoder, Extension, Repeat};

use super::{FormatError, Picture, Viewing};
use crate::tasks;
use palette::Palette;

/// Browsers slow a GIF down if it is any faster.
const FASTEST_FPS: f64 = 50.0;
/// Frames looked at to choose the palette. Smoke's colours change slowly.
const PALETTE_FRAMES: usize = 12;

/// Writes `frames` pictures of one size, which `load` gives by their place from 0. Only a few
/// are held at a time. `stamp` is stored as it stands, in a comment before the first frame.
pub(crate) fn encode<E: From<FormatError> + Send>(
    out: &mut dyn Write,
    frames: usize,
    fps: f64,
    viewing: &Viewing,
    stamp: &str,
    load: &(dyn Fn(usize) -> Result<Picture, E> + Sync),
) -> Result<(), E> {
    if frames == 0 {
        return Err(FormatError::new("a GIF needs a frame").into());
    }
    let load = |frame| {
        let mut picture = load(frame)?;
        viewing.flatten(&mut picture);
        Ok::<_, E>(picture)
    };
    let looks = frames.min(PALETTE_FRAMES);
    let counts = tasks::map(0..looks, |look| {
        load(look * (frames - 1) / (looks - 1).max(1)).map(|picture| palette::count(&picture))
    });
    let palette = Palette::choose(counts.into_iter().collect::<Result<_, E>>()?);

    let prepare = |frame| load(frame).map(|picture| (palette.dither(&picture), picture));
    let schedule = schedule(frames, fps);
    let mut ready = Some(prepare(0)?);
    let mut screen = Screen::new(&palette, &ready.as_ref().expect("it was just made").1, stamp)?;
    let mut upcoming = schedule.iter().skip(1);
    for &(_, delay) in &schedule {
        let Some((wanted, picture)) = ready else { break };
        let next = upcoming.next();
        let (drawn, next) = rayon::join(
            || screen.draw(&picture, &wanted, delay),
            || next.map(|&(frame, _)| prepare(frame)).transpose(),
        );
        out.write_all(&drawn?).map_err(FormatError::new)?;
        ready = next?;
    }
    let trailer = screen.encoder.into_inner().map_err(FormatError::new)?;
    Ok(out.write_all(&trailer).map_err(FormatError::new)?)
}

/// The frames to show, each with its delay in hundredths of a second. Rounding the times, not
/// the delays, keeps the whole as long as it should be.
fn schedule(frames: usize, fps: f64) -> Vec<(usize, u16)> {
    let shown_fps = fps.min(FASTEST_FPS);
    let starts = |slot: usize| (slot as f64 * 100.0 / shown_fps).round();
    let slots = (0..).map(|slot| {
        ((slot as f64 * (fps / shown_fps)) as usize, (starts(slot + 1) - starts(slot)) as u16)
    });
    slots.take_while(|&(frame, _)| frame < frames).collect()
}

/// What a viewer shows so far, so that a frame need hold only what changes.
struct Screen<'a> {
    palette: &'a Palette,
    size: [usize; 2],
    /// Palette indices; [`palette::UNCHANGED`] before the first frame.
    shown: Vec<u8>,
    encoder: Encoder<Vec<u8>>,
}

impl<'a> Screen<'a> {
    fn new(palette: &'a Palette, first: &Picture, stamp: &str) -> Result<Self, FormatError> {
        let (Ok(width), Ok(height)) = (first.width.try_into(), first.height.try_into()) else {
            return Err(FormatError::new("a GIF is at most 65535 pixels on a side"));
        };
        let mut encoder =
            Encoder::new(Vec::new(), width, height, &palette.table()).map_err(FormatError::new)?;
        encoder.set_repeat(Repeat::Infinite).map_err(FormatError::new)?;
        let comment = encoder.write_raw_extension(Extension::Comment.into(), &[stamp.as_bytes()]);
        comment.map_err(FormatError::new)?;
        let shown = vec![palette::UNCHANGED; first.pixels.len()];
        Ok(Self { palette, size: [first.width, first.height], shown, encoder })
    }

    /// The file's next bytes.
    fn draw(
        &mut self,
        picture: &Picture,
        wanted: &[u8],
        delay: u16,
    ) -> Result<Vec<u8>, FormatError> {
        let [width, height] = self.size;
        if [picture.width, picture.height] != self.size {
            return Err(FormatError(format!(
                "one frame is {width}×{height} and another {}×{}",
                picture.width, picture.height
            )));
        }
        let ([left, top], [right, bottom]) = self.changed(wanted);
        let mut compressor = lzw::Compressor::new(self.palette);
        for y in top..=bottom {
            let row = y * width + left..=y * width + right;
            let (colors, wanted) = (&picture.pixels[row.clone()], &wanted[row.clone()]);
            compressor.add_row(colors, wanted, &mut self.shown[row]);
        }
        let frame = gif::Frame {
            delay,
            dispose: DisposalMethod::Keep,
            transparent: Some(palette::UNCHANGED),
            left: left as u16,
            top: top as u16,
            width: (right - left + 1) as u16,
            height: (bottom - top + 1) as u16,
            buffer: Cow::Owned(compressor.finish()),
            ..gif::Frame::default()
        };
        self.encoder.write_lzw_pre_encoded_frame(&frame).map_err(FormatError::new)?;
        Ok(std::mem::take(self.encoder.get_mut()))
    }

    /// The first and last pixel of a rectangle around all that differs; a frame needs at least one.
    fn changed(&self, wanted: &[u8]) -> ([usize; 2], [usize; 2]) {
        let rows = self.shown.chunks(self.size[0]).zip(wanted.chunks(self.size[0])).enumerate();
        let spans = rows.filter_map(|(y, (shown, wanted))| {
            let differs = || shown.iter().zip(wanted).map(|(shown, wanted)| shown != wanted);
            Some(([differs().position(|is| is)?, y], [differs().rposition(|is| is)?, y]))
        });
        let around = spans.reduce(|(first, last), (start, end)| {
            ([first[0].min(start[0]), first[1]], [last[0].max(end[0]), end[1]])
        });
        around.unwrap_or_default()
    }
}

#[cfg(test)]
mod tests;
