// Keeps smoke from being fetched through a solid.

fn blocks(kind: i32, cell: vec3i) -> bool {
    return is_solid(cell);
}

fn may_meet_solid(cell: vec3i, by: vec3f) -> bool {
    let low = nearest_cell(cell + vec3i(min(by, vec3f())) - 1);
    let high = nearest_cell(cell + vec3i(max(by, vec3f())) + 1);
    return all(low <= solids.high) && all(high >= solids.low);
}

fn corner_step(corner: u32) -> vec3i {
    return vec3i((vec3u(corner) >> vec3u(0u, 1u, 2u)) & vec3u(1u));
}

// The corners of a cube that can be reached from `start` along its edges, through `air`.
fn flood_corners(start: u32, air: u32) -> u32 {
    var reached = start;
    // The longest way through a cube's corners that takes no short cut has four edges.
    for (var edge = 0; edge < 4; edge++) {
        let along_x = ((reached & 0x55u) << 1u) | ((reached & 0xAAu) >> 1u);
        let along_y = ((reached & 0x33u) << 2u) | ((reached & 0xCCu) >> 2u);
        reached |= (along_x | along_y | (reached << 4u) | (reached >> 4u)) & air;
    }
    return reached;
}

struct Obstructed {
    is_obstructed: bool,
    value: f32,
}

// A trace that runs into a solid stops in the last cell of air. One that ends beside a solid reads
// linearly, from only those of the eight samples that air connects to its end.
fn obstructed(cell: vec3i, by: vec3f) -> Obstructed {
    if is_solid(cell) {
        return Obstructed(true, 0.0);
    }
    let way = walk(0, cell, by, vec2f(0.0, 1.0));
    if way.is_blocked {
        return Obstructed(true, resampled[index_of(way.last_clear)]);
    }

    let lowest = cell + vec3i(floor(by));
    let fraction = by - floor(by);
    var air = 0u;
    for (var corner = 0u; corner < 8u; corner++) {
        air |= u32(!is_solid(lowest + corner_step(corner))) << corner;
    }
    if air == 0xFFu {
        return Obstructed(false, 0.0);
    }
    let end = clamp(way.last_clear - lowest, vec3i(0), vec3i(1));
    let connected = flood_corners(1u << u32(dot(end, vec3i(1, 2, 4))), air);
    var sum = 0.0;
    var total = 0.0;
    for (var corner = 0u; corner < 8u; corner++) {
        let shares = select(1.0 - fraction, fraction, corner_step(corner) == vec3i(1));
        let weight = shares.x * shares.y * shares.z * f32((connected >> corner) & 1u);
        sum += weight * resampled[index_of(lowest + corner_step(corner))];
        total += weight;
    }
    // The end is the nearest corner, so its weight is about an eighth at least.
    return Obstructed(true, sum / total);
}
