// The grid that a kernel runs over. Its buffers are laid out like the host's, ghosts and all.
//
// Binding 1 holds a kernel's own numbers. The buffers that it reads are bound from 10 up, and those
// that it writes from 20 up.

struct Grid {
    cells: vec3i,
    // Samples from one row to the next.
    row: i32,
    open_low: vec3i,
    // Samples from one plane to the next.
    plane: i32,
    open_high: vec3i,
    // The index of cell (0, 0, 0).
    origin: i32,
    // The domain's own cells, of which this grid's are `width` wide.
    finest: vec3i,
    width: i32,
    // `row`, `plane` and `origin` of the next coarser grid.
    coarser: vec3i,
    // Samples in a buffer.
    samples: i32,
    // Planes that one invocation goes through.
    layers: i32,
}

@group(0) @binding(0) var<uniform> grid: Grid;

const X = vec3i(1, 0, 0);
const Y = vec3i(0, 1, 0);
const Z = vec3i(0, 0, 1);

fn stride(step: vec3i) -> i32 {
    return step.x + step.y * grid.row + step.z * grid.plane;
}

fn index_of(at: vec3i) -> i32 {
    return grid.origin + stride(at);
}

fn coarser_index_of(at: vec3i) -> i32 {
    return grid.coarser.z + at.x + at.y * grid.coarser.x + at.z * grid.coarser.y;
}

fn nearest_cell(at: vec3i) -> vec3i {
    return clamp(at, vec3i(0), grid.cells - 1);
}

fn unit(axis: i32) -> vec3i {
    return vec3i(vec3i(axis) == vec3i(0, 1, 2));
}

// These bits sort as |value| does, with infinity and NaN last. A shader's own `max` and
// comparisons may assume that neither occurs.
fn magnitudes(values: vec4f) -> vec4u {
    return bitcast<vec4u>(values) & vec4u(0x7fffffffu);
}

fn greatest(values: vec4u) -> u32 {
    return max(max(values.x, values.y), max(values.z, values.w));
}

fn is_finite(value: vec3f) -> bool {
    return greatest(magnitudes(vec4f(value, 0.0))) < 0x7f800000u;
}
