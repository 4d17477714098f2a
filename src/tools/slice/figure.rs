//! Draws one cut: its cells, collider outlines, arrows, axes and colour bar.

use std::convert::Infallible;

use embedded_graphics::mono_font::{MonoTextStyle, iso_8859_1::FONT_8X13};
use embedded_graphics::pixelcolor::Rgb888;
use embedded_graphics::prelude::*;
use embedded_graphics::text::{Alignment, Baseline, Text, TextStyleBuilder};
use glam::{IVec2, UVec2, Vec2};

use super::cut::{AXIS_NAMES, Cut};
use super::ramp::Ramp;
use crate::format::Picture;
use crate::shape::PlacedShape;

/// Sizes are in pixels.
const LONGEST_SIDE: f32 = 640.0;
/// A thinner cut is given this much room, for its title and its colour bar.
const LEAST_ROOM: IVec2 = IVec2::new(280, 160);
const TOP_LEFT: IVec2 = IVec2::new(84, 52);
const BOTTOM_RIGHT: IVec2 = IVec2::new(124, 48);
const ARROW_SPACING: f32 = 26.0;

const PAPER: [u8; 3] = [250, 250, 248];
const INK: [u8; 3] = [20, 20, 24];
const MARK: [u8; 3] = [255, 255, 255];
const SOLID: [u8; 3] = [110, 110, 116];
const OUTLINE: [u8; 3] = [255, 90, 200];

pub(super) struct Figure<'a> {
    pub cut: &'a Cut<'a>,
    pub ramp: &'a Ramp,
    pub colliders: &'a [PlacedShape],
    pub title: [String; 2],
}

impl Figure<'_> {
    pub fn draw(&self) -> Picture {
        let room = self.size().max(LEAST_ROOM);
        let mut page = Page::new(TOP_LEFT + room + BOTTOM_RIGHT);
        self.draw_cells(&mut page);
        self.draw_arrows(&mut page);
        self.draw_axes(&mut page);
        self.draw_color_bar(&mut page, room);
        for (line, y) in self.title.iter().zip([-38, -20]) {
            page.write(line, IVec2::new(0, y), Alignment::Left);
        }
        page.0
    }

    fn pixels_per_cell(&self) -> f32 {
        LONGEST_SIDE / self.cut.size().max_element() as f32
    }

    fn size(&self) -> IVec2 {
        (self.cut.size().as_vec2() * self.pixels_per_cell()).round().as_ivec2().max(IVec2::ONE)
    }

    fn cell_under(&self, pixel: Vec2) -> UVec2 {
        (pixel / self.pixels_per_cell()).as_uvec2().min(self.cut.size() - 1)
    }

    /// Cells are not blended, and the solid ones are grey: this is what the solver has.
    fn draw_cells(&self, page: &mut Page) {
        let pixel_metres = self.cut.domain.cell_size / self.pixels_per_cell();
        for pixel in pixels(IVec2::ZERO, self.size()) {
            let center = pixel.as_vec2() + 0.5;
            let value = self.cut.value(self.cell_under(center));
            page.blend(pixel, value.map_or(SOLID, |value| self.ramp.color(value)), 1.0);
            let world = self.cut.world(center / self.pixels_per_cell());
            for shape in self.colliders {
                page.blend(pixel, OUTLINE, 1.5 - shape.signed_distance(world).abs() / pixel_metres);
            }
        }
    }

    /// An arrow is the part of a vector that lies in the cut. Where the part through the cut is
    /// the larger, a dot comes toward the viewer and a cross goes away.
    fn draw_arrows(&self, page: &mut Page) {
        let counts = (self.size().as_vec2() / ARROW_SPACING).as_ivec2().max(IVec2::ONE);
        for station in pixels(IVec2::ZERO, counts) {
            let center = (station.as_vec2() + 0.5) * self.size().as_vec2() / counts.as_vec2();
            let Some(vector) = self.cut.vector(self.cell_under(center)) else { continue };
            let longest = self.ramp.high.max(vector.length());
            // The square root keeps slow air readable beside a fast jet.
            let reach = 0.45 * ARROW_SPACING * (vector.length() / longest).sqrt();
            if reach < 1.5 || reach.is_nan() {
                continue;
            }
            let vector = vector.normalize() * reach;
            let (half, barb) = (vector.truncate(), Vec2::splat(0.25 * reach));
            let strokes = if half.length() >= vector.z.abs() {
                let [left, right] = [1.0, -1.0].map(|side| half * 0.4 + half.perp() * 0.3 * side);
                vec![[-half, half], [left, half], [right, half]]
            } else if vector.z > 0.0 {
                vec![[-barb / 4.0, barb / 4.0], [-barb.perp() / 4.0, barb.perp() / 4.0]]
            } else {
                vec![[-barb, barb], [-barb.perp(), barb.perp()]]
            };
            for (color, width) in [(INK, 2.6), (MARK, 1.3)] {
                for stroke in &strokes {
                    page.line(stroke.map(|end| center + end), width, color);
                }
            }
        }
    }

    fn draw_axes(&self, page: &mut Page) {
        let (size, [across, down]) = (self.size(), self.cut.axes());
        let ticks = |length: i32| match length {
            ..24 => &[0.5][..],
            24..240 => &[0.0, 1.0],
            _ => &[0.0, 0.25, 0.5, 0.75, 1.0],
        };
        let metres = |share: f32, axis: usize| {
            label(
                self.cut.world(self.cut.size().as_vec2() * share)[axis],
                self.cut.domain.cell_size,
            )
        };
        for &share in ticks(size.x) {
            let foot = size.as_vec2() * Vec2::new(share, 1.0);
            page.line([foot, foot + Vec2::Y * 4.0], 1.0, INK);
            page.write(&metres(share, across), foot.as_ivec2() + IVec2::Y * 14, Alignment::Center);
        }
        for &share in ticks(size.y) {
            let foot = Vec2::new(0.0, size.y as f32 * share);
            page.line([foot, foot - Vec2::X * 4.0], 1.0, INK);
            page.write(&metres(share, down), foot.as_ivec2() - IVec2::X * 8, Alignment::Right);
        }
        let name = |axis: usize| format!("{} (m)", AXIS_NAMES[axis]);
        page.write(&name(across), IVec2::new(size.x / 2, size.y + 34), Alignment::Center);
        page.write(&name(down), IVec2::new(-16, -20), Alignment::Right);
    }

    fn draw_color_bar(&self, page: &mut Page, room: IVec2) {
        let Ramp { low, high } = *self.ramp;
        let value_at = |y: i32| high + (low - high) * y as f32 / room.y as f32;
        for pixel in pixels(IVec2::new(room.x + 20, 0), room + IVec2::new(38, 0)) {
            page.blend(pixel, self.ramp.color(value_at(pixel.y)), 1.0);
        }
        for quarter in 0..=4 {
            let value = label(high + (low - high) * quarter as f32 / 4.0, high - low);
            page.write(&value, IVec2::new(room.x + 44, room.y * quarter / 4), Alignment::Left);
        }
    }
}

