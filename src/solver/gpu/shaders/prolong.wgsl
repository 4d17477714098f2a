// Adds to each cell its parent's correction, and makes the first sweep of the way up.

@group(0) @binding(1) var<uniform> sweep_weight: f32;
@group(0) @binding(12) var<storage> right_side: array<vec4f>;
@group(0) @binding(13) var<storage> so_far: array<vec4f>;
@group(0) @binding(14) var<storage> correction: array<vec2f>;
@group(0) @binding(20) var<storage, read_write> smoothed: array<vec4f>;

fn operand(at: vec3i) -> vec4f {
    return so_far[quad_of(at)] + correction[coarser_index_of(at >> vec3u(1u)) >> 1u].xxyy;
}

fn visit(at: vec3i) {
    let before = apply(at);
    let residual = right_side[quad_of(at)] - before.ax;
    smoothed[quad_of(at)] = before.x + sweep_weight * inverse_diagonal(at) * residual;
}

fn finish(lane: u32, group: u32) {}
