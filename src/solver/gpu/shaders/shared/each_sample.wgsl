// Calls `visit` for each cell, and for `SITE` more samples along each axis.

@compute @workgroup_size(SAMPLE_TILE.x, SAMPLE_TILE.y)
fn main(@builtin(global_invocation_id) id: vec3u) {
    let extent = grid.cells + SITE;
    let first = vec3i(id) * vec3i(1, 1, grid.layers);
    if all(first < extent) {
        for (var z = first.z; z < min(first.z + grid.layers, extent.z); z++) {
            visit(vec3i(first.xy, z));
        }
    }
}
