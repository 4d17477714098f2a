// Writes an affine function of position into runs of samples along x.

struct Run {
    first: array<i32, 3>,
    length: i32,
    // Added to the function.
    value: f32,
}

struct Paint {
    // Its dot product with (x, y, z, 1).
    affine: vec4f,
    // Moves every run.
    shift: vec3f,
    // Not zero to add to what is there.
    adds: f32,
}

@group(0) @binding(1) var<uniform> paint: Paint;
@group(0) @binding(10) var<storage> runs: array<Run>;
@group(0) @binding(20) var<storage, read_write> values: array<f32>;

@compute @workgroup_size(LIST_GROUP)
fn main(@builtin(global_invocation_id) id: vec3u) {
    if id.x / RUN_LANES >= arrayLength(&runs) {
        return;
    }
    let run = runs[id.x / RUN_LANES];
    let first = vec3i(run.first[0], run.first[1], run.first[2]) + vec3i(paint.shift);
    for (var x = i32(id.x % RUN_LANES); x < run.length; x += RUN_LANES) {
        let at = first + x * X;
        let before = select(0.0, values[index_of(at)], paint.adds != 0.0);
        values[index_of(at)] = before + run.value + dot(paint.affine, vec4f(vec3f(at), 1.0));
    }
}
