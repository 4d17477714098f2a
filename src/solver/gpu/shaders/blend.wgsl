// Sets a grid to a weighted sum of another and itself.

@group(0) @binding(1) var<uniform> weights: vec2f;
@group(0) @binding(10) var<storage> other: array<f32>;
@group(0) @binding(20) var<storage, read_write> own: array<f32>;

const SITE = vec3i(1);

fn visit(at: vec3i) {
    let index = index_of(at);
    own[index] = weights.x * other[index] + weights.y * own[index];
}
