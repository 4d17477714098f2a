// Calls `visit` for each quad if the kernel `is_needed`, and then `finish`.

const LANES = QUAD_TILE.x * QUAD_TILE.y;

@compute @workgroup_size(QUAD_TILE.x, QUAD_TILE.y)
fn main(
    @builtin(global_invocation_id) id: vec3u,
    @builtin(local_invocation_index) lane: u32,
    @builtin(workgroup_id) group: vec3u,
    @builtin(num_workgroups) groups: vec3u,
) {
    let first = vec3i(id) * vec3i(4, 1, grid.layers);
    if all(first < grid.cells) && is_needed() {
        for (var z = first.z; z < min(first.z + grid.layers, grid.cells.z); z++) {
            visit(vec3i(first.xy, z));
        }
    }
    finish(lane, (group.z * groups.y + group.y) * groups.x + group.x);
}
