// Buoyancy, weight, and vorticity confinement: ε·h·(N × ω), where N points up the slope of |ω|.

struct Forces {
    buoyancy: f32,
    weight: f32,
    vorticity: f32,
}

@group(0) @binding(1) var<uniform> forces: Forces;
@group(0) @binding(13) var<storage> density: array<f32>;
@group(0) @binding(14) var<storage> temperature: array<f32>;
@group(0) @binding(15) var<storage> spin: array<f32>;
@group(0) @binding(20) var<storage, read_write> along_x: array<f32>;
@group(0) @binding(21) var<storage, read_write> along_y: array<f32>;
@group(0) @binding(22) var<storage, read_write> along_z: array<f32>;

const SITE = vec3i();
// Keeps still air from dividing zero by zero.
const SMALLEST_NORMAL = 1.17549435e-38;

fn spin_slope(cell: vec3i, step: vec3i) -> f32 {
    let ahead = min(cell + step, grid.cells - 1);
    return spin[index_of(ahead)] - spin[index_of(max(cell - step, vec3i()))];
}

fn visit(cell: vec3i) {
    let index = index_of(cell);
    let lift = forces.buoyancy * temperature[index] - forces.weight * density[index];
    var acceleration = vec3f(0.0, lift, 0.0);
    if forces.vorticity != 0.0 {
        let slope = vec3f(spin_slope(cell, X), spin_slope(cell, Y), spin_slope(cell, Z));
        let flat = 2.0 * FLAT_VORTICITY * spin[index];
        let toward_core = slope * inverseSqrt(dot(slope, slope) + flat * flat + SMALLEST_NORMAL);
        let smoke = min(max(density[index], abs(temperature[index])) / CONFINED_FROM, 1.0);
        acceleration += forces.vorticity * smoke * cross(toward_core, curl(index));
    }
    along_x[index] = acceleration.x;
    along_y[index] = acceleration.y;
    along_z[index] = acceleration.z;
}
