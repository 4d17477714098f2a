// Adds to each cell its nodes' shares of its room.

@group(0) @binding(10) var<storage> shares: array<f32>;
@group(0) @binding(11) var<storage> after: array<f32>;
@group(0) @binding(12) var<storage> solids: Solids;
@group(0) @binding(20) var<storage, read_write> restored: array<f32>;

const SITE = vec3i();

fn visit(cell: vec3i) {
    let room = room_of(cell);
    var gain = 0.0;
    for (var corner = 0; corner < 8 && any(room != vec2f()); corner++) {
        let node = cell / SPACING + in_cube(2, corner);
        let share = shares[place_in(block_counts() + 1, node)];
        gain += share * select(room.x, room.y, share > 0.0) * tent(vec3f(cell - node * SPACING));
    }
    restored[index_of(cell)] = after[index_of(cell)] + gain;
}
