// Marks the faces of each cell that air can cross, in the form that `finest_level.wgsl` reads.

@group(0) @binding(10) var<storage> solids: Solids;
@group(0) @binding(20) var<storage, read_write> links: array<u32>;

fn links_of(cell: vec3i) -> u32 {
    if cell.x >= grid.cells.x || is_solid(cell) {
        return 0u;
    }
    let has_low = (cell > vec3i()) | vec3<bool>(grid.open_low);
    let has_high = (cell < grid.cells - 1) | vec3<bool>(grid.open_high);
    var bits = 0u;
    for (var axis = 0; axis < 3; axis++) {
        let low = has_low[axis] && !is_solid(cell - unit(axis));
        let high = has_high[axis] && !is_solid(cell + unit(axis));
        bits |= (u32(low) | (u32(high) << 1u)) << u32(2 * axis);
    }
    return bits;
}

fn visit(at: vec3i) {
    var word = 0u;
    for (var lane = 0; lane < 4; lane++) {
        word |= links_of(at + lane * X) << u32(8 * lane);
    }
    links[quad_of(at)] = word;
}

fn is_needed() -> bool {
    return true;
}

fn finish(lane: u32, group: u32) {}
