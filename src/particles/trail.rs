//! The smoke, heat and fuel that particles leave along their paths.

use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, OnceLock, RwLock};

use glam::IVec3;

use super::{BATCH, Batch, center_of_mass};
use crate::expr::NonFinite;
use crate::frame::Particle;
use crate::grid::block::{Block, PATCH_SIDE, Place, PlaceMap};
use crate::grid::patches::patch_offset;
use crate::scene::particles::Trail;
use crate::scene::physics::Domain;
use crate::tasks;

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

    fn value(&self) -> Option<f32> {
        self.0.load(Ordering::Relaxed).checked_sub(1).map(f32::from_bits)
    }
}

/// The longest piece of a path.
const PIECE_CELLS: f32 = 64.0;
const SIDE: usize = PATCH_SIDE as usize;

/// The density, temperature and fuel of each cell in a patch. A row is made when it is first touched.
type Rows = [OnceLock<Box<[[Greatest; 3]; SIDE]>>; SIDE * SIDE];

/// The most that each cell has been given. Its memory follows the cells, not the particles.
pub(super) struct Deposits {
    domain: Domain,
    /// A trail is as wide in fine voxels as in the solver's cells, which hold no thinner one.
    solved: Domain,
    /// Each is made when it is first touched.
    patches: RwLock<PlaceMap<Arc<Rows>>>,
}

impl Deposits {
    /// On `scale` voxels along each of the solver's cells.
    pub fn new(solved: &Domain, scale: u32) -> Self {
        Self { domain: solved.refined(scale), solved: *solved, patches: RwLock::default() }
    }

    /// Along the step of `dt` seconds that the particles have just taken.
    pub fn add(&self, particles: &[Particle], trail: &Trail, dt: f32) -> Result<(), NonFinite> {
        let center = center_of_mass(particles, &[&trail.density, &trail.temperature, &trail.fuel]);
        let radius =
            radius_in_cells(trail, &self.solved) * (self.solved.cell_size / self.domain.cell_size);
        let add_batch = |batch: &[Particle]| {
            // It spares most paths the lock.
            let mut known = PlaceMap::default();
            let rows = Batch::new(batch, center, None);
            let levels = rows.values(&trail.density)?.into_iter();
            let levels =
                levels.zip(rows.values(&trail.temperature)?).zip(rows.values(&trail.fuel)?);
            for (particle, ((density, temperature), fuel)) in batch.iter().zip(levels) {
                self.add_path(
                    particle,
                    [density.x, temperature.x, fuel.x],
                    [radius, dt],
                    &mut known,
                );
            }
            Ok(())
        };
        tasks::map(particles.chunks(BATCH), add_batch).into_iter().collect()
    }

    fn add_path(
        &self,
        particle: &Particle,
        levels: [f32; 3],
        [radius, dt]: [f32; 2],
        known: &mut PlaceMap<Arc<Rows>>,
    ) {
        let domain = &self.domain;
        let [first, end] = [domain.bounds.low, domain.bounds.high].map(|it| it.as_vec3());
        // In cells, whose centres are at whole numbers.
        let head = (particle.position - domain.origin) / domain.cell_size - 0.5;
        let back = particle.velocity * (-dt.min(particle.age) / domain.cell_size);
        // A long path is taken in pieces, whose boxes hold far fewer cells than its own.
        let ends = [head.min(head + back) - radius, head.max(head + back) + radius];
        let pieces =
            ((ends[1].min(end) - ends[0].max(first)).max_element() / PIECE_CELLS).ceil().max(1.0);
        for piece in 0..pieces as u32 {
            let [from, to] = [piece, piece + 1].map(|nth| head + back * (nth as f32 / pieces));
            let low = (from.min(to) - radius).ceil().clamp(first, end);
            let high = (from.max(to) + radius).ceil().max(low).min(end);
            let near = Block { low: low.as_ivec3(), high: high.as_ivec3() };
            for place in near.places() {
                let rows = known.entry(place).or_insert_with(|| self.rows(place));
                for cell in near.within(place.block()).indices() {
                    let offset = cell.as_vec3() - head;
                    let along =
                        (offset.dot(back) / back.length_squared().max(1e-12)).clamp(0.0, 1.0);
                    let share = 1.0 - offset.distance_squared(back * along) / (radius * radius);
                    if share > 0.0 {
                        let own = &rows[patch_offset(cell) / SIDE].get_or_init(Box::default)
                            [patch_offset(cell) % SIDE];
                        own.iter().zip(levels).for_each(|(it, level)| it.raise(level * share));
                    }
                }
            }
        }
    }

    fn rows(&self, place: Place) -> Arc<Rows> {
        let found = self.patches.read().expect("no holder panics").get(&place).cloned();
        found.unwrap_or_else(|| {
            let mut patches = self.patches.write().expect("no holder panics");
            Arc::clone(
                patches
                    .entry(place)
                    .or_insert_with(|| Arc::new([const { OnceLock::new() }; SIDE * SIDE])),
            )
        })
    }

    /// Each cell that was touched, in the order of the patches.
    pub fn into_list(self) -> Vec<Deposit> {
        let (mut patches, mut list) =
            (Vec::from_iter(self.patches.into_inner().expect("no holder panics")), Vec::new());
        patches.sort_unstable_by_key(|(place, _)| *place);
        for (place, rows) in patches {
            for (first, row) in place.block().row_starts().zip(rows.iter()) {
                for (levels, x) in row.get().into_iter().flat_map(|row| row.iter()).zip(first.x..) {
                    if let [Some(density), Some(temperature), Some(fuel)] =
                        levels.each_ref().map(Greatest::value)
                    {
                        list.push(Deposit { cell: first.with_x(x), density, temperature, fuel });
                    }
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
