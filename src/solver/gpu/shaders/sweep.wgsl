// One sweep of the smoother: x + weight · D⁻¹ (b − A x). The cycle's last also measures x · b.

@group(0) @binding(1) var<uniform> sweep_weight: f32;
@group(0) @binding(12) var<storage> right_side: array<vec4f>;
@group(0) @binding(13) var<storage> so_far: array<vec4f>;
@group(0) @binding(20) var<storage, read_write> smoothed: array<vec4f>;

fn operand(at: vec3i) -> vec4f {
    return so_far[quad_of(at)];
}

fn visit(at: vec3i) {
    let before = apply(at);
    let wanted = right_side[quad_of(at)];
    let after = before.x + sweep_weight * inverse_diagonal(at) * (wanted - before.ax);
    smoothed[quad_of(at)] = after;
    product += dot(after, wanted);
}
