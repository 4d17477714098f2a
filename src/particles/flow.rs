//! Tracers, which follow the air by the third-order Runge–Kutta method of Ralston (1962).

use glam::Vec3;

use super::batch::change_all;
use super::birth::grow_older;
use super::error::Fault;
use super::{Air, Batch};
use crate::expr::Field;
use crate::frame::Particle;

/// `designed` is the scene's own flow, if it has one, at 0, ½ and ¾ of the step.
pub(super) fn step(
    particles: &mut [Particle],
    air: Option<&Air>,
    designed: &[Option<Field>; 3],
    dt: f32,
) -> Result<(), Fault> {
    let walls = air.filter(|_| designed[0].is_none()).map(Air::walls);
    let [low, high] = walls.unwrap_or([Vec3::NEG_INFINITY, Vec3::INFINITY]);
    change_all(particles, &|_, batch| {
        let seconds: Vec<f32> = batch.iter_mut().map(|particle| grow_older(particle, dt)).collect();
        let mut probes = batch.to_vec();
        // The air's velocity a share of the step ahead along the last stage's.
        let mut stage = |number: usize, share: f32, along: &[Vec3]| {
            for (index, velocity) in along.iter().enumerate() {
                probes[index].position =
                    batch[index].position + velocity * (share * seconds[index]);
            }
            match (&designed[number], air) {
                (Some(flow), _) => Batch::new(&probes, Vec3::ZERO, None).values(flow),
                (None, Some(air)) => air.velocities(probes.iter().map(|at| at.position)),
                (None, None) => Ok(vec![Vec3::ZERO; probes.len()]),
            }
        };
        let first = stage(0, 0.0, &[])?;
        let second = stage(1, 0.5, &first)?;
        let third = stage(2, 0.75, &second)?;
        for (index, particle) in batch.iter_mut().enumerate() {
            particle.velocity =
                (2.0 * first[index] + 3.0 * second[index] + 4.0 * third[index]) / 9.0;
            particle.position =
                (particle.position + particle.velocity * seconds[index]).clamp(low, high);
        }
        Ok(())
    })
}
