// Keeps a share of a scalar, and drops what is too faint to matter.

@group(0) @binding(1) var<uniform> kept: f32;
@group(0) @binding(20) var<storage, read_write> values: array<f32>;

const SITE = vec3i();

fn visit(cell: vec3i) {
    let left = values[index_of(cell)] * kept;
    values[index_of(cell)] = select(left, 0.0, abs(left) < FAINTEST);
}
