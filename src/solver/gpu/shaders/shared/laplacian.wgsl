// The pressure equation's matrix on a quad: (A x)(cell) = Σ weight × (x − the neighbour's x) over
// the cell's six faces, with x zero outside the grid.
//
// A weight is the face's open area over the distance between the two pressures. The level gives
// `faces`, and the kernel gives `operand`, which is x.

struct Neighbourhood {
    own: vec4f,
    low: mat3x4f,
    high: mat3x4f,
}

// Ghosts may hold anything, so they are read and then dropped.
fn neighbourhood(at: vec3i) -> Neighbourhood {
    let has_low = at > vec3i();
    let has_high = at + vec3i(4, 1, 1) < grid.cells;
    let own = inside(at, operand(at));
    return Neighbourhood(
        own,
        mat3x4f(
            vec4f(select(0.0, operand(at - 4 * X).w, has_low.x), own.xyz),
            select(vec4f(), operand(at - Y), has_low.y),
            select(vec4f(), operand(at - Z), has_low.z),
        ),
        mat3x4f(
            vec4f(own.yzw, select(0.0, operand(at + 4 * X).x, has_high.x)),
            select(vec4f(), operand(at + Y), has_high.y),
            select(vec4f(), operand(at + Z), has_high.z),
        ),
    );
}

fn along(axis: i32, weights: Faces, x: Neighbourhood) -> vec4f {
    return weights.low[axis] * (x.own - x.low[axis]) + weights.high[axis] * (x.own - x.high[axis]);
}

struct Applied {
    x: vec4f,
    ax: vec4f,
}

fn apply(at: vec3i) -> Applied {
    let weights = faces(at);
    let x = neighbourhood(at);
    let sum = along(0, weights, x) + along(1, weights, x) + along(2, weights, x);
    return Applied(x.own, inside(at, sum));
}
