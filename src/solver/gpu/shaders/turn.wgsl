// The next direction, p = z + kept · p, and its curvature, p · A p.

@group(0) @binding(12) var<storage> preconditioned: array<vec4f>;
@group(0) @binding(13) var<storage> last_direction: array<vec4f>;
@group(0) @binding(20) var<storage, read_write> direction: array<vec4f>;

// In the first iteration the host binds z as the last direction too, and `kept` is zero.
fn operand(at: vec3i) -> vec4f {
    return preconditioned[quad_of(at)] + progress.kept * last_direction[quad_of(at)];
}

fn visit(at: vec3i) {
    let turned = apply(at);
    direction[quad_of(at)] = turned.x;
    product += dot(turned.x, turned.ax);
}
