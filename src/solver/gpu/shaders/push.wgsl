// Adds to each face the mean acceleration of the cells on either side of it.

@group(0) @binding(1) var<uniform> dt: f32;
@group(0) @binding(10) var<storage> along_x: array<f32>;
@group(0) @binding(11) var<storage> along_y: array<f32>;
@group(0) @binding(12) var<storage> along_z: array<f32>;
@group(0) @binding(20) var<storage, read_write> u: array<f32>;
@group(0) @binding(21) var<storage, read_write> v: array<f32>;
@group(0) @binding(22) var<storage, read_write> w: array<f32>;

const SITE = vec3i(1);

// It changes some ghosts too, which are filled again before they are read.
fn visit(face: vec3i) {
    let index = index_of(face);
    let above = index_of(nearest_cell(face));
    let sums = vec3f(along_x[above], along_y[above], along_z[above]) + vec3f(
        along_x[index_of(nearest_cell(face - X))],
        along_y[index_of(nearest_cell(face - Y))],
        along_z[index_of(nearest_cell(face - Z))],
    );
    let pushed = vec3f(u[index], v[index], w[index]) + 0.5 * dt * sums;
    u[index] = pushed.x;
    v[index] = pushed.y;
    w[index] = pushed.z;
}
