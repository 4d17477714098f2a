// The weights on a coarse grid.

// Four grids, one after the other: each axis's faces, and one over the diagonal.
@group(0) @binding(10) var<storage> weights: array<vec4f>;

fn stored(part: i32, at: vec3i) -> vec4f {
    return weights[part * (grid.samples >> 2u) + quad_of(at)];
}

fn faces(at: vec3i) -> Faces {
    let along_x = stored(0, at);
    return Faces(
        mat3x4f(along_x, stored(1, at), stored(2, at)),
        mat3x4f(vec4f(along_x.yzw, stored(0, at + 4 * X).x), stored(1, at + Y), stored(2, at + Z)),
    );
}

// Zero for a cell that is not part of the equation.
fn inverse_diagonal(at: vec3i) -> vec4f {
    return stored(3, at);
}