/// `number`, rounded to about a hundredth of `step`.
fn label(number: f32, step: f32) -> String {
    let grain = 10f64.powi(step.log10().floor() as i32 - 2);
    let rounded = ((f64::from(number) / grain).round() * grain) as f32 + 0.0;
    if rounded == 0.0 || (1e-3..1e6).contains(&rounded.abs()) {
        rounded.to_string()
    } else {
        format!("{rounded:.2e}")
    }
}

/// From `min` up to `max`, which is left out.
fn pixels(min: IVec2, max: IVec2) -> impl Iterator<Item = IVec2> {
    (min.y..max.y).flat_map(move |y| (min.x..max.x).map(move |x| IVec2::new(x, y)))
}

/// A picture whose origin is the top left corner of the cut.
struct Page(Picture);

impl Page {
    fn new(size: IVec2) -> Self {
        let ([red, green, blue], (width, height)) = (PAPER, (size.x as usize, size.y as usize));
        Self(Picture { width, height, pixels: vec![[red, green, blue, 255]; width * height] })
    }

    fn blend(&mut self, pixel: IVec2, color: [u8; 3], cover: f32) {
        let (Picture { width, height, pixels }, IVec2 { x, y }) = (&mut self.0, pixel + TOP_LEFT);
        if cover > 0.0 && (0..*width as i32).contains(&x) && (0..*height as i32).contains(&y) {
            for (old, new) in pixels[y as usize * *width + x as usize].iter_mut().zip(color) {
                *old =
                    (f32::from(*old) + (f32::from(new) - f32::from(*old)) * cover.min(1.0)) as u8;
            }
        }
    }

    fn line(&mut self, [from, to]: [Vec2; 2], width: f32, color: [u8; 3]) {
        for pixel in
            pixels((from.min(to) - width).as_ivec2(), (from.max(to) + width).as_ivec2() + 1)
        {
            let (offset, run) = (pixel.as_vec2() + 0.5 - from, to - from);
            let along = (offset.dot(run) / run.length_squared()).clamp(0.0, 1.0);
            self.blend(pixel, color, width / 2.0 + 0.5 - offset.distance(run * along));
        }
    }

    fn write(&mut self, text: &str, place: IVec2, alignment: Alignment) {
        let font = MonoTextStyle::new(&FONT_8X13, Rgb888::new(INK[0], INK[1], INK[2]));
        let style = TextStyleBuilder::new().alignment(alignment).baseline(Baseline::Middle).build();
        let Ok(_) =
            Text::with_text_style(text, Point::new(place.x, place.y), font, style).draw(self);
    }
}

impl OriginDimensions for Page {
    fn size(&self) -> Size {
        Size::new(self.0.width as u32, self.0.height as u32)
    }
}

impl DrawTarget for Page {
    type Color = Rgb888;
    type Error = Infallible;

    fn draw_iter<I: IntoIterator<Item = Pixel<Rgb888>>>(
        &mut self,
        pixels: I,
    ) -> Result<(), Infallible> {
        for Pixel(point, color) in pixels {
            self.blend(IVec2::new(point.x, point.y), [color.r(), color.g(), color.b()], 1.0);
        }
        Ok(())
    }
}
