//! Words drawn into a picture.

use std::convert::Infallible;

use embedded_graphics::mono_font::iso_8859_1::{FONT_5X8, FONT_7X13, FONT_9X18};
use embedded_graphics::mono_font::{MonoFont, MonoTextStyle};
use embedded_graphics::pixelcolor::BinaryColor;
use embedded_graphics::prelude::{DrawTarget, Drawable, OriginDimensions, Pixel, Point, Size};
use embedded_graphics::text::{Baseline, Text};

use crate::format::Picture;

pub(super) const PAPER: [u8; 4] = [32, 34, 38, 255];
const INK: [u8; 4] = [235, 235, 235, 255];
const FONTS: [&MonoFont; 3] = [&FONT_9X18, &FONT_7X13, &FONT_5X8];
/// In the font's pixels.
const HEIGHT: usize = 24;
const MARGIN: usize = 4;
/// A panel gets one more pixel for each of the font's, for every so many of its own width.
const WIDTH_PER_SCALE: usize = 800;

pub(super) fn height(width: usize) -> usize {
    HEIGHT * scale(width)
}

fn scale(width: usize) -> usize {
    1 + width / WIDTH_PER_SCALE
}

/// A strip for each value. All say `key = value` if all fit, and all have the largest font that fits.
pub(super) fn strips(key: &str, values: &[&str], width: usize) -> Vec<Picture> {
    let room = (width / scale(width)).saturating_sub(2 * MARGIN);
    let longest = values.iter().map(|value| value.chars().count()).max().unwrap_or_default();
    let prefix = format!("{key} = ");
    let choices =
        [prefix.as_str(), ""].into_iter().flat_map(|prefix| FONTS.map(|font| (prefix, font)));
    let fits = |&(prefix, font): &(&str, &MonoFont)| {
        (prefix.chars().count() + longest) * font.character_size.width as usize <= room
    };
    let (prefix, font) = choices.into_iter().find(fits).unwrap_or(("", FONTS[2]));
    let strip = |value| {
        let height = height(width);
        let mut strip = Strip(Picture { width, height, pixels: vec![PAPER; width * height] });
        let start = Point::new(MARGIN as i32, HEIGHT as i32 / 2);
        let style = MonoTextStyle::new(font, BinaryColor::On);
        let words = format!("{prefix}{value}").replace(char::is_control, " ");
        let Ok(_end) = Text::with_baseline(&words, start, style, Baseline::Middle).draw(&mut strip);
        strip.0
    };
    values.iter().map(strip).collect()
}

struct Strip(Picture);

impl OriginDimensions for Strip {
    fn size(&self) -> Size {
        Size::new((self.0.width / scale(self.0.width)) as u32, HEIGHT as u32)
    }
}

impl DrawTarget for Strip {
    type Color = BinaryColor;
    type Error = Infallible;

    fn draw_iter<I: IntoIterator<Item = Pixel<BinaryColor>>>(
        &mut self,
        pixels: I,
    ) -> Result<(), Infallible> {
        let (size, scale) = (self.size(), scale(self.0.width));
        for Pixel(Point { x, y }, _) in pixels {
            if (0..size.width as i32).contains(&x) && (0..size.height as i32).contains(&y) {
                let rows = self.0.pixels.chunks_mut(self.0.width).skip(y as usize * scale);
                rows.take(scale).for_each(|row| row[x as usize * scale..][..scale].fill(INK));
            }
        }
        Ok(())
    }
}
