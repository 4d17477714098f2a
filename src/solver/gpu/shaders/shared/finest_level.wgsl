// The weights on the domain's own cells: 1 between cells of air, 0 at a wall or a solid, and 2 at
// an open side, where the pressure is zero on the face itself.

// A byte for each cell. Bit 2·axis + side is set if that face's weight is not zero.
@group(0) @binding(10) var<storage> links: array<u32>;

const EACH_BYTE = vec4u(1u, 0x100u, 0x10000u, 0x1000000u);

fn linked(word: u32, bit: u32, is_side: vec4<bool>) -> vec4f {
    let weight = select(vec4f(1.0), vec4f(2.0), is_side);
    return select(vec4f(), weight, (vec4u(word) & (EACH_BYTE << vec4u(bit))) != vec4u());
}

fn faces(at: vec3i) -> Faces {
    let word = links[quad_of(at)];
    let last = grid.cells - 1;
    return Faces(
        mat3x4f(
            linked(word, 0u, vec4(at.x == 0, false, false, false)),
            linked(word, 2u, vec4(at.y == 0)),
            linked(word, 4u, vec4(at.z == 0)),
        ),
        mat3x4f(
            linked(word, 1u, xs_of(at) == vec4i(last.x)),
            linked(word, 3u, vec4(at.y == last.y)),
            linked(word, 5u, vec4(at.z == last.z)),
        ),
    );
}

// `values` in the cells that are part of the equation, and zero in the others.
fn in_air(at: vec3i, values: vec4f) -> vec4f {
    return select(vec4f(), values, (vec4u(links[quad_of(at)]) & (EACH_BYTE * 0xFFu)) != vec4u());
}

// The smoother divides by the diagonal of open air in every cell. No row of A sums to more than 12
// in magnitude, so that is as stable as Jacobi's, and a sweep need not know its neighbours' faces.
fn inverse_diagonal(at: vec3i) -> vec4f {
    return vec4f(1.0 / 6.0);
}
