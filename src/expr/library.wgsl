// The instructions that WGSL lacks, or defines otherwise than the expression language does.

// WGSL's own takes halves to the even neighbour.
fn expr_round(x: f32) -> f32 {
    let whole = trunc(x);
    return select(whole, whole + sign(x), abs(x - whole) >= 0.5);
}

fn expr_cbrt(x: f32) -> f32 {
    return select(sign(x) * pow(abs(x), 1.0 / 3.0), x, x == 0.0);
}

fn expr_log10(x: f32) -> f32 {
    return log2(x) / log2(10.0);
}

// Some drivers divide one overflowing exponential by another.
fn expr_tanh(x: f32) -> f32 {
    return select(tanh(x), sign(x), abs(x) > 20.0);
}

// The usual log(x + sqrt(x² + 1)) cancels for negative x.
fn expr_asinh(x: f32) -> f32 {
    return sign(x) * asinh(abs(x));
}

// WGSL's own is undefined unless the base is positive. Whole powers of whole numbers stay whole.
fn expr_pow(base: f32, exponent: f32) -> f32 {
    if exponent == 0.0 {
        return 1.0;
    }
    if base == 0.0 {
        return select(1.0 / base, 0.0, exponent > 0.0);
    }
    var size = pow(abs(base), exponent);
    if exponent != floor(exponent) {
        return select(size, sqrt(base), base < 0.0);
    }
    if exponent > 0.0 && base == floor(base) {
        size = round(size);
    }
    return select(size, -size, base < 0.0 && fract(exponent / 2.0) != 0.0);
}

// WGSL's own is undefined at the origin.
fn expr_atan2(y: f32, x: f32) -> f32 {
    return select(atan2(y, x), 0.0, x == 0.0 && y == 0.0);
}

// The rest is the twin of noise.rs.

fn expr_mix(input: u32) -> u32 {
    var key = (input ^ (input >> 16u)) * EXPR_MIXERS.x;
    key = (key ^ (key >> 15u)) * EXPR_MIXERS.y;
    return key ^ (key >> 16u);
}

// −0 is told by its bits, since a compiler may take it for 0 and drop a test on the number.
fn expr_bits(x: f32) -> u32 {
    let bits = bitcast<u32>(x);
    return select(bits, 0u, bits == 0x80000000u);
}

fn expr_hash(a: f32, b: f32) -> f32 {
    let key = expr_mix(expr_bits(a) + EXPR_AXIS_STRIDES.x) + expr_bits(b);
    return f32(expr_mix(key) >> 8u) / 16777216.0;
}

// `slope` is the axis to differentiate along, or 4 for none. Unused coordinates are 0.
fn expr_noise(dimensions: u32, slope: u32, seed: f32, point: vec4f) -> f32 {
    let axes = vec4u(0u, 1u, 2u, 3u);
    let is_used = axes < vec4u(dimensions);
    let is_slope = axes == vec4u(slope);
    let cell = bitcast<vec4u>(vec4i(floor(point)));
    let t = point - floor(point);
    let fade = t * t * t * (t * (t * 6.0 - 15.0) + 10.0);
    let fade_slope = 30.0 * t * t * (t - 1.0) * (t - 1.0);
    let seed_key = expr_mix(expr_bits(seed));
    var sum = 0.0;
    for (var corner = 0u; corner < (1u << dimensions); corner++) {
        let side = (vec4u(corner) >> axes) & vec4u(1u);
        let is_far = side == vec4u(1u);
        let keys = (cell + side) * EXPR_AXIS_STRIDES;
        let hash = expr_mix(seed_key + keys.x + keys.y + keys.z + keys.w);
        let direction = select(vec4f(), vec4f(bitcast<vec4i>(vec4u(hash) << (axes * 8u))), is_used);
        let gradient = direction * inverseSqrt(1.0 + dot(direction, direction));
        let share = select(1.0 - fade, fade, is_far);
        let rate = select(share, select(-fade_slope, fade_slope, is_far), is_slope);
        sum += rate.x * rate.y * rate.z * rate.w * dot(gradient, t - vec4f(side));
        sum += share.x * share.y * share.z * share.w * dot(gradient, vec4f(is_slope));
    }
    return sum;
}
