// What an emitter gives to the cells that it covers. Each cell appears once.

struct Emitted {
    index: u32,
    density: f32,
    temperature: f32,
    density_rate: f32,
    color: array<f32, 3>,
}

struct Emission {
    seconds: f32,
    // Of the colour.
    channel: f32,
}

@group(0) @binding(1) var<uniform> emission: Emission;
@group(0) @binding(10) var<storage> cells: array<Emitted>;

fn density_after(before: f32, cell: Emitted) -> f32 {
    return max(max(before, cell.density) + cell.density_rate * emission.seconds, 0.0);
}

@compute @workgroup_size(LIST_GROUP)
fn main(@builtin(global_invocation_id) id: vec3u) {
    if id.x < arrayLength(&cells) {
        visit(cells[id.x]);
    }
}
