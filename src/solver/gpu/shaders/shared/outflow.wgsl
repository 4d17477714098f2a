// How far a quad's outflow is from its target, in m/s.

@group(0) @binding(11) var<storage> u: array<vec4f>;
@group(0) @binding(12) var<storage> v: array<vec4f>;
@group(0) @binding(13) var<storage> w: array<vec4f>;
// In 1/s. It is read only if `numbers.target_scale`, the cell's size, is not zero.
@group(0) @binding(14) var<storage> wanted: array<vec4f>;

fn velocities(at: vec3i) -> Faces {
    let quad = quad_of(at);
    return Faces(
        mat3x4f(u[quad], v[quad], w[quad]),
        mat3x4f(vec4f(u[quad].yzw, u[quad + 1].x), v[quad_of(at + Y)], w[quad_of(at + Z)]),
    );
}

fn shortfall(at: vec3i, flow: Faces) -> vec4f {
    var short = vec4f();
    if numbers.target_scale != 0.0 {
        short = numbers.target_scale * wanted[quad_of(at)];
    }
    let outflow = flow.high - flow.low;
    return in_air(at, short - outflow[0] - outflow[1] - outflow[2]);
}

fn is_needed() -> bool {
    return true;
}
