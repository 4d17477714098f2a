// MacCormack's correction and its limiter. What is resampled is the semi-Lagrangian value.

@group(0) @binding(14) var<storage> original: array<f32>;
// Comes in holding the indices that `fetch` left, and goes out holding the values' bits.
@group(0) @binding(20) var<storage, read_write> results: array<i32>;

fn original_square(index: i32) -> vec4f {
    let above = index + grid.row;
    return vec4f(original[index], original[index + 1], original[above], original[above + 1]);
}

fn visit(at: vec3i) {
    let index = index_of(at);
    let source = results[index];
    var value = resampled[index];
    if !IS_SMOKE || source != UNCORRECTED {
        let bounds = range(original_square(source), original_square(source + grid.plane));
        let returned = resample(locate(at, trace(at, 1.0)));
        let corrected = value + 0.5 * (original[index] - returned);
        value = select(value, corrected, bounds.x <= corrected && corrected <= bounds.y);
    }
    results[index] = bitcast<i32>(value);
}
