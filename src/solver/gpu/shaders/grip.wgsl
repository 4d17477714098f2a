// Takes an emitter's faces a share of the way to its velocity.

struct Gripped {
    index: u32,
    grip: f32,
    velocity: f32,
}

@group(0) @binding(10) var<storage> faces: array<Gripped>;
@group(0) @binding(20) var<storage, read_write> component: array<f32>;

@compute @workgroup_size(LIST_GROUP)
fn main(@builtin(global_invocation_id) id: vec3u) {
    if id.x < arrayLength(&faces) {
        let face = faces[id.x];
        component[face.index] += face.grip * (face.velocity - component[face.index]);
    }
}
