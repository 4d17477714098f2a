// Leaves each workgroup's part of a dot product, for `conclude` to add up.

@group(0) @binding(21) var<storage, read_write> parts: array<f32>;

var<private> product: f32;

fn finish(lane: u32, group: u32) {
    let sum = workgroup_sum(lane, product);
    if lane == 0u {
        parts[group] = sum;
    }
}
