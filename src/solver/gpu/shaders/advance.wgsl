// Moves the solution along the direction, and finds the largest residual that is left.

@group(0) @binding(12) var<storage> direction: array<vec4f>;
@group(0) @binding(20) var<storage, read_write> solution: array<vec4f>;
@group(0) @binding(21) var<storage, read_write> residual: array<vec4f>;
@group(0) @binding(22) var<storage, read_write> maxima: Maxima;

var<private> largest: u32;
var<workgroup> group_largest: atomic<u32>;

fn operand(at: vec3i) -> vec4f {
    return direction[quad_of(at)];
}

fn visit(at: vec3i) {
    let quad = quad_of(at);
    let step = apply(at);
    let left = residual[quad] - progress.length * step.ax;
    var so_far = vec4f();
    if progress.iterations > 0u {
        so_far = solution[quad];
    }
    solution[quad] = so_far + progress.length * step.x;
    residual[quad] = left;
    largest = max(largest, greatest(magnitudes(left)));
}

fn finish(lane: u32, group: u32) {
    atomicMax(&group_largest, largest);
    workgroupBarrier();
    if lane == 0u {
        atomicMax(&maxima.residual, atomicLoad(&group_largest));
    }
}
