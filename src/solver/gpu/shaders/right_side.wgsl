// b = target − outflow − A (given × pressure): what would be short after the last pressure's push.

struct Numbers {
    target_scale: f32,
    given: f32,
}

@group(0) @binding(1) var<uniform> numbers: Numbers;
@group(0) @binding(15) var<storage> pressure: array<vec4f>;
@group(0) @binding(20) var<storage, read_write> right_side: array<vec4f>;

fn operand(at: vec3i) -> vec4f {
    return pressure[quad_of(at)];
}

fn visit(at: vec3i) {
    right_side[quad_of(at)] = shortfall(at, velocities(at)) - numbers.given * apply(at).ax;
}

fn finish(lane: u32, group: u32) {}
