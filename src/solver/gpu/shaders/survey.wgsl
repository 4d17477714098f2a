// Finds the top speed along each axis, and the largest |outflow − target| of an air cell.

struct Numbers {
    target_scale: f32,
}

@group(0) @binding(1) var<uniform> numbers: Numbers;
@group(0) @binding(20) var<storage, read_write> maxima: Maxima;

// The three speeds, and the excess.
var<private> largest: vec4u;
var<workgroup> group_largest: array<atomic<u32>, 4>;

fn top_speed(at: vec3i, low: vec4f, high: vec4f) -> u32 {
    return greatest(max(magnitudes(inside(at, low)), magnitudes(inside(at, high))));
}

fn visit(at: vec3i) {
    let flow = velocities(at);
    largest = max(largest, vec4u(
        top_speed(at, flow.low[0], flow.high[0]),
        top_speed(at, flow.low[1], flow.high[1]),
        top_speed(at, flow.low[2], flow.high[2]),
        greatest(magnitudes(shortfall(at, flow))),
    ));
}

fn finish(lane: u32, group: u32) {
    atomicMax(&group_largest[0], largest.x);
    atomicMax(&group_largest[1], largest.y);
    atomicMax(&group_largest[2], largest.z);
    atomicMax(&group_largest[3], largest.w);
    workgroupBarrier();
    if lane < 3u {
        atomicMax(&maxima.speeds[lane], atomicLoad(&group_largest[lane]));
    } else if lane == 3u {
        atomicMax(&maxima.excess, atomicLoad(&group_largest[3]));
    }
}
