//! The checks on particles that involve more than one key.

use glam::Vec3;

use super::ParticleKeys;
use super::population::most_alive;
use crate::scene::Animation;
use crate::scene::particles::MOST_FOR_ALL_PAIRS;
use crate::scene::physics::Domain;
use crate::scene::reader::{Node, Origin, Problem};
use crate::scene::tables::SceneKeys;

/// Tracers go with the air, whatever these say.
const INERTIAL_KEYS: [&str; 11] = [
    "velocity",
    "velocities",
    "spread",
    "gravity",
    "drag",
    "bounce",
    "friction",
    "law",
    "max_speed",
    "max_acceleration",
    "attraction",
];

/// Gives the most particles that can be alive at once in each system.
pub(in crate::scene) fn review(
    scene: &SceneKeys,
    root: &Node,
    animation: &Animation,
) -> Result<Vec<u64>, Problem> {
    scene.force.refuse_unknown_targets(&Vec::from_iter(
        scene.particles.iter().map(|(keys, _)| &*keys.name.0),
    ))?;
    let mut counts = Vec::new();
    for ((keys, origin), node) in scene.particles.iter().zip(root.items_of("particles")) {
        refuse_conflicts(keys, origin, node, scene)?;
        let most = most_alive(keys, animation)?;
        if let Some((attraction, origin)) = &keys.attraction
            && attraction.radius.is_none()
            && most > MOST_FOR_ALL_PAIRS
        {
            let fault = format!(
                "is between all pairs of up to {most} particles, over the limit of {MOST_FOR_ALL_PAIRS}"
            );
            return Err(origin.problem(fault).help("use fewer, or give it a `radius`"));
        }
        counts.push(most);
    }
    Ok(counts)
}

fn refuse_conflicts(
    keys: &ParticleKeys,
    origin: &Origin,
    node: &Node,
    scene: &SceneKeys,
) -> Result<(), Problem> {
    let (name, name_origin) = &keys.name;
    if name == "air"
        || !name.chars().all(|letter| letter.is_alphanumeric() || "_-".contains(letter))
    {
        return Err(name_origin.problem("must be of letters, digits, _ and -, and not be \"air\""));
    }
    if !scene.volume.is_empty() && scene.domain.is_none() {
        return Err(origin.problem(
            "cannot be in a scene with a [volume] and no [domain], which is not simulated",
        ));
    }
    let needs_shape = keys.rate.is_some() || node.get("count").is_some();
    if needs_shape && keys.shape.is_none() {
        return Err(origin.problem("needs a `shape` to be born in"));
    }
    if !needs_shape && keys.points.is_none() {
        return Err(origin.problem("needs `rate`, `count` or `points`"));
    }
    if keys.end.zip(keys.start).is_some_and(|(end, start)| end < start) {
        return Err(origin.problem("must not `end` before its `start`"));
    }
    let points = keys.points.as_ref().map_or(0, Vec::len);
    if let Some((_, origin)) = keys.velocities.as_ref().filter(|(rows, _)| rows.len() != points) {
        return Err(origin.problem(format!("must have one for each of the {points} `points`")));
    }
    if let Some(key) =
        node.members().iter().find(|key| !keys.motion && INERTIAL_KEYS.contains(&&*key.name))
    {
        let fault = format!("`{}` cannot move particles that follow the air", key.name);
        return Err(Problem::new(key.name_span.clone(), fault).help("set motion = \"inertial\""));
    }
    if scene.domain.is_none() {
        let smoke = keys.trail.as_ref().map(|trail| &trail.1);
        if let Some(origin) = smoke.or(scene.emitter.first().map(|emitter| &emitter.1)) {
            return Err(origin.problem("needs a [domain] to put smoke in"));
        }
    }
    let Some((attraction, _)) = &keys.attraction else { return Ok(()) };
    let ((matrix, origin), flavors) = (&attraction.matrix, keys.flavors as usize);
    if matrix.len() != flavors || matrix.iter().any(|row| row.len() != flavors) {
        return Err(
            origin.problem(format!("must be {flavors} by {flavors}, since `flavors` is {flavors}"))
        );
    }
    match (&attraction.radius, &attraction.softening, &attraction.repulsion) {
        (Some(_), Some(key), _) => {
            Err(key.origin.problem("is for the inverse square, which has no `radius`"))
        }
        (None, _, Some(key)) => Err(key.origin.problem("needs `radius` beside it")),
        _ => Ok(()),
    }
}

/// For a scene with particles and no air: one empty cell around where they start, which the
/// automatic camera and lights frame. It is never stepped.
pub(in crate::scene) fn stand_in_domain(
    scene: &SceneKeys,
    animation: &Animation,
) -> Result<Domain, Problem> {
    let (mut min, mut max) = (Vec3::INFINITY, Vec3::NEG_INFINITY);
    for (keys, _) in &scene.particles {
        let system = keys.at(animation.at_frame(animation.first_frame), animation, None)?;
        let corners = system.shape.iter().flat_map(|shape| <[Vec3; 2]>::from(shape.bounds()));
        for point in corners.chain(system.points.iter().map(|[position, _]| *position)) {
            (min, max) = (min.min(point), max.max(point));
        }
    }
    let (center, size) =
        if min.is_finite() { (min.midpoint(max), max - min) } else { Default::default() };
    let cell_size = (1.5 * size.max_element()).max(1e-3 * center.length()).max(1.0);
    Ok(Domain::of_box(center - 0.5 * cell_size, cell_size, [1; 3], [[true; 2]; 3]))
}
