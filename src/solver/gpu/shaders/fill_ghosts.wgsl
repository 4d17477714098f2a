// Sets a grid's ghosts to the nearest sample, or to zero past an open side.

struct Site {
    // One cell along a face's axis; zero for a centre.
    step: vec3f,
    is_clean_outside: f32,
}

@group(0) @binding(1) var<uniform> site: Site;
@group(0) @binding(20) var<storage, read_write> values: array<f32>;

// Along each axis the samples -2 to n + 2 exist, so five layers are not the cells' own. `id.z`
// picks one of the three axes' fifteen.
@compute @workgroup_size(SAMPLE_TILE.x, SAMPLE_TILE.y)
fn main(@builtin(global_invocation_id) id: vec3u) {
    let axis = i32(id.z) / 5;
    let layer = i32(id.z) % 5 - 2;
    let across = select(layer, grid.cells[axis] + layer, layer >= 0);
    let along = vec2i(id.xy) - 2;
    var at = vec3i(across, along);
    if axis == 1 {
        at = at.yxz;
    } else if axis == 2 {
        at = at.yzx;
    }
    let nearest = clamp(at, vec3i(0), grid.cells + vec3i(site.step) - 1);
    if any(at > grid.cells + 2) || all(at == nearest) {
        return;
    }
    let past_open = vec3i(at < nearest) * grid.open_low + vec3i(at > nearest) * grid.open_high;
    let is_clean = site.is_clean_outside != 0.0 && any(past_open != vec3i());
    values[index_of(at)] = select(values[index_of(nearest)], 0.0, is_clean);
}
