//! Particles, drawn over the finished picture of any integrator.
//!
//! They are taken nearest first, a group at a time, so that memory does not grow with their number.

mod footprint;
mod sheet;
mod splat;

use glam::Vec3A;
use rayon::slice::ParallelSliceMut;

pub(super) use self::sheet::{SeenParticles, Sheet};
use self::splat::{Splat, System};
use super::world::World;
use crate::expr::NonFinite;
use crate::frame::Frame;
use crate::particles::{BATCH, center_of_mass};
use crate::scene::look::Look;
use crate::scene::particles::{Appearance, Blend};
use crate::tasks;

/// Particles that are shaded before any of them is drawn.
const GROUP: usize = 128 * BATCH;

/// A particle, by its system's number and its place in that.
type Address = (u32, u32);

/// `None` if the scene has none.
pub(super) fn draw(world: &World, frame: &Frame, look: &Look) -> Result<Option<Sheet>, NonFinite> {
    let systems: Vec<_> = (frame.particles.iter().zip(&look.particles).zip(0..))
        .map(|((particles, appearance), number)| {
            let Appearance { radius, color, opacity, .. } = appearance;
            let center = center_of_mass(particles, &[radius, color, opacity]);
            System { number, particles, appearance, center }
        })
        .collect();
    if systems.is_empty() {
        return Ok(None);
    }
    let mut sheet = Sheet::new(world);
    for group in in_order(world, &systems).chunks(GROUP).take_while(|_| !world.is_cancelled()) {
        let batches =
            tasks::map(group.chunks(BATCH), |batch| splats(world, &systems, batch, look.shutter));
        sheet.draw(&batches.into_iter().collect::<Result<Vec<_>, _>>()?);
    }
    Ok(Some(sheet))
}

/// Nearest first, unless they only add light, for which any order will do.
fn in_order(world: &World, systems: &[System]) -> Vec<Address> {
    let mut order = Vec::with_capacity(systems.iter().map(|system| system.particles.len()).sum());
    for system in systems {
        order.extend((0..system.particles.len() as u32).map(|index| (system.number, index)));
    }
    if systems.iter().any(|system| system.appearance.blend == Blend::Over) {
        // The bits of positive numbers are in their order, and the others are not drawn.
        order.par_sort_by_cached_key(|&(system, index)| {
            let position = Vec3A::from(systems[system as usize].particles[index as usize].position);
            world.camera.depth_of(position).to_bits()
        });
    }
    order
}

/// Those of a batch that can be seen, in the same order.
fn splats<'a>(
    world: &World,
    systems: &[System<'a>],
    batch: &[Address],
    shutter: f32,
) -> Result<Vec<Splat<'a>>, NonFinite> {
    let mut by_system = Vec::new();
    for system in systems {
        let own = batch.iter().filter(|address| address.0 == system.number);
        let particles: Vec<_> = own.map(|address| system.particles[address.1 as usize]).collect();
        by_system.push(splat::of_all(world, system, &particles, shutter)?.into_iter());
    }
    Ok(batch.iter().filter_map(|address| by_system[address.0 as usize].next()?).collect())
}
