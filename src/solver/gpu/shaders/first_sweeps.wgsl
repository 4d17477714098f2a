// The smoother's first two sweeps in one pass. From zero, the first gives x = weight · D⁻¹ b.

@group(0) @binding(1) var<uniform> sweep_weights: vec2f;
@group(0) @binding(12) var<storage> right_side: array<vec4f>;
@group(0) @binding(20) var<storage, read_write> smoothed: array<vec4f>;

fn operand(at: vec3i) -> vec4f {
    return inverse_diagonal(at) * right_side[quad_of(at)];
}

fn visit(at: vec3i) {
    let first = apply(at);
    let residual = right_side[quad_of(at)] - sweep_weights.x * first.ax;
    let second = inverse_diagonal(at) * residual;
    smoothed[quad_of(at)] = sweep_weights.x * first.x + sweep_weights.y * second;
}

fn finish(lane: u32, group: u32) {}
