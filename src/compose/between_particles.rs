//! Particles at a moment between two frames.

use rustc_hash::FxHashMap;

use crate::frame::Particle;

/// A particle whose velocities miss its chord by more than this share of it has bounced.
const MOST_BEND: f32 = 0.2;

/// One that is in both frames follows the curve through its two places and velocities. One that is in
/// only one goes straight on, or back, as far as it lives.
pub(super) fn particles_between(
    before: &[Particle],
    after: &[Particle],
    share: f32,
    seconds: f32,
) -> Vec<Particle> {
    let mut later = FxHashMap::from_iter(after.iter().map(|particle| (particle.id, particle)));
    let coasted = |particle: &Particle, seconds: f32| Particle {
        position: particle.position + particle.velocity * seconds,
        age: particle.age + seconds,
        ..*particle
    };
    let mut particles = Vec::from_iter(before.iter().map(|from| {
        let moved = coasted(from, share * seconds);
        let Some(to) = later.remove(&from.id) else { return moved };
        let chord = to.position - from.position;
        let [leaving, arriving] = [from, to].map(|it| it.velocity * seconds - chord);
        // Hermite's cubic would take a bounce through the floor, which the chord does not.
        let is_smooth = (leaving + arriving).length() <= 2.0 * MOST_BEND * chord.length()
            && from.velocity.dot(to.velocity) >= 0.0;
        let bend = (leaving * (1.0 - share) - arriving * share) * share * (1.0 - share);
        Particle {
            position: from.position + chord * share + bend * f32::from(is_smooth),
            velocity: from.velocity.lerp(to.velocity, share),
            ..moved
        }
    }));
    let born = after.iter().filter(|particle| later.contains_key(&particle.id));
    particles.extend(born.map(|particle| coasted(particle, (share - 1.0) * seconds)));
    particles.retain(|particle| (0.0..particle.lifetime).contains(&particle.age));
    particles
}
