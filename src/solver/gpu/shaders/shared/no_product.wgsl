// In place of `dot_product.wgsl`, where nobody needs the product.

var<private> product: f32;

fn finish(lane: u32, group: u32) {}
