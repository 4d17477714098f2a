// How far `conservation` may change a cell. The kernel binds `after`.

// To fall, and to rise.
fn room_of(cell: vec3i) -> vec2f {
    let value = after[index_of(cell)];
    if value == 0.0 || is_solid(cell) {
        return vec2f();
    }
    var low = value;
    var high = value;
    for (var side = 0; side < 6; side++) {
        let other = nearest_cell(cell + unit(side / 2) * (side % 2 * 2 - 1));
        if !is_solid(other) {
            low = min(low, after[index_of(other)]);
            high = max(high, after[index_of(other)]);
        }
    }
    return min(vec2f(value - low, high - value), vec2f(abs(value)));
}
