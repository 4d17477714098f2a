// Sets one component of the velocity from `designed`, which comes before this text.

@group(0) @binding(10) var<storage> constants: array<f32>;
@group(0) @binding(20) var<storage, read_write> component: array<f32>;
@group(0) @binding(21) var<storage, read_write> maxima: Maxima;

const SITE = vec3i(1);

fn visit(face: vec3i) {
    if all(face < grid.cells + vec3i(placement.step)) {
        component[index_of(face)] = checked(designed(ExprPoint(world(face), vec3f(), 0.0, 0.0, 0.0, 0.0))).x;
    }
}
