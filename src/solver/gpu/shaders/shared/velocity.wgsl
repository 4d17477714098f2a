// The velocity on the faces, with its ghosts filled.

@group(0) @binding(10) var<storage> u: array<f32>;
@group(0) @binding(11) var<storage> v: array<f32>;
@group(0) @binding(12) var<storage> w: array<f32>;

fn centered_velocity(index: i32) -> vec3f {
    let low = vec3f(u[index], v[index], w[index]);
    return 0.5 * (low + vec3f(u[index + 1], v[index + grid.row], w[index + grid.plane]));
}

// ∇×u × the cell's size, by central differences.
fn curl(index: i32) -> vec3f {
    let dx = centered_velocity(index + 1) - centered_velocity(index - 1);
    let dy = centered_velocity(index + grid.row) - centered_velocity(index - grid.row);
    let dz = centered_velocity(index + grid.plane) - centered_velocity(index - grid.plane);
    return 0.5 * vec3f(dy.z - dz.y, dz.x - dx.z, dx.y - dy.x);
}
