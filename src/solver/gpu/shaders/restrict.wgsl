// Gives each coarse cell the sum of its eight children's residuals, b − A x.

@group(0) @binding(12) var<storage> right_side: array<vec4f>;
@group(0) @binding(13) var<storage> smoothed: array<vec4f>;
@group(0) @binding(20) var<storage, read_write> coarse_right_side: array<vec2f>;

fn operand(at: vec3i) -> vec4f {
    return smoothed[quad_of(at)];
}

fn residual(at: vec3i) -> vec4f {
    return select(vec4f(), right_side[quad_of(at)] - apply(at).ax, all(at < grid.cells));
}

// Four quads make two coarse cells.
@compute @workgroup_size(QUAD_TILE.x, QUAD_TILE.y)
fn main(@builtin(global_invocation_id) id: vec3u) {
    let at = vec3i(id) * vec3i(4, 2, 2);
    if all(at < grid.cells) && is_needed() {
        let sums = (residual(at) + residual(at + Y)) + (residual(at + Z) + residual(at + Y + Z));
        coarse_right_side[coarser_index_of(at >> vec3u(1u)) >> 1u] = sums.xz + sums.yw;
    }
}
