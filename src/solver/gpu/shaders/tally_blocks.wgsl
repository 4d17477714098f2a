// Finds what each block adds to the budgets of the nodes in its window. A workgroup takes a block.
// What is resampled is the scalar before the step.

@group(0) @binding(14) var<storage> after: array<f32>;
@group(0) @binding(15) var<storage> solids: Solids;
// Sent, held and both rooms, for each node of each block's window.
@group(0) @binding(20) var<storage, read_write> windows: array<vec4f>;

const LANES = WINDOW * WINDOW * WINDOW;
const BLOCK = SPACING * SPACING * SPACING;

// Where each cell's air goes, from the block's first cell, and what it takes along.
var<workgroup> sent: array<vec4f, BLOCK>;
// Each cell's value after the step, and its rooms. As a `vec3f` it would pass the 16 KiB that a
// workgroup is sure to have.
var<workgroup> own: array<array<f32, 3>, BLOCK>;
var<workgroup> has_any: atomic<u32>;

fn send(cell: vec3i) -> vec4f {
    let index = index_of(cell);
    if resampled[index] == 0.0 {
        return vec4f();
    }
    let way = trace(cell, 1.0);
    let end = vec3f(cell) + way;
    let staying = select(vec3f(1.0), saturate(end + 1.0), grid.open_low != vec3i())
        * select(vec3f(1.0), saturate(vec3f(grid.cells) - end), grid.open_high != vec3i());
    let outflow = (u[index + 1] - u[index]) + (v[index + grid.row] - v[index])
        + (w[index + grid.plane] - w[index]);
    let growth = (1.0 + outflow * transport.cells_per_speed) * staying.x * staying.y * staying.z;
    let near = vec3f(cell) + clamp(way, vec3f(-SPACING), vec3f(SPACING));
    let counted = clamp(near, vec3f(), vec3f(grid.cells - 1));
    return vec4f(counted - vec3f(cell / SPACING * SPACING), resampled[index] * growth);
}

@compute @workgroup_size(LANES)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) invocation: u32) {
    let lane = i32(invocation);
    for (var place = lane; place < BLOCK; place += LANES) {
        let cell = vec3i(group) * SPACING + in_cube(SPACING, place);
        if all(cell < grid.cells) {
            sent[place] = send(cell);
            let room = room_of(cell);
            own[place] = array(after[index_of(cell)], room.x, room.y);
            if sent[place].w != 0.0 || own[place][0] != 0.0 {
                atomicStore(&has_any, 1u);
            }
        }
    }
    workgroupBarrier();
    let node = vec3f((in_cube(WINDOW, lane) - 1) * SPACING);
    var sums = vec4f();
    if atomicLoad(&has_any) != 0u {
        // A plane at a time, which keeps the rounding of the sums small.
        for (var plane = 0; plane < BLOCK; plane += SPACING * SPACING) {
            var part = vec4f();
            for (var place = plane; place < plane + SPACING * SPACING; place++) {
                let terms = vec3f(own[place][0], own[place][1], own[place][2]);
                let stayed = terms * tent(vec3f(in_cube(SPACING, place)) - node);
                part += vec4f(sent[place].w * tent(sent[place].xyz - node), stayed);
            }
            sums += part;
        }
    }
    windows[place_in(block_counts(), vec3i(group)) * LANES + lane] = sums;
}
