// Adds up each node's budget, from the blocks that have it in their windows.

@group(0) @binding(10) var<storage> windows: array<vec4f>;
@group(0) @binding(20) var<storage, read_write> budgets: array<vec4f>;

@compute @workgroup_size(SAMPLE_TILE.x, SAMPLE_TILE.y)
fn main(@builtin(global_invocation_id) id: vec3u) {
    let node = vec3i(id);
    let blocks = block_counts();
    if any(node > blocks) {
        return;
    }
    const PLACES = WINDOW * WINDOW * WINDOW;
    var sums = vec4f();
    for (var place = 0; place < PLACES; place++) {
        let block = node + 1 - in_cube(WINDOW, place);
        if all(block >= vec3i()) && all(block < blocks) {
            sums += windows[place_in(blocks, block) * PLACES + place];
        }
    }
    budgets[place_in(blocks + 1, node)] = sums;
}
