// Adds to each cell its room times its nodes' shares.

@group(0) @binding(10) var<storage> shares: array<f32>;
@group(0) @binding(11) var<storage> rooms: array<f32>;
@group(0) @binding(20) var<storage, read_write> values: array<f32>;

const SITE = vec3i();

fn visit(cell: vec3i) {
    let room = rooms[index_of(cell)];
    if room == 0.0 {
        return;
    }
    var share = 0.0;
    for (var corner = 0; corner < 8; corner++) {
        let node = cell / SPACING + in_cube(2, corner);
        share += shares[place_in(block_counts() + 1, node)] * tent(vec3f(cell - node * SPACING));
    }
    values[index_of(cell)] += share * room;
}
