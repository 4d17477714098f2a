// Applies a scalar's rule of emission to the cells that an emitter covers. Each appears once.

struct Emitted {
    index: u32,
    level: f32,
    rate: f32,
    // The density's, for a tint.
    density_level: f32,
    density_rate: f32,
}

struct Emission {
    seconds: f32,
    is_signed: f32,
    is_tint: f32,
}

@group(0) @binding(1) var<uniform> emission: Emission;
@group(0) @binding(10) var<storage> cells: array<Emitted>;
// As it was before this emitter.
@group(0) @binding(11) var<storage> density: array<f32>;
@group(0) @binding(20) var<storage, read_write> values: array<f32>;

fn amount(value: f32, level: f32, rate: f32) -> f32 {
    return max(max(value, level) + rate * emission.seconds, 0.0);
}

fn emitted(value: f32, cell: Emitted) -> f32 {
    if emission.is_tint != 0.0 {
        let before = density[cell.index];
        let after = amount(before, cell.density_level, cell.density_rate);
        if after >= before {
            return value + (after - before) * cell.level;
        }
        return value * (after / before);
    }
    if emission.is_signed != 0.0 {
        let moved = select(max(value, cell.level), min(value, cell.level), cell.level < 0.0);
        return select(moved, value, cell.level == 0.0) + cell.rate * emission.seconds;
    }
    return amount(value, cell.level, cell.rate);
}

@compute @workgroup_size(LIST_GROUP)
fn main(@builtin(global_invocation_id) id: vec3u) {
    if id.x < arrayLength(&cells) {
        let cell = cells[id.x];
        values[cell.index] = emitted(values[cell.index], cell);
    }
}
