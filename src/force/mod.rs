//! What pushes: each kind of force as one field of acceleration over world space.

mod ambient_wind;

use glam::{Affine3A, Vec3};

pub(crate) use ambient_wind::AmbientWind;

use crate::expr::Field;
use crate::scene::physics::{Disturbance, Force, ForceKind, Shadow};
use crate::shape::PlacedShape;

/// Smoke shadows a force from this density up.
pub(crate) const DENSE_SMOKE: f32 = 0.25;

/// dv/dt = rate·(velocity − v), solved over the step, so that no rate can overshoot. The series
/// stands in where 1 − e⁻ˣ would lose its digits, and at dt = 0.
const WIND: &str = "
    rate = rate[0] * multiplier[0];
    x = rate * dt;
    (velocity - $V) * (abs(x) < 0.02 ? rate * (1 - x / 2 + x * x / 6) : (1 - exp(-x)) / dt)";

/// Right-handed about +Y, of size strength·2rR/(r² + R²): it turns like a solid near the axis,
/// peaks at r = R and falls as 1/r beyond, like the vortex of Scully (1975).
const VORTEX: &str = "
    x = $P[0];
    z = $P[2];
    pull = 2 * strength[0] * multiplier[0] * radius[0] / max(1e-30, x^2 + z^2 + radius[0]^2);
    [z * pull, 0, -x * pull]";

const TURBULENCE: &str =
    "_seeded_curl(seed, $P / size[0], speed[0] * time) * (strength[0] * multiplier[0])";

/// A turn about ω by Cayley's formula, which keeps the speed at any step. The edge is where density
/// and flame are low but not zero. The noise is tilted, so that its lattice does not lie along the cells.
const DISTURBANCE: &str = "
    seen = $density + $flame;
    edge = smoothstep(seen, 0, 0.05) * (1 - smoothstep(seen, 0.25, 1));
    place = [dot($P, [2, -1, 2]), dot($P, [2, 2, -1]), dot($P, [-1, 2, 2])] / (3 * size);
    spin = _seeded_curl(seed, place, phase) * (rate * edge);
    half = spin * (dt / 2);
    cross(spin, $V + cross(half, $V)) / (1 + dot(half, half))";

/// In m/s² over a step of `dt` seconds, and over world space.
pub(crate) fn disturbance(&Disturbance { rate, size, phase }: &Disturbance, dt: f32) -> Field {
    let [rate, size, phase, dt] = [rate, size, phase, dt].map(Field::scalar);
    let seed = Field::seed(u32::MAX);
    let parts = [("rate", &rate), ("size", &size), ("phase", &phase), ("dt", &dt), ("seed", &seed)];
    Field::compose("the disturbance", DISTURBANCE, &parts)
}

/// The acceleration in m/s² over a step of `dt` seconds, which may be 0. It reads the point in
/// world space. The multiplier is included; the target's weight and the shadows are not.
pub(crate) fn acceleration(force: &Force, dt: f32) -> Field {
    let multiplier = ("multiplier", &force.multiplier);
    let own = match &force.kind {
        ForceKind::Field { acceleration } => Field::compose(
            "a force field",
            "acceleration * multiplier[0]",
            &[("acceleration", acceleration), multiplier],
        ),
        ForceKind::Wind { velocity, rate } => Field::compose(
            "the wind",
            WIND,
            &[("velocity", velocity), ("rate", rate), ("dt", &Field::scalar(dt)), multiplier],
        ),
        ForceKind::Vortex { strength, radius } => Field::compose(
            "the vortex",
            VORTEX,
            &[("strength", strength), ("radius", radius), multiplier],
        ),
        ForceKind::Turbulence { strength, size, speed, seed, time } => Field::compose(
            "the turbulence",
            TURBULENCE,
            &[
                ("strength", strength),
                ("size", size),
                ("speed", speed),
                ("seed", &Field::seed(*seed)),
                ("time", &Field::scalar(*time)),
                multiplier,
            ],
        ),
    };
    vector_in_world(&own, force.to_world)
}

/// A force with a target's weight as part of its multiplier, where it cannot make a stiff wind
/// overshoot.
pub(crate) fn weighted(force: &Force, weight: &Field) -> Force {
    let parts = [("multiplier", &force.multiplier), ("weight", weight)];
    let multiplier = Field::compose("a force's weight", "$multiplier * $weight", &parts);
    Force { multiplier, ..force.clone() }
}

/// A force with its weight for the air. `None` if it leaves the air alone.
pub(crate) fn on_air(force: &Force) -> Option<Force> {
    (force.on_air.constant() != Some(Vec3::ZERO)).then(|| weighted(force, &force.on_air))
}

/// The metres to the nearest collider that shadows a point, if one is within `reach`. `upstream` has
/// length 1, or is zero.
pub(crate) fn distance_to_collider(
    colliders: &[PlacedShape],
    point: Vec3,
    upstream: Vec3,
    reach: f32,
) -> Option<f32> {
    let shapes = colliders.iter().filter(|_| upstream != Vec3::ZERO);
    shapes.filter_map(|shape| Some(shape.hit(point, upstream, reach)?.distance)).reduce(f32::min)
}

/// A number or a colour that is written in a thing's own space, as a field over world space.
pub(crate) fn in_world(own: &Field, to_world: Affine3A) -> Field {
    own.placed(to_world)
}

/// The same for a velocity or an acceleration, which turns with the thing but does not scale.
pub(crate) fn vector_in_world(own: &Field, to_world: Affine3A) -> Field {
    own.placed(to_world).turned(to_world)
}

/// The same for a force's shadow.
pub(crate) fn shadow_in_world(own: &Shadow, to_world: Affine3A) -> Shadow {
    Shadow { distance: in_world(&own.distance, to_world), effect: in_world(&own.effect, to_world) }
}

#[cfg(test)]
mod tests;
