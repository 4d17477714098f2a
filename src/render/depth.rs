//! The depth layer: how far along the camera's axis half of each pixel's alpha has built up.

use glam::DVec4;

use super::film::{self, Tile};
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

/// `picture` supplies the alpha of shadows on a shadow catcher.
pub(super) fn measure(world: &World, picture: &[[f32; 4]]) -> Vec<f32> {
    let depths = film::expose(world, 1, &|tile, sums| shade(world, picture, tile, sums));
    depths
        .iter()
        .zip(picture)
        .map(|(depth, pixel)| if pixel[3] > 0.0 { depth[0] } else { 0.0 })
        .collect()
}

fn shade(world: &World, picture: &[[f32; 4]], tile: Tile, sums: &mut [DVec4]) {
    let (rays, voxels) = (tile.samples.min(MOST_RAYS), plain::step_voxels(world));
    let mut slices = Vec::new();
    for pixel in tile.pixels() {
        slices.clear();
        let mut catcher = None;
        for sample in 0..rays {
            let (ray, jitter) = pixel.sample(world, sample);
            let along_axis = ray.direction.dot(world.camera.forward);
            let hit = world.surfaces.hit(&ray, f32::INFINITY);
            let through =
                plain::march(&world.medium.density, &ray, reach(hit), [voxels, jitter], |step| {
                    let (depth, thickness) = (step.distance * along_axis, step.length * along_axis);
                    slices.push(Slice {
                        depth,
                        thickness: thickness / rays as f32,
                        alpha: step.stopped,
                    });
                });
            let depth = reach(hit) * along_axis;
            match hit.map(|hit| hit.shows) {
                Some(Shows::Itself) => slices.push(Slice { depth, thickness: 0.0, alpha: through }),
                Some(Shows::Shadow) => catcher = Some(depth),
                _ => {}
            }
        }
        if let Some(depth) = catcher {
            let shadow = picture[pixel.offset(world)][3] * rays as f32 - total_alpha(&slices);
            slices.push(Slice { depth, thickness: 0.0, alpha: shadow.max(0.0) });
        }
        sums[pixel.number as usize].x = f64::from(median(&mut slices)) * f64::from(tile.samples);
    }
}

fn total_alpha(slices: &[Slice]) -> f32 {
    slices.iter().map(|slice| slice.alpha).sum()
}

fn median(slices: &mut [Slice]) -> f32 {
    slices.sort_by(|a, b| a.depth.total_cmp(&b.depth));
    let mut left = 0.5 * total_alpha(slices);
    for slice in slices.iter().filter(|slice| slice.alpha > 0.0) {
        if left <= slice.alpha {
            return slice.depth + (left / slice.alpha - 0.5) * slice.thickness;
        }
        left -= slice.alpha;
    }
    0.0
}
