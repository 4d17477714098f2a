// Stands in for the preconditioner in plain conjugate gradients: z = r, and r · z.

@group(0) @binding(12) var<storage> residual: array<vec4f>;
@group(0) @binding(20) var<storage, read_write> preconditioned: array<vec4f>;

fn visit(at: vec3i) {
    let values = residual[quad_of(at)];
    preconditioned[quad_of(at)] = values;
    product += dot(values, values);
}
