// The solid cells, one bit each. The kernel binds them as `solids`.

struct Solids {
    // The lowest and highest solid cell by axis. With no solids, `low` is above `high`.
    low: vec3i,
    // Each row starts a new word, and the lowest bit is the lowest x.
    words_in_row: i32,
    high: vec3i,
    words: array<u32>,
}

// A cell outside the grid counts as the nearest one inside, so that a wall which reaches the edge
// has no way around it.
fn is_solid(at: vec3i) -> bool {
    let cell = nearest_cell(at);
    let row = cell.z * grid.cells.y + cell.y;
    let word = solids.words[row * solids.words_in_row + (cell.x >> 5u)];
    return ((word >> u32(cell.x & 31)) & 1u) != 0u;
}
