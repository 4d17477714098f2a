// Following the flow from a sample at `SITE`, and reading a grid where that ends.

struct Transport {
    // dt over the cell's size.
    cells_per_speed: f32,
    is_corrected: f32,
}

@group(0) @binding(1) var<uniform> transport: Transport;
// The grid that is resampled, with its ghosts filled.
@group(0) @binding(13) var<storage> resampled: array<f32>;

const RESAMPLED = 3;
const IS_SMOKE = SITE.x + SITE.y + SITE.z == 0;
// In place of an index: this sample keeps its semi-Lagrangian value.
const UNCORRECTED = -1;

// A velocity component, or the resampled. `which` is a constant at every call.
fn read(which: i32, index: i32) -> f32 {
    if which == 0 { return u[index]; }
    if which == 1 { return v[index]; }
    if which == 2 { return w[index]; }
    return resampled[index];
}

// A point among eight samples.
struct Spot {
    lowest: i32,
    fraction: vec3f,
}

// Distances are measured from a sample, not from the origin, so they round alike everywhere.
fn within_ghosts(at: vec3i, by: vec3f) -> vec3f {
    return clamp(by, vec3f(-1 - at), vec3f(grid.cells - at));
}

fn locate(at: vec3i, by: vec3f) -> Spot {
    let held = within_ghosts(at, by);
    let whole = floor(held);
    return Spot(index_of(at) + stride(vec3i(whole)), held - whole);
}

fn square(which: i32, index: i32) -> vec4f {
    let above = index + grid.row;
    let lower = vec2f(read(which, index), read(which, index + 1));
    return vec4f(lower, read(which, above), read(which, above + 1));
}

fn linear(which: i32, spot: Spot) -> f32 {
    let near = square(which, spot.lowest);
    let four = near + spot.fraction.z * (square(which, spot.lowest + grid.plane) - near);
    let two = four.xy + spot.fraction.y * (four.zw - four.xy);
    return two.x + spot.fraction.x * (two.y - two.x);
}

// The least and the greatest of eight values.
fn range(near: vec4f, far: vec4f) -> vec2f {
    let low = min(near, far);
    let high = max(near, far);
    let least = min(min(low.x, low.y), min(low.z, low.w));
    return vec2f(least, max(max(high.x, high.y), max(high.z, high.w)));
}

// A Hermite cubic whose slopes are clamped to between 0 and three times the chord's (Fritsch and
// Carlson 1980).
fn monotone_cubic(f0: f32, f1: f32, f2: f32, f3: f32, t: f32) -> f32 {
    let chord = f2 - f1;
    let slopes = 0.5 * vec2f(f2 - f0, f3 - f1);
    let d = min(max(slopes, vec2f(min(3.0 * chord, 0.0))), vec2f(max(3.0 * chord, 0.0)));
    let bend = 3.0 * chord - 2.0 * d.x - d.y + t * (d.x + d.y - 2.0 * chord);
    let value = f1 + t * (d.x + t * bend);
    return min(max(value, min(f1, f2)), max(f1, f2));
}

fn cubic_in_row(index: i32, t: f32) -> f32 {
    return monotone_cubic(resampled[index - 1], resampled[index], resampled[index + 1], resampled[index + 2], t);
}

fn cubic_in_plane(index: i32, t: vec2f) -> f32 {
    return monotone_cubic(
        cubic_in_row(index - grid.row, t.x),
        cubic_in_row(index, t.x),
        cubic_in_row(index + grid.row, t.x),
        cubic_in_row(index + 2 * grid.row, t.x),
        t.y,
    );
}

fn resample(spot: Spot) -> f32 {
    if !IS_CUBIC {
        return linear(RESAMPLED, spot);
    }
    var planes = vec4f();
    for (var z = -1; z < 3; z++) {
        planes = vec4f(planes.yzw, cubic_in_plane(spot.lowest + z * grid.plane, spot.fraction.xy));
    }
    return monotone_cubic(planes.x, planes.y, planes.z, planes.w, spot.fraction.z);
}

// At the sample itself, a component is the mean of its one, two or four nearest faces.
fn component_at_sample(axis: i32, index: i32) -> f32 {
    if all(unit(axis) == SITE) {
        return read(axis, index);
    }
    let above = index + stride(unit(axis));
    let pair = read(axis, index) + read(axis, above);
    if IS_SMOKE {
        return 0.5 * pair;
    }
    return 0.25 * (pair + (read(axis, index - stride(SITE)) + read(axis, above - stride(SITE))));
}

fn component_at(axis: i32, at: vec3i, by: vec3f) -> f32 {
    return linear(axis, locate(at, by + 0.5 * vec3f(unit(axis) - SITE)));
}

// How many cells the air at a sample moves; `direction` is -1 to go back in time. This is the
// midpoint rule: go half the way, and take the whole way at the speed found there.
fn trace(at: vec3i, direction: f32) -> vec3f {
    let index = index_of(at);
    let scale = direction * transport.cells_per_speed;
    let halfway = 0.5 * scale * vec3f(
        component_at_sample(0, index),
        component_at_sample(1, index),
        component_at_sample(2, index),
    );
    return scale * vec3f(
        component_at(0, at, halfway),
        component_at(1, at, halfway),
        component_at(2, at, halfway),
    );
}
