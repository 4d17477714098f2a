// Quads: four cells side by side along x, which these kernels load as one 16-byte vector.

// Each matrix has a column of four cells for each axis.
struct Faces {
    low: mat3x4f,
    high: mat3x4f,
}

fn quad_of(at: vec3i) -> i32 {
    return index_of(at) >> 2u;
}

fn xs_of(at: vec3i) -> vec4i {
    return at.x + vec4i(0, 1, 2, 3);
}

// The last quad of a row may reach past its end.
fn inside(at: vec3i, values: vec4f) -> vec4f {
    return select(vec4f(), values, xs_of(at) < vec4i(grid.cells.x));
}
