//! A few hundred particles at a time, as the rows that expressions read.

use std::cell::OnceCell;

use glam::{DVec3, Vec3};

use super::Air;
use super::error::Fault;
use crate::channel::Channel;
use crate::expr::{Field, NonFinite, PointInput, Row};
use crate::frame::Particle;
use crate::tasks;

/// Enough to fill the expressions' lanes, and few enough to stay in the first cache.
pub(crate) const BATCH: usize = 256;

pub(crate) struct Batch<'a> {
    particles: &'a [Particle],
    center: Vec3,
    air: Option<&'a Air<'a>>,
    /// Position, velocity and then [`Row::particle`]. Constants never need them.
    columns: OnceCell<[Vec<f32>; 14]>,
}

impl<'a> Batch<'a> {
    /// `center` is what `$center` reads, and `air` gives `$density` and its like.
    pub(crate) fn new(particles: &'a [Particle], center: Vec3, air: Option<&'a Air<'a>>) -> Self {
        Self { particles, center, air, columns: OnceCell::new() }
    }

    /// The field's value for each particle. A number fills all three components.
    pub(crate) fn values(&self, field: &Field) -> Result<Vec<Vec3>, NonFinite> {
        let count = self.particles.len();
        if let Some(value) = field.constant() {
            return Ok(vec![value; count]);
        }
        let [x, y, z, u, v, w, particle @ ..] =
            self.columns.get_or_init(|| self.transpose()).each_ref().map(Vec::as_slice);
        let air = std::array::from_fn(|place| -> Vec<f32> {
            let read = |air: &Air, at| air.scalar_at(Channel::READABLE[place], at);
            let at = |one: &Particle| self.air.map_or(0.0, |air| read(air, one.position));
            let is_read = field.reads(PointInput::SCALARS[place]);
            if is_read { self.particles.iter().map(at).collect() } else { Vec::new() }
        });
        let row = Row {
            position: [x, y, z],
            velocity: [u, v, w],
            air: air.each_ref().map(Vec::as_slice),
            particle,
        };
        field.vectors(&row, count)
    }

    fn transpose(&self) -> [Vec<f32>; 14] {
        let mut columns = [(); 14].map(|()| vec![0.0; self.particles.len()]);
        for (index, particle) in self.particles.iter().enumerate() {
            let Particle { position: p, velocity: v, age, lifetime, mass, flavor, id } = *particle;
            let (c, id, flavor) = (self.center, id as f32, flavor as f32);
            let row =
                [p.x, p.y, p.z, v.x, v.y, v.z, age, id, flavor, mass, lifetime, c.x, c.y, c.z];
            columns.iter_mut().zip(row).for_each(|(column, value)| column[index] = value);
        }
        columns
    }
}

/// The particles' centre of mass, if any of `readers` wants it.
pub(crate) fn center_of_mass(particles: &[Particle], readers: &[&Field]) -> Vec3 {
    if !readers.iter().any(|field| field.reads(PointInput::Center)) {
        return Vec3::ZERO;
    }
    let (mut moment, mut mass) = (DVec3::ZERO, 0.0);
    for particle in particles {
        moment += particle.position.as_dvec3() * f64::from(particle.mass);
        mass += f64::from(particle.mass);
    }
    (moment / f64::max(mass, f64::MIN_POSITIVE)).as_vec3()
}

/// Work on a batch, given the index of its first particle.
type Work<'a> = dyn Fn(usize, &mut [Particle]) -> Result<(), Fault> + Sync + 'a;

/// Changes every batch, on all threads. Of several faults, the earliest particle's is given.
pub(super) fn change_all(particles: &mut [Particle], work: &Work) -> Result<(), Fault> {
    let outcomes = tasks::map(particles.chunks_mut(BATCH).enumerate(), |(number, batch)| {
        work(number * BATCH, batch)?;
        let is_lost = |one: &&Particle| !(one.position + one.velocity).is_finite();
        batch.iter().find(is_lost).map_or(Ok(()), |particle| Err(Fault::Escaped(particle.id)))
    });
    outcomes.into_iter().collect()
}
