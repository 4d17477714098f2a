// The lattice of `conservation.rs`: a node at every `SPACING`th cell, and blocks between them.

// Nodes along each axis that a block's air can reach: its own two, and one more on each side.
const WINDOW = 4;

fn block_counts() -> vec3i {
    return (grid.cells + SPACING - 1) / SPACING;
}

fn place_in(counts: vec3i, at: vec3i) -> i32 {
    return (at.z * counts.y + at.y) * counts.x + at.x;
}

fn in_cube(side: i32, place: i32) -> vec3i {
    return vec3i(place, place / side, place / (side * side)) % side;
}

// A node's weight at a point that is this many cells from it.
fn tent(apart: vec3f) -> f32 {
    let each = max(1.0 - abs(apart) / f32(SPACING), vec3f());
    return each.x * each.y * each.z;
}
