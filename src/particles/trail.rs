//! The smoke, heat and fuel that particles leave along their paths.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicU32, Ordering};

use glam::{IVec3, Vec3};
use rayon::prelude::*;

use super::{BATCH, Batch, center_of_mass};
use crate::expr::NonFinite;
use crate::frame::Particle;
use crate::grid::dense::{indices, rows};
use crate::scene::particles::Trail;
use crate::scene::physics::Domain;

/// What a cell's density, temperature and fuel are raised to.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Deposit {
    pub cell: IVec3,
    pub density: f32,
    pub temperature: f32,
    pub fuel: f32,
}

/// The greatest of some values, none of them negative, in whichever order threads give them.
/// It is that one's bits plus 1, since such floats are ordered as their bits are.
#[derive(Default)]
struct Greatest(AtomicU32);

impl Greatest {
    fn raise(&self, value: f32) {
        let code = value.abs().to_bits() + 1;
        // Most values are not the greatest, and a read leaves the cache line shared.
        if code > self.0.load(Ordering::Relaxed) {
            self.0.fetch_max(code, Ordering::Relaxed);
        }
    }

    fn into_value(self) -> Option<f32> {
        self.0.into_inner().checked_sub(1).map(f32::from_bits)
    }
}

/// The density, temperature and fuel of each cell along x.
type Row = Box<[[Greatest; 3]]>;

/// The most that each cell has been given. Its memory follows the cells, not the particles.
pub(super) struct Deposits {
    domain: Domain,
    /// A trail is as wide in fine voxels as in the solver's cells, which hold no thinner one.
    solved: Domain,
    /// Each is made when it is first touched.
    rows: Vec<OnceLock<Row>>,
}

impl Deposits {
    /// On `scale` voxels along each of the solver's cells.
    pub fn new(solved: &Domain, scale: u32) -> Self {
        let domain = solved.refined(scale);
        Self {
            domain,
            solved: *solved,
            rows: rows(domain.extent()).map(|_| OnceLock::new()).collect(),
        }
    }

    /// Along the step of `dt` seconds that the particles have just taken.
    pub fn add(&self, particles: &[Particle], trail: &Trail, dt: f32) -> Result<(), NonFinite> {
        let center = center_of_mass(particles, &[&trail.density, &trail.temperature, &trail.fuel]);
        let radius =
            radius_in_cells(trail, &self.solved) * (self.solved.cell_size / self.domain.cell_size);
        let add_batch = |batch: &[Particle]| {
            let rows = Batch::new(batch, center, None);
            let levels = rows.values(&trail.density)?.into_iter();
            let levels =
                levels.zip(rows.values(&trail.temperature)?).zip(rows.values(&trail.fuel)?);
            for (particle, ((density, temperature), fuel)) in batch.iter().zip(levels) {
                self.add_path(particle, [density.x, temperature.x, fuel.x], radius, dt);
            }
            Ok(())
        };
        particles.par_chunks(BATCH).find_map_first(|it| add_batch(it).err()).map_or(Ok(()), Err)
    }

    fn add_path(&self, particle: &Particle, levels: [f32; 3], radius: f32, dt: f32) {
        let (domain, cells) = (&self.domain, self.domain.extent().as_vec3());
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
                self.at(cell).iter().zip(levels).for_each(|(it, level)| it.raise(level * share));
            }
        }
    }

    fn at(&self, cell: IVec3) -> &[Greatest; 3] {
        let [width, height, _] = self.domain.cells;
        let row = &self.rows[cell.z as usize * height + cell.y as usize];
        &row.get_or_init(|| (0..width).map(|_| Default::default()).collect())[cell.x as usize]
    }

    /// Each cell that was touched, in memory order.
    pub fn into_list(self) -> Vec<Deposit> {
        let mut list = Vec::new();
        for ((y, z), row) in rows(self.domain.extent()).zip(self.rows) {
            for (levels, x) in row.into_inner().into_iter().flatten().zip(0..) {
                if let [Some(density), Some(temperature), Some(fuel)] =
                    levels.map(Greatest::into_value)
                {
                    list.push(Deposit { cell: IVec3::new(x, y, z), density, temperature, fuel });
                }
            }
        }
        list
    }
}

fn radius_in_cells(trail: &Trail, domain: &Domain) -> f32 {
    (trail.radius / domain.cell_size).max(1.0)
}

/// About how many cells one particle touches in a step, in which it is taken to move by two.
pub(crate) fn trail_cells(trail: &Trail, domain: &Domain) -> f64 {
    let radius = f64::from(radius_in_cells(trail, domain));
    std::f64::consts::PI * radius * radius * (4.0 / 3.0 * radius + 2.0)
}
