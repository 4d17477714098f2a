// Adds one of the scene's forces, weakened where an obstacle lies upstream.
//
// Before this text come `pull`, and the distance and effect of each kind of shadow.

@group(0) @binding(13) var<storage> density: array<f32>;
@group(0) @binding(14) var<storage> temperature: array<f32>;
@group(0) @binding(15) var<storage> solids: Solids;
@group(0) @binding(16) var<storage> constants: array<f32>;
// Without fire, another grid stands in for these.
@group(0) @binding(17) var<storage> fuel: array<f32>;
@group(0) @binding(18) var<storage> flame: array<f32>;
@group(0) @binding(20) var<storage, read_write> along_x: array<f32>;
@group(0) @binding(21) var<storage, read_write> along_y: array<f32>;
@group(0) @binding(22) var<storage, read_write> along_z: array<f32>;
@group(0) @binding(23) var<storage, read_write> maxima: Maxima;

const SITE = vec3i();
const COLLIDER = 0;
const SMOKE = 1;
const NO_HIT = 1e30;

fn blocks(kind: i32, cell: vec3i) -> bool {
    if kind == COLLIDER {
        return is_solid(cell);
    }
    return density[index_of(nearest_cell(cell))] >= DENSE_SMOKE;
}

// How many cells a ray from a cell's centre goes before it enters an obstacle, all of which lie
// between the cells `low` and `high`.
fn distance_along(
    kind: i32,
    start: vec3i,
    direction: vec3f,
    metres: f32,
    low: vec3i,
    high: vec3i,
) -> f32 {
    let to_low = (vec3f(low - start) - 0.5) / off_zero(direction);
    let to_high = (vec3f(high - start) + 0.5) / off_zero(direction);
    let enters = min(to_low, to_high);
    let leaves = max(to_low, to_high);
    // Both margins keep rounding from deciding which side of the bounds a point is on.
    let distances = vec2f(
        max(max(enters.x, max(enters.y, enters.z)) - 0.01, 0.0),
        min(min(leaves.x, min(leaves.y, leaves.z)) - 0.01, metres / placement.cell_size),
    );
    if low.x > high.x || distances.x >= distances.y {
        return NO_HIT;
    }
    let way = walk(kind, start, direction, distances);
    return select(NO_HIT, way.share, way.is_blocked);
}

// The nearer kind of obstacle wins.
fn unshadowed_share(cell: vec3i, point: ExprPoint, force: vec3f) -> f32 {
    let collider = checked(vec3f(collider_distance(point).x, collider_effect(point).x, 0.0));
    let smoke = checked(vec3f(smoke_distance(point).x, smoke_effect(point).x, 0.0));
    if dot(force, force) == 0.0 {
        return 1.0;
    }
    let upstream = -normalize(force);
    let to_collider = distance_along(COLLIDER, cell, upstream, collider.x, solids.low, solids.high);
    let to_smoke = distance_along(SMOKE, cell, upstream, smoke.x, vec3i(), grid.cells - 1);
    let effect = select(smoke.y, collider.y, to_collider <= to_smoke);
    return select(1.0, 1.0 - effect, min(to_collider, to_smoke) < NO_HIT);
}

fn visit(cell: vec3i) {
    let index = index_of(cell);
    let velocity = centered_velocity(index);
    let fire = select(vec2f(), vec2f(fuel[index], flame[index]), HAS_FIRE);
    let point = ExprPoint(world(cell), velocity, density[index], temperature[index], fire.x, fire.y);
    var force = checked(pull(point));
    if IS_SHADOWED {
        force *= unshadowed_share(cell, point, force);
    }
    along_x[index] += force.x;
    along_y[index] += force.y;
    along_z[index] += force.z;
}
