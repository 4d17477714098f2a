//! What is carried: systems of particles, born, moved and aged. Start reading at [`Swarm::advance`].
//!
//! Each particle's step depends only on the state before it, so threads cannot change the bits.

mod air;
mod attraction;
mod batch;
mod birth;
mod bounce;
mod error;
mod flow;
mod inertial;
mod trail;

use std::sync::Arc;

pub(crate) use air::Air;
pub(crate) use batch::{BATCH, Batch, center_of_mass};
pub(crate) use birth::birthplace_cell_size;
pub(crate) use error::ParticleError;
pub(crate) use trail::{Deposit, trail_cells};

use crate::frame::Particle;
use crate::scene::particles::Motion;
use crate::scene::{Scene, SceneError};
use birth::Births;
use trail::Deposits;

/// The living particles of one of a scene's systems, in the order of their births.
pub(crate) struct Swarm {
    /// Its place among the scene's systems.
    index: usize,
    name: String,
    /// Frames share it, so it is copied only if one is still in use at the next step.
    particles: Arc<Vec<Particle>>,
    births: Births,
}

impl Swarm {
    /// One for each of the scene's systems, with no particle born yet.
    pub(crate) fn all_of(scene: &Scene) -> Result<Vec<Self>, ParticleError> {
        let swarm = |(index, name): (usize, &str)| {
            if let Some(shape) = scene.system_at(index, 0.0)?.shape {
                shape.prepare(birthplace_cell_size(&shape));
            }
            let (particles, births) = Default::default();
            Ok(Self { index, name: name.to_owned(), particles, births })
        };
        scene.particle_names().enumerate().map(swarm).collect()
    }

    pub(crate) fn particles(&self) -> Arc<Vec<Particle>> {
        Arc::clone(&self.particles)
    }

    /// Goes from `start` to `end` seconds, and returns what its trails leave in the solver's cells
    /// and then in the detail's voxels. `air` is absent in a scene with no domain.
    pub(crate) fn advance(
        &mut self,
        scene: &Scene,
        air: Option<&Air>,
        [start, end]: [f64; 2],
    ) -> Result<Vec<Vec<Deposit>>, ParticleError> {
        let mut deposits = Vec::new();
        for times in self.substeps(scene, [start, end])? {
            self.step(scene, air, times, &mut deposits)?;
        }
        Ok(deposits.into_iter().map(Deposits::into_list).collect())
    }

    /// How many would be alive after [`Self::advance`] if none died.
    pub(crate) fn most_alive(&self, scene: &Scene, times: [f64; 2]) -> Result<u64, SceneError> {
        let (mut most, mut births) = (self.particles.len(), self.births);
        for [start, end] in self.substeps(scene, times)? {
            let born;
            (born, births) =
                births.due(&scene.system_at(self.index, start.midpoint(end))?, [start, end]);
            most = most.saturating_add(born);
        }
        Ok(most as u64)
    }

    fn substeps(&self, scene: &Scene, [start, end]: [f64; 2]) -> Result<Vec<[f64; 2]>, SceneError> {
        let count = scene.system_at(self.index, end)?.substeps;
        let time_after = |done: u32| start + (end - start) * f64::from(done) / f64::from(count);
        Ok((0..count).map(|done| [time_after(done), time_after(done + 1)]).collect())
    }

    fn step(
        &mut self,
        scene: &Scene,
        air: Option<&Air>,
        [start, end]: [f64; 2],
        deposits: &mut Vec<Deposits>,
    ) -> Result<(), ParticleError> {
        let blame = |cause| ParticleError::Fault { name: self.name.clone(), time: start, cause };
        let physics_at = |share: f64| scene.physics_at(start + share * (end - start));
        let (system, dt) =
            (scene.system_at(self.index, start.midpoint(end))?, (end - start) as f32);
        let particles = Arc::make_mut(&mut self.particles);

        let shape_at = |time| scene.system_at(self.index, time).map(|system| system.shape);
        let path = shape_at(start)?.zip(shape_at(end)?);
        self.births.bear(particles, &system, path, [start, end]).map_err(blame)?;

        let (before, middle) = (physics_at(0.0)?, physics_at(0.5)?);
        let mut bounded_by = None;
        match &system.motion {
            Motion::Flow => {
                let designed = [before, middle, physics_at(0.75)?].map(|at| at.designed_velocity);
                bounded_by = air.filter(|_| designed[0].is_none());
                flow::step(particles, air, &designed, dt)
            }
            Motion::Inertial(body) => {
                let after = physics_at(1.0)?;
                let walls = bounce::Walls::new(body, &before.colliders, &after.colliders, dt);
                inertial::step(particles, &self.name, body, &middle, air, &walls, dt)
            }
        }
        .map_err(blame)?;

        particles.retain(|particle| {
            particle.age < particle.lifetime
                && bounded_by.is_none_or(|air| air.contains(particle.position))
        });
        if let Some((trail, air)) = system.trail.as_ref().zip(air) {
            if deposits.is_empty() {
                let scales = [1].into_iter().chain(scene.detail().map(|detail| detail.scale));
                deposits.extend(scales.map(|scale| Deposits::new(air.domain, scale)));
            }
            for deposits in deposits {
                deposits.add(particles, trail, dt).map_err(|cause| blame(cause.into()))?;
            }
        }
        Ok(())
    }

    /// Its state for a checkpoint: the births' and then the particles' bits, as they lie in memory.
    pub(crate) fn to_named(&self) -> (String, Vec<f32>) {
        let births: &[f32] = bytemuck::cast_slice(std::slice::from_ref(&self.births));
        (self.state_name(), [births, bytemuck::cast_slice(&self.particles[..])].concat())
    }

    pub(crate) fn set_named(&mut self, named: &[(String, Vec<f32>)]) -> Result<(), ParticleError> {
        let wrong = || ParticleError::WrongState(self.name.clone());
        let (_, values) =
            named.iter().find(|(name, _)| *name == self.state_name()).ok_or_else(wrong)?;
        let words = size_of::<Births>() / size_of::<f32>();
        let (births, particles) = values.split_at_checked(words).ok_or_else(wrong)?;
        let particles: &[Particle] = bytemuck::try_cast_slice(particles).map_err(|_| wrong())?;
        self.births = bytemuck::pod_read_unaligned(bytemuck::cast_slice(births));
        self.particles = Arc::new(particles.to_vec());
        Ok(())
    }

    fn state_name(&self) -> String {
        format!("particles.{}", self.name)
    }
}
