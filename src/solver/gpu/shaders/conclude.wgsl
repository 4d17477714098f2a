// The arithmetic between the passes of conjugate gradients (Hestenes and Stiefel 1952).

struct Numbers {
    phase: f32,
    // How many `parts` the pass before left.
    count: f32,
    // The solve is done when no residual is above this.
    aim: f32,
    iteration_limit: f32,
    is_multigrid: f32,
}

@group(0) @binding(1) var<uniform> numbers: Numbers;
@group(0) @binding(10) var<storage> parts: array<f32>;
@group(0) @binding(20) var<storage, read_write> progress: Progress;
@group(0) @binding(21) var<storage, read_write> maxima: Maxima;

const LANES = 256u;
const AFTER_PRECONDITIONER = 0.0;
const AFTER_TURN = 1.0;

// In a sealed region, rounding slowly gives the residual a mean, which no pressure can remove and
// which multigrid magnifies. The next round recomputes the residual, and is free of it.
fn has_rebounded(largest: f32) -> bool {
    if progress.iterations == 0u {
        progress.first = largest;
        progress.least = largest;
    }
    progress.least = min(progress.least, largest);
    let has_fallen = progress.least < 0.01 * progress.first;
    return numbers.is_multigrid != 0.0 && has_fallen && largest > 2.0 * progress.least;
}

fn is_over(largest: f32) -> bool {
    let is_stuck = has_rebounded(largest) || !is_finite(vec3f(largest)) || progress.length == 0.0;
    let is_last = progress.iterations + 1u >= u32(numbers.iteration_limit);
    return largest <= numbers.aim || is_stuck || is_last;
}

@compute @workgroup_size(LANES)
fn main(@builtin(local_invocation_index) lane: u32) {
    var term = 0.0;
    for (var part = lane; part < u32(numbers.count); part += LANES) {
        term += parts[part];
    }
    let product = workgroup_sum(lane, term);
    if lane != 0u || progress.is_done != 0u {
        return;
    }
    if numbers.phase == AFTER_PRECONDITIONER {
        progress.kept = select(product / progress.alignment, 0.0, progress.iterations == 0u);
        progress.alignment = product;
    } else if numbers.phase == AFTER_TURN {
        progress.length = select(progress.alignment / product, 0.0, product == 0.0);
    } else {
        progress.is_done = u32(is_over(bitcast<f32>(atomicExchange(&maxima.residual, 0u))));
        progress.iterations++;
    }
}
