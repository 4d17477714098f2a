//! The depth layer: how far along the camera's axis half of each pixel's alpha has built up.

use super::film::{self, Pixel, Tile};
use super::plain;
use super::surface::{Shows, reach};
use super::world::World;

/// More rays than this would hardly move a median.
const MOST_RAYS: u32 = 8;

/// Some of a pixel's alpha, spread evenly over a range of depths.
struct Slice {
    depth: f32,
    thickness: f32,
    alpha: f32,
}

/// A shadow on a catcher has no depth. Its alpha is noisy, and would leave specks.
pub(super) fn measure(world: &World, picture: &[[f32; 4]]) -> Vec<f32> {
    film::per_pixel(world, |tile, pixel, slices| {
        if picture[pixel.offset(world)][3] > 0.0 {
            of_pixel(world, tile, pixel, slices)
        } else {
            0.0
        }
    })
}

fn of_pixel(world: &World, tile: Tile, pixel: &Pixel, slices: &mut Vec<Slice>) -> f32 {
    let (rays, voxels) = (tile.samples.min(MOST_RAYS), plain::step_voxels(world));
    slices.clear();
    for sample in 0..rays {
        let (ray, jitter) = pixel.sample(world, sample);
        let along_axis = ray.direction.dot(world.camera.forward);
        let (hit, _) = pixel.sight(world, sample, &ray);
        let through =
            plain::march(&world.medium.density, &ray, reach(hit), [voxels, jitter], |step| {
                let (depth, thickness) = (step.distance * along_axis, step.length * along_axis);
                slices.push(Slice {
                    depth,
                    thickness: thickness / rays as f32,
                    alpha: step.stopped,
                });
            });
        if hit.is_some_and(|hit| hit.shows == Shows::Itself) {
            slices.push(Slice { depth: reach(hit) * along_axis, thickness: 0.0, alpha: through });
        }
    }
    median(slices)
}

fn median(slices: &mut [Slice]) -> f32 {
    slices.sort_by(|a, b| a.depth.total_cmp(&b.depth));
    let mut left = 0.5 * slices.iter().map(|slice| slice.alpha).sum::<f32>();
    for slice in slices.iter().filter(|slice| slice.alpha > 0.0) {
        if left <= slice.alpha {
            return slice.depth + (left / slice.alpha - 0.5) * slice.thickness;
        }
        left -= slice.alpha;
    }
    0.0
}
