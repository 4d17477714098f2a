//! The pull of particles on one another, by their flavours.

use glam::{IVec3, Vec3};

use super::error::Fault;
use crate::frame::Particle;
use crate::grid::dense::indices;
use crate::scene::particles::{Attraction, MOST_FOR_ALL_PAIRS, Reach};
use crate::tasks;

/// Repulsion acts within this share of the radius.
const CORE: f32 = 0.3;

/// Each particle's acceleration, in m/s².
pub(super) fn accelerations(particles: &[Particle], rule: &Attraction) -> Result<Vec<Vec3>, Fault> {
    match rule.reach {
        Reach::Within { radius, .. } => among_neighbors(particles, rule, radius),
        Reach::InverseSquare { .. } => Ok(among_all(particles, rule)),
    }
}

fn among_all(particles: &[Particle], rule: &Attraction) -> Vec<Vec3> {
    let total = |own: &Particle| particles.iter().map(|other| pull(own, other, rule)).sum();
    tasks::tabulate(particles.len(), |index| total(&particles[index]))
}

#[inline]
fn pull(own: &Particle, other: &Particle, rule: &Attraction) -> Vec3 {
    let offset = other.position - own.position;
    let squared = offset.length_squared();
    let strength = || rule.matrix[own.flavor as usize][other.flavor as usize];
    match rule.reach {
        _ if squared == 0.0 => Vec3::ZERO,
        Reach::Within { radius, .. } if squared >= radius * radius => Vec3::ZERO,
        Reach::Within { radius, repulsion } => {
            let distance = squared.sqrt();
            let share = distance / radius;
            let size = strength() * (1.0 - share) - repulsion * (1.0 - share / CORE).max(0.0);
            offset * (other.mass * size / distance)
        }
        // Plummer's softening.
        Reach::InverseSquare { softening } => {
            let softened = squared + softening * softening;
            offset * (other.mass * strength() / (softened * softened.sqrt()))
        }
    }
}

/// Sorts particles into cubes one radius wide, by counting, so that the cost is linear.
fn among_neighbors(
    particles: &[Particle],
    rule: &Attraction,
    radius: f32,
) -> Result<Vec<Vec3>, Fault> {
    /// Farther cubes are merged, so that a neighbour's index cannot overflow.
    const FARTHEST: Vec3 = Vec3::splat(1e9);
    let cube_of =
        |one: &Particle| (one.position / radius).clamp(-FARTHEST, FARTHEST).floor().as_ivec3();
    // The buckets are a lattice that repeats, so that near cubes are near in memory.
    let side = ((particles.len() as f64).cbrt() as i32).max(3);
    let bucket_of = |cube: IVec3| {
        let [x, y, z] = cube.to_array().map(|index| index.rem_euclid(side) as usize);
        x + side as usize * (y + side as usize * z)
    };
    let mut starts = vec![0_u32; (side as usize).pow(3) + 1];
    particles.iter().for_each(|particle| starts[bucket_of(cube_of(particle))] += 1);
    if let Some(&crowd) = starts.iter().find(|&&count| u64::from(count) > MOST_FOR_ALL_PAIRS) {
        return Err(Fault::Crowded(crowd));
    }
    (1..starts.len()).for_each(|bucket| starts[bucket] += starts[bucket - 1]);
    let mut order = vec![0_u32; particles.len()];
    for (index, particle) in particles.iter().enumerate().rev() {
        let start = &mut starts[bucket_of(cube_of(particle))];
        *start -= 1;
        order[*start as usize] = index as u32;
    }

    let sorted: Vec<Particle> = order.iter().map(|&index| particles[index as usize]).collect();
    let total = |own: &Particle| {
        let (cube, mut sum) = (cube_of(own), Vec3::ZERO);
        for bucket in indices(cube - 1, cube + 2).map(bucket_of) {
            for other in &sorted[starts[bucket] as usize..starts[bucket + 1] as usize] {
                sum += pull(own, other, rule);
            }
        }
        sum
    };
    let totals: Vec<Vec3> = tasks::tabulate(sorted.len(), |index| total(&sorted[index]));
    let mut accelerations = vec![Vec3::ZERO; particles.len()];
    order.iter().zip(totals).for_each(|(&index, total)| accelerations[index as usize] = total);
    Ok(accelerations)
}
