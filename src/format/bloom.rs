//! The glare that a lens spreads around bright things. It moves light, and adds none.

use glam::{IVec2, Vec3, Vec4};

use crate::tasks;

/// The glare is an even mix of blurs whose widths double, between these shares of the picture's
/// height. That falls off as 1/r², as it does in a lens or an eye.
const WIDTHS: [f32; 2] = [1.0 / 256.0, 1.0 / 8.0];

struct Level {
    size: IVec2,
    colors: Vec<Vec3>,
}

/// Spreads a `share` of each pixel's colour. Alpha stays.
pub(super) fn spread(pixels: &mut [[f32; 4]], width: usize, share: f32) {
    let size = IVec2::new(width as i32, (pixels.len() / width) as i32);
    let colors = pixels.iter().map(|&pixel| Vec4::from(pixel).truncate()).collect();
    let glare = Level { size, colors }.glare(0.0, WIDTHS.map(|it| (it * size.y as f32).log2()));
    tasks::update(pixels, |at, pixel| {
        *pixel =
            Vec4::from(*pixel).truncate().lerp(glare.colors[at], share).extend(pixel[3]).into();
    });
}

impl Level {
    /// The mix of this level, whose pixels are 2^`octave` wide, and all the coarser ones.
    fn glare(mut self, octave: f32, range @ [first, last]: [f32; 2]) -> Self {
        let up_to = |octave: f32| ((octave - first) / (last - first)).clamp(0.0, 1.0);
        let weight = up_to(octave + 0.5) - if octave > 0.0 { up_to(octave - 0.5) } else { 0.0 };
        let coarser = (up_to(octave + 0.5) < 1.0).then(|| self.halved().glare(octave + 1.0, range));
        let colors = self.colors.chunks_mut(self.size.x as usize).zip(0..self.size.y);
        tasks::each(colors, |(row, y)| {
            for (color, x) in row.iter_mut().zip(0..) {
                let wider = coarser.as_ref().map_or(Vec3::ZERO, |it| it.doubled(IVec2::new(x, y)));
                *color = *color * weight + wider;
            }
        });
        self
    }

    /// By the kernel (1, 3, 3, 1) / 8.
    fn halved(&self) -> Self {
        let size = (self.size + 1) / 2;
        let mean = |at: &dyn Fn(i32) -> Vec3| (at(-1) + at(2) + 3.0 * (at(0) + at(1))) / 8.0;
        let mut colors = vec![Vec3::ZERO; size.element_product() as usize];
        tasks::each(colors.chunks_mut(size.x as usize).zip(0..), |(row, y)| {
            for (color, x) in row.iter_mut().zip(0..) {
                *color = mean(&|down| mean(&|right| self.at(2 * x + right, 2 * y + down)));
            }
        });
        Self { size, colors }
    }

    /// Bilinear, at a pixel of the next finer level.
    #[inline]
    fn doubled(&self, place: IVec2) -> Vec3 {
        let (near, far) = (place / 2, place / 2 + 2 * (place % 2) - 1);
        let row = |y: i32| self.at(near.x, y).lerp(self.at(far.x, y), 0.25);
        row(near.y).lerp(row(far.y), 0.25)
    }

    /// The picture is taken to go on as it is at its edge.
    #[inline]
    fn at(&self, x: i32, y: i32) -> Vec3 {
        let place = IVec2::new(x, y).clamp(IVec2::ZERO, self.size - 1);
        self.colors[place.y as usize * self.size.x as usize + place.x as usize]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A square of light in the middle of a black picture, with half of it spread.
    fn glare_of_square(side: usize) -> Vec<[f32; 4]> {
        let is_lit = |at: usize| (side * 31 / 64..side * 33 / 64).contains(&at);
        let lit = |at: usize| [f32::from(is_lit(at % side) && is_lit(at / side)); 4];
        let mut pixels: Vec<_> = (0..side * side).map(lit).collect();
        spread(&mut pixels, side, 0.5);
        pixels
    }

    #[test]
    fn light_is_kept_and_spreads_as_far_at_any_size_of_picture() {
        let [small, large] = [256, 768].map(|side| {
            let pixels = glare_of_square(side);
            let sum = |channel: usize| pixels.iter().map(|it| f64::from(it[channel])).sum::<f64>();
            assert!((sum(0) / sum(3) - 1.0).abs() < 0.01, "{} against {}", sum(0), sum(3));
            pixels[side * side / 2 + side * 9 / 16][0]
        });
        assert!(small > 1e-3 && (small / large - 1.0).abs() < 0.2, "{small} against {large}");
    }

    #[test]
    fn an_even_picture_of_any_shape_stays_as_it_is() {
        for (width, height) in [(1, 1), (3, 70), (41, 2)] {
            let mut pixels = vec![[0.25, 0.5, 2.0, 0.5]; width * height];
            spread(&mut pixels, width, 1.0);
            assert!(
                pixels
                    .iter()
                    .all(|&it| Vec4::from(it).abs_diff_eq(Vec4::new(0.25, 0.5, 2.0, 0.5), 1e-5))
            );
        }
    }
}
