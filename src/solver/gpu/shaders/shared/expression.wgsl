// What a scene's expressions need around them. The kernel binds their `constants`.

struct Placement {
    first_center: vec3f,
    cell_size: f32,
    // For a component of a designed flow: one cell along its axis.
    step: vec3f,
}

@group(0) @binding(1) var<uniform> placement: Placement;

fn expr_constant(index: u32) -> f32 {
    return constants[index];
}

fn world(at: vec3i) -> vec3f {
    let first = placement.first_center - 0.5 * placement.step * placement.cell_size;
    return first + vec3f(at) * placement.cell_size;
}

// The host looks at this mark, and finds the place and the words for the message.
fn checked(value: vec3f) -> vec3f {
    if !is_finite(value) {
        atomicStore(&maxima.fault, 1u);
    }
    return value;
}
