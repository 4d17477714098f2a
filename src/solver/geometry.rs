//! Between world space and the solver's cells.

use glam::Vec3;

use crate::grid::block::Block;
use crate::scene::physics::Domain;

/// The cells whose centres lie within `margin` cells of a box.
pub(super) fn cells_near(domain: &Domain, (min, max): (Vec3, Vec3), margin: f32) -> Block {
    let [first, end] = [domain.bounds.low, domain.bounds.high].map(|it| it.as_vec3());
    let index = |world: Vec3| (world - domain.origin) / domain.cell_size - 0.5;
    let low = (index(min) - margin).ceil().max(first).min(end);
    let high = ((index(max) + margin).floor() + 1.0).max(low).min(end);
    Block { low: low.as_ivec3(), high: high.as_ivec3() }
}

/// The world position of a point given in cells, where cell centres are at whole numbers.
pub(super) fn world(domain: &Domain, index: Vec3) -> Vec3 {
    domain.origin + (index + 0.5) * domain.cell_size
}
