// The length of the curl, whose slope points to the core of an eddy.

@group(0) @binding(20) var<storage, read_write> spin: array<f32>;

const SITE = vec3i();

fn visit(cell: vec3i) {
    spin[index_of(cell)] = length(curl(index_of(cell)));
}
