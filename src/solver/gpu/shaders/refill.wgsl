// Gives each cell that a collider swept the value that another had before the step.

// The cell's index, and the other's.
@group(0) @binding(10) var<storage> refills: array<vec2u>;
@group(0) @binding(11) var<storage> before: array<f32>;
@group(0) @binding(20) var<storage, read_write> after: array<f32>;

@compute @workgroup_size(LIST_GROUP)
fn main(@builtin(global_invocation_id) id: vec3u) {
    if id.x < arrayLength(&refills) {
        after[refills[id.x].x] = before[refills[id.x].y];
    }
}
