// Gives the air that has come in through one open side the velocity that it had outside. An
// invocation takes one column of one component.

struct Inflow {
    axis: f32,
    component: f32,
    is_high: f32,
    // dt over the cell's size.
    cells_per_speed: f32,
}

@group(0) @binding(1) var<uniform> inflow: Inflow;
// This component beside each cell of the side, x fastest.
@group(0) @binding(10) var<storage> outside: array<f32>;
// The component across the side. It is not read when that is the one that is written.
@group(0) @binding(11) var<storage> normal: array<f32>;
@group(0) @binding(20) var<storage, read_write> values: array<f32>;

@compute @workgroup_size(SAMPLE_TILE.x, SAMPLE_TILE.y)
fn main(@builtin(global_invocation_id) id: vec3u) {
    let axis = i32(inflow.axis);
    let along = unit(axis);
    let is_normal = inflow.axis == inflow.component;
    let across = select(unit(i32(inflow.component)), vec3i(), is_normal);
    let extent = grid.cells * (1 - along) + along;
    let column = unit((axis + 1) % 3) * i32(id.x) + unit((axis + 2) % 3) * i32(id.y);
    if any(column >= extent + across) {
        return;
    }
    let is_high = i32(inflow.is_high);
    let inward = 1 - 2 * is_high;
    var speed = 0.0;
    var wanted = 0.0;
    for (var back = 0; back < 2; back++) {
        let cell = clamp(column - back * across, vec3i(), extent - 1);
        let face = index_of(cell + along * grid.cells * is_high);
        if is_normal {
            speed += 0.5 * values[face];
        } else {
            speed += 0.5 * normal[face];
        }
        wanted += 0.5 * outside[(cell.z * extent.y + cell.y) * extent.x + cell.x];
    }
    let entered = speed * f32(inward) * inflow.cells_per_speed;
    let length = grid.cells[axis] + i32(is_normal);
    for (var depth = 0; depth < length && f32(depth) < entered; depth++) {
        let index = index_of(column + along * ((length - 1) * is_high + inward * depth));
        values[index] += min(entered - f32(depth), 1.0) * (wanted - values[index]);
    }
}
