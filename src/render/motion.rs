//! The motion layer: the pixels that each thing goes by the next picture, weighted by how much of it
//! is seen.

use glam::{Vec2, Vec3, Vec3A};

use super::blur::NEARBY;
use super::camera::Camera;
use super::film::{self, Pixel, Tile};
use super::glow::seen;
use super::particles::Sheet;
use super::plain;
use super::surface::{Shows, reach};
use super::world::World;
use crate::frame::Frame;
use crate::grid::resample::{Voxels, known_velocity};
use crate::scene::look::Look;

/// For a pixel that may hold an edge. Motion is smooth in the smoke, where one will do.
const MOST_RAYS: u32 = 4;
/// The velocity is read in the middle of so many equal shares of what a ray sees.
const READINGS: u32 = 6;

/// A pixel's sum of shifts, each times its weight, and of the weights.
type Sum = Vec3;

/// Gives the way from a point of a solid, within some metres, to where it is in the next picture.
type Ways<'a> = Box<dyn Fn(Vec3, f32) -> Vec3 + Sync + 'a>;

struct Motion<'a> {
    world: &'a World<'a>,
    next: Camera,
    seconds: f32,
    velocity: Option<(Voxels<'a, Vec3>, glam::DAffine3)>,
    solids: Vec<(Ways<'a>, f32)>,
}

/// The distance and the weight of each step of a ray, through the smoke and through the glow.
type Steps = (Vec<(f32, f32)>, Vec<(f32, Vec3A)>);

/// To the right, and up. They are zero if the look has no next picture.
pub(super) fn measure(
    world: &World,
    frame: &Frame,
    look: &Look,
    sheet: Option<&Sheet>,
) -> Vec<Vec2> {
    let (next, seconds) = world.next.unwrap_or((world.camera, 0.0));
    let later = look.next.iter().flat_map(|(instant, _)| &instant.solids);
    let solids = look.solids.iter().zip(later).map(|(solid, later)| -> (Ways, f32) {
        (Box::new(solid.shape.ways_to(later)), NEARBY * solid.shape.width())
    });
    let velocity =
        frame.velocity.as_ref().map(|it| (Voxels::of(it), it.index_to_world().inverse()));
    let motion = Motion { world, next, seconds, velocity, solids: solids.collect() };
    film::per_pixel(world, |tile, pixel, steps| {
        let mut sum = motion.of_pixel(tile, pixel, steps);
        if let Some(seen) = sheet.map(|sheet| sheet.pixels[pixel.offset(world)]) {
            sum = sum * (1.0 - seen.unveiled).max(0.0)
                + seen.shift.extend(seen.weight) / seen.weight.max(1.0);
        }
        if sum.z > 0.0 { Vec2::new(sum.x, -sum.y) / sum.z } else { Vec2::ZERO }
    })
}

impl Motion<'_> {
    fn of_pixel(&self, tile: Tile, pixel: &Pixel, (smoke, glow): &mut Steps) -> Sum {
        let (world, camera) = (self.world, &self.world.camera);
        let rays = if world.surfaces.is_empty() { 1 } else { tile.samples.min(MOST_RAYS) };
        let mut sum = Sum::ZERO;
        let mut add = |shift: Option<Vec2>, weight: f32| {
            sum += shift.map_or(Sum::ZERO, |shift| shift.extend(1.0) * weight);
        };
        let mut reader =
            self.velocity.as_ref().map(|(voxels, to_index)| (voxels.reader(), to_index));
        for sample in 0..rays {
            let (mut ray, jitter) = pixel.sample(world, sample);
            if rays == 1 {
                ray = camera.central_ray(pixel.place.as_vec2() + 0.5);
            }
            let hit = world.surfaces.hit(&ray, f32::INFINITY);
            let mut add_steps = |steps: &[(f32, f32)]| {
                for (distance, weight) in readings(steps) {
                    let point = ray.at(distance);
                    let velocity = reader.as_mut().map_or(Vec3::ZERO, |(reader, to_index)| {
                        let sum =
                            known_velocity(reader, to_index.transform_point3(point.as_dvec3()));
                        sum.truncate() / sum.w.max(f32::MIN_POSITIVE)
                    });
                    add(
                        camera.shift(
                            point,
                            &self.next,
                            point + Vec3A::from(velocity) * self.seconds,
                        ),
                        weight,
                    );
                }
            };
            let mut through = 1.0;
            if tile.has_smoke {
                smoke.clear();
                let pace = [plain::step_voxels(world), jitter];
                through = plain::march(&world.medium.density, &ray, reach(hit), pace, |step| {
                    smoke.push((step.distance, step.stopped));
                });
                add_steps(smoke);
            }
            if let Some(own) = world.glow.filter(|_| tile.has_smoke) {
                // Light counts as alpha does, up to a screen's white.
                let scale = seen::radiance(world, own, (&ray, reach(hit)), jitter, glow)
                    .max_element()
                    .max(1.0);
                smoke.clear();
                smoke.extend(
                    glow.iter().map(|(distance, light)| (*distance, light.max_element() / scale)),
                );
                add_steps(smoke);
            }
            match hit {
                Some(hit) if hit.shows == Shows::Itself => {
                    let solid = self.solids.get(usize::from(hit.solid)).filter(|_| !hit.is_ground);
                    let way =
                        solid.map_or(Vec3::ZERO, |(ways, reach)| ways(hit.point.into(), *reach));
                    add(camera.shift(hit.point, &self.next, hit.point + Vec3A::from(way)), through);
                }
                None if world.backdrops().next().is_some() => {
                    add(
                        camera.shift_of_sky(ray.direction, &self.next).or(Some(Vec2::ZERO)),
                        through,
                    );
                }
                _ => {}
            }
        }
        sum / rays as f32
    }
}

/// The middle of each of some equal shares of a ray's weight, and that share.
fn readings(steps: &[(f32, f32)]) -> impl Iterator<Item = (f32, f32)> {
    let share = steps.iter().map(|step| step.1).sum::<f32>() / READINGS as f32;
    let (mut steps, mut passed, mut distance) = (steps.iter(), 0.0, 0.0);
    (0..READINGS).filter(move |_| share > 0.0).map(move |nth| {
        while passed < (nth as f32 + 0.5) * share
            && let Some(step) = steps.next()
        {
            (distance, passed) = (step.0, passed + step.1);
        }
        (distance, share)
    })
}
