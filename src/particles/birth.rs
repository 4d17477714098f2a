//! When and where particles are born. Each draws its own random numbers, from its id.

use bytemuck::{Pod, Zeroable};
use glam::Vec3;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg32;

use super::batch::{Batch, change_all};
use super::error::Fault;
use crate::frame::Particle;
use crate::scene::particles::System;
use crate::shape::{Finding, PlacedShape};

/// Places tried within a shape's bounds. A sheet has no inside, and gets the nearest of them.
const MOST_TRIES: usize = 256;
/// Voxels along a mesh, for telling its inside.
const MESH_VOXELS: f32 = 96.0;

/// What a system must remember of its births. Checkpoints store it as it lies in memory.
#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Births {
    /// The part of a particle that the rate has earned but not yet borne.
    owed: f64,
    next_id: u32,
    /// 1 once the `count` and the `points` are born.
    has_started: u32,
}

/// The size of cell for which a shape is prepared, for particles to be born in it.
pub(crate) fn birthplace_cell_size(shape: &PlacedShape) -> f32 {
    let (min, max) = shape.bounds();
    (max - min).max_element() / MESH_VOXELS
}

impl Births {
    /// How many [`Self::bear`] would add, and what it would then remember.
    pub fn due(self, system: &System, [start, end]: [f64; 2]) -> (usize, Self) {
        let (from, to) = (system.start.max(start), system.end.min(end));
        let is_starting = self.has_started == 0 && from < end;
        let at_once = if is_starting { system.points.len() + system.count as usize } else { 0 };
        let owed = self.owed + system.rate * (to - from).max(0.0);
        let count = at_once.saturating_add(owed as usize);
        let next = Self {
            owed: owed.fract(),
            next_id: self.next_id.wrapping_add(count as u32),
            has_started: self.has_started | u32::from(is_starting),
        };
        (count, next)
    }

    /// Adds those born from `start` to `end`, while the shape moves along `path`. Each has a
    /// negative age: the part of the step that it sits out.
    pub fn bear(
        &mut self,
        particles: &mut Vec<Particle>,
        system: &System,
        path: Option<(PlacedShape, PlacedShape)>,
        [start, end]: [f64; 2],
    ) -> Result<(), Fault> {
        let (count, next) = self.due(system, [start, end]);
        let Self { owed, next_id: first_id, has_started } = std::mem::replace(self, next);
        let is_starting = has_started != next.has_started;
        let listed = if is_starting { &system.points[..] } else { &[] };
        let at_once = if is_starting { listed.len() + system.count as usize } else { 0 };
        let (from, elders) = (system.start.max(start), particles.len());

        // A pose is scanned once, at the step's end, and each particle is taken back from there.
        let deforming =
            path.as_ref().filter(|_| count > listed.len()).and_then(|(before, after)| {
                let cell_size = birthplace_cell_size(after).max(f32::MIN_POSITIVE.sqrt());
                Some((
                    after.scan(after.center(), cell_size, Finding::Distances)?,
                    after.ways_to(before),
                ))
            });
        let inheriting = path.as_ref().filter(|_| system.inherit > 0.0);
        let back = inheriting.map(|(before, after)| after.ways_to(before));

        // Room that doubled as it grew would count against `ulimit`, used or not.
        particles.reserve_exact(count);
        particles.resize(elders + count, Particle::zeroed());
        change_all(&mut particles[elders..], &|first, batch| {
            for (number, particle) in (first..).zip(&mut *batch) {
                let id = first_id.wrapping_add(number as u32);
                let mut random = Pcg32::seed_from_u64(u64::from(system.seed) << 32 | u64::from(id));
                let wait =
                    number.checked_sub(at_once).map(|nth| (nth as f64 + 1.0 - owed) / system.rate);
                let delay = from + wait.unwrap_or(0.0) - start;
                let [position, velocity] = listed.get(number).copied().unwrap_or_else(|| {
                    let (before, after) = path.as_ref().expect("only listed points need no shape");
                    let share = (delay / (end - start)) as f32;
                    let (place, at_end) = match &deforming {
                        Some((scan, back)) => {
                            let at_end =
                                place_in(after, &|it| scan.signed_distance(it), &mut random);
                            (at_end + back(at_end, f32::MAX) * (1.0 - share), at_end)
                        }
                        None => {
                            let shape = before.between(after, share);
                            let place =
                                place_in(&shape, &|it| shape.signed_distance(it), &mut random);
                            (
                                place,
                                back.as_ref().map_or(place, |_| {
                                    shape.carried_to(after).transform_point3(place)
                                }),
                            )
                        }
                    };
                    let way = back.as_ref().map_or(Vec3::ZERO, |back| -back(at_end, f32::MAX));
                    [place, way * (system.inherit / (end - start) as f32)]
                });
                let velocity = velocity + system.spread * in_unit_ball(&mut random);
                let (age, flavor) = (-delay as f32, id % system.flavors);
                *particle = Particle { position, velocity, age, flavor, id, ..*particle };
            }
            let rows = Batch::new(batch, Vec3::ZERO, None);
            let (velocities, masses) = (rows.values(&system.velocity)?, rows.values(&system.mass)?);
            let lifetimes = rows.values(&system.lifetime)?;
            for (index, particle) in batch.iter_mut().enumerate() {
                particle.velocity += velocities[index];
                (particle.mass, particle.lifetime) = (masses[index].x, lifetimes[index].x);
            }
            Ok(())
        })
    }
}

/// Ages a particle by a step, and gives the seconds of that step for which it was alive.
pub(super) fn grow_older(particle: &mut Particle, dt: f32) -> f32 {
    particle.age = (particle.age + dt).max(0.0);
    dt.min(particle.age)
}

fn in_unit_cube(random: &mut Pcg32) -> Vec3 {
    Vec3::new(random.random(), random.random(), random.random())
}

fn in_unit_ball(random: &mut Pcg32) -> Vec3 {
    loop {
        let point = 2.0 * in_unit_cube(random) - 1.0;
        if point.length_squared() <= 1.0 {
            return point;
        }
    }
}

/// Evenly through the shape's volume.
fn place_in(
    shape: &PlacedShape,
    signed_distance: &dyn Fn(Vec3) -> f32,
    random: &mut Pcg32,
) -> Vec3 {
    let (min, max) = shape.bounds();
    let mut nearest = (f32::INFINITY, shape.center());
    for _ in 0..MOST_TRIES {
        let point = min + (max - min) * in_unit_cube(random);
        let distance = signed_distance(point);
        if distance <= 0.0 {
            return point;
        } else if distance < nearest.0 {
            nearest = (distance, point);
        }
    }
    nearest.1
}
