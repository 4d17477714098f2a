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

struct ExprCorner { key: u32, offset: vec4f, shares: vec4f, rates: vec4f }

const EXPR_AXES = vec4u(0u, 1u, 2u, 3u);

fn expr_fade(t: vec4f) -> vec4f {
    return t * t * t * (t * (t * 6.0 - 15.0) + 10.0);
}

// Bit k of `sides` picks the side along axis k. Unused coordinates are 0.
fn expr_corner(seed: f32, point: vec4f, sides: u32) -> ExprCorner {
    let side = (vec4u(sides) >> EXPR_AXES) & vec4u(1u);
    let is_far = side == vec4u(1u);
    let keys = (bitcast<vec4u>(vec4i(floor(point))) + side) * EXPR_AXIS_STRIDES;
    let t = point - floor(point);
    let fade = expr_fade(t);
    let fade_slope = 30.0 * t * t * (t - 1.0) * (t - 1.0);
    return ExprCorner(
        expr_mix(expr_bits(seed)) + keys.x + keys.y + keys.z + keys.w,
        t - vec4f(side),
        select(1.0 - fade, fade, is_far),
        select(-fade_slope, fade_slope, is_far),
    );
}

fn expr_draw(hash: u32, shifts: vec4u) -> vec4f {
    return vec4f(bitcast<vec4i>(vec4u(hash) << shifts));
}

fn expr_noise(dimensions: u32, seed: f32, point: vec4f) -> f32 {
    var sum = 0.0;
    for (var sides = 0u; sides < (1u << dimensions); sides++) {
        let corner = expr_corner(seed, point, sides);
        let drawn = expr_draw(expr_mix(corner.key), EXPR_AXES * 8u);
        let direction = select(drawn, vec4f(), EXPR_AXES >= vec4u(dimensions));
        let gradient = direction * inverseSqrt(1.0 + dot(direction, direction));
        let shares = corner.shares;
        sum += shares.x * shares.y * shares.z * shares.w * dot(gradient, corner.offset);
    }
    return sum;
}

fn expr_curl(seed: f32, point: vec3f, time: f32) -> vec3f {
    var sum = vec3f();
    for (var sides = 0u; sides < 8u; sides++) {
        let corner = expr_corner(seed, vec4f(point, 0.0), sides);
        let clock = time + f32(corner.key >> 8u) / 16777216.0;
        let key = corner.key + bitcast<u32>(i32(floor(clock))) * EXPR_AXIS_STRIDES.w;
        let before = expr_mix(key);
        let after = expr_mix(key + EXPR_AXIS_STRIDES.w);
        let share = expr_fade(vec4f(clock - floor(clock)));
        let shifts = EXPR_AXES * 5u;
        let v = mix(expr_draw(before, shifts), expr_draw(after, shifts), share).xyz;
        let a = mix(expr_draw(before, shifts + 15u), expr_draw(after, shifts + 15u), share).xyz;
        let shares = corner.shares;
        let weight_gradient = corner.rates.xyz * shares.yxx * shares.zzy;
        let potential = EXPR_CURL_BALANCE * a + cross(v, corner.offset.xyz);
        sum += 2.0 * shares.x * shares.y * shares.z * v + cross(weight_gradient, potential);
    }
    return EXPR_CURL_SCALE * sum;
}
