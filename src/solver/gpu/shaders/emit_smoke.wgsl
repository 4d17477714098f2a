// Raises the density to an emitter's, and the temperature too, or for a cold one lowers it.

@group(0) @binding(20) var<storage, read_write> density: array<f32>;
@group(0) @binding(21) var<storage, read_write> temperature: array<f32>;

fn visit(cell: Emitted) {
    density[cell.index] = density_after(density[cell.index], cell);
    if cell.temperature > 0.0 {
        temperature[cell.index] = max(temperature[cell.index], cell.temperature);
    } else if cell.temperature < 0.0 {
        temperature[cell.index] = min(temperature[cell.index], cell.temperature);
    }
}
