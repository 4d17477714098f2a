//! Corrects motion vectors by what two pictures show.
//!
//! The air's velocity misses much of how a picture changes: a source stands still in it, flame burns out,
//! and layers slide over one another. So each pixel's vector takes Newton steps toward where the next
//! picture matches the pixels around it (Lucas and Kanade 1981).

use glam::{Vec2, Vec4};

use crate::format::Picture;
use crate::format::color_space::linear_of_codes;

/// Each goes a pixel at most.
const STEPS: usize = 12;
/// The square of the slope, in whites per pixel, that a step trusts by half. Faint smoke keeps its air's motion.
const DAMPING: f32 = 5e-4;

/// `ways` are pixels to the right and down, from a picture to the `next`.
pub(super) fn refined(ways: &[Vec2], picture: &Picture, next: &Picture) -> Vec<Vec2> {
    let (width, [own, next]) = (picture.width, [picture, next].map(premultiplied));
    let last = Vec2::new(width as f32, picture.height as f32) - 1.0;
    let mut corrections = vec![Vec4::ZERO; ways.len()];
    for _ in 0..STEPS {
        let fetched = ways.iter().zip(&corrections).enumerate().map(|(at, (way, correction))| {
            let place = Vec2::new((at % width) as f32, (at / width) as f32)
                + way
                + correction.truncate().truncate();
            bilinear(&next, width, place.clamp(Vec2::ZERO, last))
        });
        let fetched = Vec::from_iter(fetched);
        // The normal equations: the slopes' products, and each slope times the difference.
        let terms = (0..ways.len()).map(|at| {
            let [across, down] = neighbours(at, width, ways.len())
                .map(|[low, high]| 0.25 * (own[high] + fetched[high] - own[low] - fetched[low]));
            let difference = own[at] - fetched[at];
            (
                Vec4::new(across.dot(across), across.dot(down), down.dot(down), 0.0),
                Vec4::new(across.dot(difference), down.dot(difference), 0.0, 0.0),
            )
        });
        let (products, pulls): (Vec<_>, Vec<_>) = terms.unzip();
        let (products, pulls) = (blurred(products, width), blurred(pulls, width));
        for (correction, (product, pull)) in corrections.iter_mut().zip(products.iter().zip(pulls))
        {
            let (xx, xy, yy) = (product.x + DAMPING, product.y, product.z + DAMPING);
            let step = Vec2::new(yy * pull.x - xy * pull.y, xx * pull.y - xy * pull.x)
                / (xx * yy - xy * xy);
            *correction += step.clamp(-Vec2::ONE, Vec2::ONE).extend(0.0).extend(0.0);
        }
        corrections = blurred(corrections, width);
    }
    ways.iter()
        .zip(corrections)
        .map(|(way, correction)| way + correction.truncate().truncate())
        .collect()
}

/// In linear light, as an engine blends it.
fn premultiplied(picture: &Picture) -> Vec<Vec4> {
    let linear = linear_of_codes();
    let pixel = |&[red, green, blue, alpha]: &[u8; 4]| {
        let [red, green, blue] = [red, green, blue].map(|code| linear[usize::from(code)]);
        Vec4::new(red, green, blue, 1.0) * (f32::from(alpha) / 255.0)
    };
    picture.pixels.iter().map(pixel).collect()
}

/// Left and right, and above and below. At a border the pixel stands in for the one that it lacks.
#[inline]
fn neighbours(at: usize, width: usize, count: usize) -> [[usize; 2]; 2] {
    let x = at % width;
    let below = if at + width < count { at + width } else { at };
    [
        [at - usize::from(x > 0), at + usize::from(x + 1 < width)],
        [at.checked_sub(width).unwrap_or(at), below],
    ]
}

/// By (1, 2, 1) / 4, twice along each axis.
fn blurred(mut values: Vec<Vec4>, width: usize) -> Vec<Vec4> {
    let mut other = values.clone();
    for axis in [0, 1, 0, 1] {
        for (y, row) in other.chunks_mut(width).enumerate() {
            for (x, value) in row.iter_mut().enumerate() {
                let at = y * width + x;
                let [low, high] = neighbours(at, width, values.len())[axis];
                *value = 0.5 * values[at] + 0.25 * (values[low] + values[high]);
            }
        }
        std::mem::swap(&mut values, &mut other);
    }
    values
}

/// The place is within the picture.
#[inline]
fn bilinear(values: &[Vec4], width: usize, place: Vec2) -> Vec4 {
    let (low, past) = (place.as_uvec2(), place - place.as_uvec2().as_vec2());
    let first = low.y as usize * width + low.x as usize;
    let row = |first: usize| values[first].lerp(values[first + usize::from(past.x > 0.0)], past.x);
    row(first).lerp(row(first + width * usize::from(past.y > 0.0)), past.y)
}
