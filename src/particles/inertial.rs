//! Particles with mass: the velocity is updated first, and then the position.

use glam::Vec3;

use super::batch::change_all;
use super::birth::grow_older;
use super::bounce::Walls;
use super::error::Fault;
use super::{Air, Batch, attraction, center_of_mass};
use crate::channel::Channel;
use crate::expr::{Field, NonFinite};
use crate::force::{self, DENSE_SMOKE};
use crate::frame::Particle;
use crate::scene::particles::Inertia;
use crate::scene::physics::{Force, Physics, Shadow};

pub(super) fn step(
    particles: &mut [Particle],
    name: &str,
    body: &Inertia,
    physics: &Physics,
    air: Option<&Air>,
    walls: &Walls,
    dt: f32,
) -> Result<(), Fault> {
    let center = center_of_mass(particles, &[&body.law, &body.drag]);
    let pulls = body
        .attraction
        .as_ref()
        .map(|rule| attraction::accelerations(particles, rule))
        .transpose()?;
    let pushes: Vec<_> =
        physics.forces.iter().filter_map(|force| Push::new(force, name, dt)).collect();
    change_all(particles, &|first, batch| {
        let seconds: Vec<f32> = batch.iter_mut().map(|particle| grow_older(particle, dt)).collect();
        let rows = Batch::new(batch, center, air);
        let (mut accelerations, drags) = (rows.values(&body.law)?, rows.values(&body.drag)?);
        for push in &pushes {
            let pushed = push.accelerations(&rows, batch, physics, air)?;
            accelerations.iter_mut().zip(pushed).for_each(|(sum, push)| *sum += push);
        }
        let winds = match &physics.designed_velocity {
            Some(flow) => rows.values(flow)?,
            None => winds_at(air, batch)?,
        };
        for (index, particle) in batch.iter_mut().enumerate() {
            let pull = pulls.as_ref().map_or(Vec3::ZERO, |pulls| pulls[first + index]);
            let acceleration = (body.gravity + pull + accelerations[index])
                .clamp_length_max(body.max_acceleration);
            // dv/dt = acceleration + rate·(wind − v), solved over the step, so no drag overshoots.
            let (rate, dt) = (drags[index].x / particle.mass, seconds[index]);
            let effective = if rate * dt > 1e-12 { -(-rate * dt).exp_m1() / rate } else { dt };
            let change = (acceleration + rate * (winds[index] - particle.velocity)) * effective;
            particle.velocity = (particle.velocity + change).clamp_length_max(body.max_speed);
            walls.travel(particle, dt);
        }
        Ok(())
    })
}

/// The air is still outside a box.
fn winds_at(air: Option<&Air>, batch: &[Particle]) -> Result<Vec<Vec3>, NonFinite> {
    let Some(air) = air else { return Ok(vec![Vec3::ZERO; batch.len()]) };
    let winds =
        air.velocities(batch.iter().map(|particle| particle.position))?.into_iter().zip(batch);
    Ok(winds.map(|(wind, it)| if air.contains(it.position) { wind } else { Vec3::ZERO }).collect())
}

/// One of the scene's forces as it acts on one system. Every field reads world space.
struct Push {
    acceleration: Field,
    /// Behind colliders, and behind smoke.
    shadows: [Option<Shadow>; 2],
}

impl Push {
    fn new(force: &Force, name: &str, dt: f32) -> Option<Self> {
        let acceleration = match &force.on_particles {
            Some(weights) => {
                let (_, weight) = weights.iter().find(|(target, _)| target == name)?;
                force::acceleration(&force::weighted(force, weight), dt)
            }
            None => force::acceleration(force, dt),
        };
        let shadows = [&force.collider_shadow, &force.smoke_shadow]
            .map(|shadow| Some(force::shadow_in_world(shadow.as_ref()?, force.to_world)));
        Some(Self { acceleration, shadows })
    }

    fn accelerations(
        &self,
        rows: &Batch,
        batch: &[Particle],
        physics: &Physics,
        air: Option<&Air>,
    ) -> Result<Vec<Vec3>, NonFinite> {
        let behind_collider = |point, upstream, reach| {
            force::distance_to_collider(&physics.colliders, point, upstream, reach).is_some()
        };
        let longest = air.filter(|_| self.shadows[1].is_some()).map_or(0, Air::longest_way);
        let behind_smoke = |point: Vec3, upstream: Vec3, reach: f32| {
            air.is_some_and(|air| {
                let cell = air.domain.cell_size;
                (1..=((reach / cell) as usize).min(longest)).any(|step| {
                    air.scalar_at(Channel::Density, point + upstream * (step as f32 * cell))
                        >= DENSE_SMOKE
                })
            })
        };
        let tests: [&dyn Fn(Vec3, Vec3, f32) -> bool; 2] = [&behind_collider, &behind_smoke];
        let mut pushes = rows.values(&self.acceleration)?;
        for (shadow, is_sheltered) in self.shadows.iter().zip(tests) {
            let Some(shadow) = shadow else { continue };
            let (reaches, effects) = (rows.values(&shadow.distance)?, rows.values(&shadow.effect)?);
            for (index, push) in pushes.iter_mut().enumerate() {
                if let Some(downstream) = push.try_normalize()
                    && is_sheltered(batch[index].position, -downstream, reaches[index].x)
                {
                    *push *= 1.0 - effects[index].x;
                }
            }
        }
        Ok(pushes)
    }
}
