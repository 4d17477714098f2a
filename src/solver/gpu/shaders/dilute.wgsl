// Thins the fuel by as much as its air will grow in the step.

@group(0) @binding(1) var<uniform> cells_per_speed: f32;
@group(0) @binding(20) var<storage, read_write> fuel: array<f32>;

const SITE = vec3i();

fn visit(cell: vec3i) {
    let index = index_of(cell);
    let outflow = (u[index + 1] - u[index]) + (v[index + grid.row] - v[index])
        + (w[index + grid.plane] - w[index]);
    fuel[index] /= max(1.0 + outflow * cells_per_speed, LEAST_GROWTH);
}
