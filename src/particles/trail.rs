//! The smoke and heat that particles leave along their paths.

use glam::{IVec3, Vec3};
use rayon::prelude::*;

use super::{BATCH, Batch, Fault, center_of_mass};
use crate::expr::NonFinite;
use crate::frame::Particle;
use crate::grid::dense::indices;
use crate::scene::particles::Trail;
use crate::scene::physics::Domain;

/// What a cell's density and temperature are raised to.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Deposit {
    pub cell: IVec3,
    pub density: f32,
    pub temperature: f32,
}

/// Along the step of `dt` seconds that the particles have just taken.
pub(super) fn deposits(
    particles: &[Particle],
    trail: &Trail,
    domain: &Domain,
    dt: f32,
) -> Result<Vec<Deposit>, Fault> {
    let center = center_of_mass(particles, &[&trail.density, &trail.temperature]);
    let radius = (trail.radius / domain.cell_size).max(1.0);
    let cells = Vec3::from(domain.cells.map(|count| count as f32));
    let of_batch = |batch: &[Particle]| -> Result<_, NonFinite> {
        let rows = Batch::new(batch, center, None);
        let (densities, heats) = (rows.values(&trail.density)?, rows.values(&trail.temperature)?);
        let mut deposits = Vec::new();
        for (index, particle) in batch.iter().enumerate() {
            // In cells, whose centres are at whole numbers.
            let head = (particle.position - domain.min) / domain.cell_size - 0.5;
            let back = particle.velocity * (-dt.min(particle.age) / domain.cell_size);
            let low = (head.min(head + back) - radius).ceil().clamp(Vec3::ZERO, cells);
            let high = (head.max(head + back) + radius).ceil().max(low).min(cells);
            for cell in indices(low.as_ivec3(), high.as_ivec3()) {
                let offset = cell.as_vec3() - head;
                let along = (offset.dot(back) / back.length_squared().max(1e-12)).clamp(0.0, 1.0);
                let share = 1.0 - offset.distance_squared(back * along) / (radius * radius);
                if share > 0.0 {
                    let [density, temperature] =
                        [densities[index].x, heats[index].x].map(|x| x * share);
                    deposits.push(Deposit { cell, density, temperature });
                }
            }
        }
        Ok(merged(deposits))
    };
    let batches: Vec<_> = particles.par_chunks(BATCH).map(of_batch).collect();
    Ok(batches.into_iter().collect::<Result<Vec<_>, _>>()?.concat())
}

/// Each cell once, in memory order, with the most that it was given.
pub(super) fn merged(mut deposits: Vec<Deposit>) -> Vec<Deposit> {
    deposits.sort_unstable_by_key(|Deposit { cell, .. }| (cell.z, cell.y, cell.x));
    deposits.dedup_by(|next, kept| {
        let is_same = next.cell == kept.cell;
        if is_same {
            kept.density = kept.density.max(next.density);
            kept.temperature = kept.temperature.max(next.temperature);
        }
        is_same
    });
    deposits
}
