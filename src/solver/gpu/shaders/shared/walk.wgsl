// Follows a line from face to face (Amanatides and Woo 1987), until `blocks(kind, cell)`.

struct Walk {
    is_blocked: bool,
    // The share of the line travelled before the obstacle.
    share: f32,
    // The cell before it, or else the cell in which the line ends.
    last_clear: vec3i,
}

// So that no component has an infinite reciprocal.
fn off_zero(line: vec3f) -> vec3f {
    return select(vec3f(1.0), vec3f(-1.0), line < vec3f()) * max(abs(line), vec3f(1e-30));
}

// Along `start + t·line` for `t` from `shares.x` to `shares.y`. Cell centres are at whole numbers,
// and the cell at the start is not tested.
fn walk(kind: i32, start: vec3i, line: vec3f, shares: vec2f) -> Walk {
    let step = vec3i(sign(off_zero(line)));
    let per_cell = 1.0 / abs(off_zero(line));
    let crossed = floor(abs(line) * shares.x + 0.5);
    var next = (crossed + 0.5) * per_cell;
    var way = Walk(false, 0.0, start + step * vec3i(crossed));
    // No line within the ghosts crosses more faces, and a NaN must not hang the device.
    for (var left = dot(grid.cells, vec3i(1)) + 6; left > 0 && !way.is_blocked; left--) {
        way.share = min(next.x, min(next.y, next.z));
        if way.share >= shares.y {
            break;
        }
        let across = select(select(Z, Y, next.y == way.share), X, next.x == way.share);
        way.is_blocked = blocks(kind, way.last_clear + across * step);
        if !way.is_blocked {
            way.last_clear += across * step;
            next += vec3f(across) * per_cell;
        }
    }
    return way;
}
