// The weights of the next coarser grid: a coarse face's open area is the sum of its fine faces'.

// Of the coarser grid.
@group(0) @binding(1) var<uniform> samples_in_rows: f32;
@group(0) @binding(20) var<storage, read_write> coarse_weights: array<f32>;

// Twice the distance between the centres on either side of a face, in the finest cells. The last
// cell along an axis may be narrower than the others.
fn gap(axis: i32, face: i32, width: i32) -> f32 {
    let edges = clamp(vec2i(face - 1, face + 1) * width, vec2i(), vec2i(grid.finest[axis]));
    return f32(edges.y - edges.x);
}

fn fine_weight(cell: vec3i, axis: i32, side: i32) -> f32 {
    var all_faces = faces(vec3i(cell.x & ~3, cell.yz));
    return select(all_faces.low[axis], all_faces.high[axis], side == 1)[cell.x & 3];
}

fn coarse_weight(parent: vec3i, axis: i32, side: i32) -> f32 {
    var first = 2 * parent;
    first[axis] = min(first[axis] + side, grid.cells[axis] - 1);
    var sum = 0.0;
    for (var child = 0; child < 4; child++) {
        let cell = first + child % 2 * unit((axis + 1) % 3) + child / 2 * unit((axis + 2) % 3);
        if all(cell < grid.cells) {
            sum += fine_weight(cell, axis, side);
        }
    }
    let area = sum * gap(axis, first[axis] + side, grid.width);
    return area / gap(axis, parent[axis] + side, 2 * grid.width);
}

@compute @workgroup_size(SAMPLE_TILE.x, SAMPLE_TILE.y)
fn main(@builtin(global_invocation_id) id: vec3u) {
    let parent = vec3i(id);
    if any(2 * parent >= grid.cells) {
        return;
    }
    let samples = i32(samples_in_rows) * grid.coarser.x;
    var diagonal = 0.0;
    for (var face = 0; face < 6; face++) {
        let axis = face >> 1u;
        let side = face & 1;
        let weight = coarse_weight(parent, axis, side);
        diagonal += weight;
        // Any other high face is the next cell's low one.
        if side == 0 || 2 * (parent[axis] + 1) >= grid.cells[axis] {
            coarse_weights[axis * samples + coarser_index_of(parent + side * unit(axis))] = weight;
        }
    }
    let inverse = select(0.0, 1.0 / diagonal, diagonal > 0.0);
    coarse_weights[3 * samples + coarser_index_of(parent)] = inverse;
}
