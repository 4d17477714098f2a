//! Moving a particle through a step, and off the ground and the colliders that it meets.

use glam::Vec3;

use crate::frame::Particle;
use crate::scene::particles::Inertia;
use crate::shape::PlacedShape;

/// A particle that meets one collider more often in a step stays where it last did.
const MOST_BOUNCES: usize = 4;
/// A particle is lifted off a collider by this share of their coordinates, well above rounding.
const LIFT: f32 = 1e-5;

/// Where a collider would carry a particle that has a point and goes so many metres from it.
type Carry<'a> = Box<dyn Fn(Vec3, f32) -> Vec3 + Sync + 'a>;

pub(super) struct Walls<'a> {
    body: &'a Inertia,
    /// Each where the step ends, with the motion that took it there.
    colliders: Vec<(&'a PlacedShape, Carry<'a>)>,
    dt: f32,
}

impl<'a> Walls<'a> {
    pub fn new(
        body: &'a Inertia,
        before: &'a [PlacedShape],
        after: &'a [PlacedShape],
        dt: f32,
    ) -> Self {
        let moved = |(before, after): (&'a PlacedShape, &'a PlacedShape)| -> (_, Carry<'a>) {
            if before == after {
                return (after, Box::new(|point, _| point));
            } else if before.deforms() {
                // No part of the surface that is farther off can meet the particle in this step.
                let (way, travel) = (before.ways_to(after), before.travel(after));
                return (after, Box::new(move |point, metres| point + way(point, travel + metres)));
            }
            let motion = before.carried_to(after);
            (after, Box::new(move |point, _| motion.transform_point3(point)))
        };
        Self { body, colliders: before.iter().zip(after).map(moved).collect(), dt }
    }

    /// Tests the whole path, so that no speed carries a particle through a thin wall.
    pub fn travel(&self, particle: &mut Particle, seconds: f32) {
        let start = particle.position;
        let mut end = start + particle.velocity * seconds;
        for (shape, carry) in &self.colliders {
            // As the collider sees it, the particle starts from where the collider would carry it.
            let mut from = carry(start, start.distance(end));
            let surface_velocity = (from - start) / self.dt;
            for bounces in 1..=MOST_BOUNCES {
                let Some(direction) = (end - from).try_normalize() else { break };
                let Some(hit) = shape.hit(from, direction, from.distance(end)) else { break };
                let contact = from + direction * hit.distance;
                let size = contact.abs().max_element() + shape.thickness();
                from = contact + hit.normal * (LIFT * size);
                let onward = self.rebound(end - contact, hit.normal);
                end = if bounces < MOST_BOUNCES { from + onward } else { from };
                particle.velocity = surface_velocity
                    + self.rebound(particle.velocity - surface_velocity, hit.normal);
            }
        }
        if let Some(height) = self.body.ground.filter(|&height| end.y < height) {
            let share = if start.y > height { (start.y - height) / (start.y - end.y) } else { 0.0 };
            let contact = start.lerp(end, share).with_y(height);
            end = contact + self.rebound((end - start) * (1.0 - share), Vec3::Y);
            particle.velocity = self.rebound(particle.velocity, Vec3::Y);
        }
        particle.position = end;
    }

    /// Newton's restitution across the surface, and Coulomb's friction along it.
    fn rebound(&self, motion: Vec3, normal: Vec3) -> Vec3 {
        let approach = -motion.dot(normal);
        if approach <= 0.0 {
            return motion;
        }
        let Inertia { bounce, friction, .. } = *self.body;
        let slide = motion + normal * approach;
        let grip = slide.clamp_length_max(friction * (1.0 + bounce) * approach);
        slide - grip + normal * (bounce * approach)
    }
}
