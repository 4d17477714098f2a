// One pass of a front through fuel, as `Front::warmed` has it.

struct Front {
    ignition: f32,
    warming: f32,
}

@group(0) @binding(1) var<uniform> front: Front;
@group(0) @binding(10) var<storage> fuel: array<f32>;
@group(0) @binding(11) var<storage> temperature: array<f32>;
@group(0) @binding(20) var<storage, read_write> warmed: array<f32>;

const SITE = vec3i();

fn is_hot(cell: vec3i) -> f32 {
    return f32(all(cell == nearest_cell(cell)) && temperature[index_of(cell)] >= front.ignition);
}

fn may_light(cell: vec3i) -> bool {
    let index = index_of(cell);
    return all(cell == nearest_cell(cell)) && fuel[index] >= LEANEST
        && temperature[index] < front.ignition;
}

fn hot_share(cell: vec3i) -> f32 {
    if !may_light(cell) {
        return is_hot(cell);
    }
    let below = vec3f(is_hot(cell - X), is_hot(cell - Y), is_hot(cell - Z));
    let above = vec3f(is_hot(cell + X), is_hot(cell + Y), is_hot(cell + Z));
    let lacking = front.ignition - temperature[index_of(cell)];
    return 1.0 - lacking / max(front.warming * length(max(below, above)), lacking);
}

fn visit(cell: vec3i) {
    var own = temperature[index_of(cell)];
    if may_light(cell) {
        let below = vec3f(hot_share(cell - X), hot_share(cell - Y), hot_share(cell - Z));
        let above = vec3f(hot_share(cell + X), hot_share(cell + Y), hot_share(cell + Z));
        own = min(own + front.warming * length(max(below, above)), front.ignition);
    }
    warmed[index_of(cell)] = own;
}
