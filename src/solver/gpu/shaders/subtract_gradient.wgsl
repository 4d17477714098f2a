// Pushes the air with given × the pressure plus the correction, and adds that to the pressure.

struct Numbers {
    given: f32,
    // From a correction, in m/s, to a pressure.
    to_pressure: f32,
}

@group(0) @binding(1) var<uniform> numbers: Numbers;
@group(0) @binding(11) var<storage> pressure: array<vec4f>;
@group(0) @binding(12) var<storage> correction: array<vec4f>;
@group(0) @binding(20) var<storage, read_write> u: array<vec4f>;
@group(0) @binding(21) var<storage, read_write> v: array<vec4f>;
@group(0) @binding(22) var<storage, read_write> w: array<vec4f>;
@group(0) @binding(23) var<storage, read_write> new_pressure: array<vec4f>;

var<private> reads_correction: bool;

fn operand(at: vec3i) -> vec4f {
    if reads_correction {
        return correction[quad_of(at)];
    }
    return pressure[quad_of(at)];
}

// Across each low face.
fn drops_of(x: Neighbourhood) -> mat3x4f {
    return x.low - mat3x4f(x.own, x.own, x.own);
}

fn visit(at: vec3i) {
    reads_correction = false;
    let p = neighbourhood(at);
    reads_correction = true;
    let c = neighbourhood(at);
    let weights = faces(at);
    let quad = quad_of(at);

    // Their sum would be too coarse in `f32`, so each is differenced first.
    let drops = drops_of(p) * numbers.given + drops_of(c);
    // A cell has its low faces to itself, and the last along an axis its high face too.
    let outward = numbers.given * p.own + c.own;
    let last = grid.cells - 1;
    let past_x = select(vec4f(), weights.high[0] * outward, xs_of(at) == vec4i(last.x));
    let pushed = mat3x4f(u[quad], v[quad], w[quad]) + mat3x4f(
        inside(at, weights.low[0] * drops[0]) + vec4f(0.0, past_x.xyz),
        inside(at, weights.low[1] * drops[1]),
        inside(at, weights.low[2] * drops[2]),
    );
    u[quad] = pushed[0];
    v[quad] = pushed[1];
    w[quad] = pushed[2];
    if at.x + 3 == last.x {
        u[quad + 1].x += past_x.w;
    }
    if at.y == last.y {
        v[quad_of(at + Y)] += weights.high[1] * outward;
    }
    if at.z == last.z {
        w[quad_of(at + Z)] += weights.high[2] * outward;
    }
    new_pressure[quad] = in_air(at, p.own + numbers.to_pressure * c.own);
}

fn is_needed() -> bool {
    return true;
}

fn finish(lane: u32, group: u32) {}
