// Colours the density that an emitter is about to add. Density that it takes away keeps its colour.

@group(0) @binding(11) var<storage> density: array<f32>;
@group(0) @binding(20) var<storage, read_write> pigment: array<f32>;

fn visit(cell: Emitted) {
    let before = density[cell.index];
    let after = density_after(before, cell);
    if after >= before {
        pigment[cell.index] += (after - before) * cell.color[i32(emission.channel)];
    } else {
        pigment[cell.index] *= after / before;
    }
}
