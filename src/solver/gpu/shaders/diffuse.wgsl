// Viscosity along one axis: a backward Euler step, x − spread·(x₋ − 2x + x₊) = u, on each line.
//
// A held face keeps its value, and nothing flows past a line's ends. The elimination is written as
// weighted means, so that it stays exact however large `spread` is.

struct Lines {
    // One cell along the component's own axis.
    site: vec3f,
    axis: f32,
    spread: f32,
}

@group(0) @binding(1) var<uniform> lines: Lines;
@group(0) @binding(10) var<storage> is_held: array<f32>;
@group(0) @binding(20) var<storage, read_write> component: array<f32>;
// How far each sample follows the next one.
@group(0) @binding(21) var<storage, read_write> follows: array<f32>;

@compute @workgroup_size(SAMPLE_TILE.x, SAMPLE_TILE.y)
fn main(@builtin(global_invocation_id) id: vec3u) {
    let axis = i32(lines.axis);
    let extent = grid.cells + vec3i(lines.site);
    var first = vec3i(0, vec2i(id.xy));
    if axis == 1 {
        first = first.yxz;
    } else if axis == 2 {
        first = first.yzx;
    }
    if any(first >= extent) {
        return;
    }
    let step = stride(unit(axis));
    let start = index_of(first);
    let end = start + extent[axis] * step;

    // All that lies before a sample acts on it as one value, `mean`, tied with strength `tie`.
    var mean = 0.0;
    var tie = 0.0;
    for (var index = start; index < end; index += step) {
        let value = component[index];
        let is_free = is_held[index] == 0.0;
        let mass = 1.0 + tie;
        let follow = select(0.0, lines.spread / (lines.spread + mass), is_free);
        mean = select(value, value + tie / mass * (mean - value), is_free);
        tie = select(lines.spread, mass * follow, is_free);
        component[index] = mean;
        follows[index] = follow;
    }
    for (var index = end - step; index >= start; index -= step) {
        let value = component[index];
        mean = value + follows[index] * (mean - value);
        component[index] = mean;
    }
}
