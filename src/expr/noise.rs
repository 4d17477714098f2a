//! Gradient noise and curl noise, written plainly. They hash 32-bit integers and keep no tables,
//! so every back end finds the same lattice.

use glam::{Vec3, Vec4};

/// Odd numbers with unrelated bits, which spread each axis of the lattice over the hash's input.
pub(super) const AXIS_STRIDES: [u32; 4] = [0x9e37_79b1, 0x85eb_ca77, 0xc2b2_ae3d, 0x27d4_eb2f];
/// The multipliers of `lowbias32`, a mixer that Chris Wellons found by search.
pub(super) const MIXERS: [u32; 2] = [0x7feb_352d, 0x846c_a68b];
/// Scales the top 24 bits of a hash, which an `f32` holds exactly, into 0..1.
pub(super) const UNIT_PER_HASH: f32 = 1.0 / (1 << 24) as f32;
/// The size of the curl's constant potentials against its linear ones. The first stir between
/// lattice points and the second at them; at this ratio the flow is about as strong everywhere.
pub(super) const CURL_BALANCE: f32 = 0.8;
/// Gives the curl an RMS length of 1, by integrating its variance over a cell, from hashes of ±2³¹.
pub(super) const CURL_SCALE: f32 = 0.5866 / (1_u32 << 31) as f32;

/// Gradient noise (Perlin 2002) in two to four dimensions: each corner of the lattice cell holds
/// a ramp of unit slope through zero, and the ramps are blended.
pub(super) fn gradient(seed: f32, point: &[f32]) -> f32 {
    let ramp = |corner: Corner| {
        let hash = mix(corner.key);
        let component = |axis| if axis < point.len() { draw(hash, 8 * axis) } else { 0.0 };
        let direction = Vec4::from_array(std::array::from_fn(component));
        // The 1 matters only to the hash 0, which has no direction.
        let gradient = direction / (1.0 + direction.length_squared()).sqrt();
        corner.shares.element_product() * gradient.dot(corner.offset)
    };
    corners(seed, point).map(ramp).sum()
}

/// Curl noise (Bridson, Hourihan and Nordenstam 2007), which has no divergence. Each corner holds
/// the potential a + v × d at the offset d. Under the weight w, its curl is 2w·v + ∇w × (a + v × d).
pub(super) fn curl(seed: f32, point: Vec3, time: f32) -> Vec3 {
    let flow = |corner: Corner| {
        // Each corner draws new vectors once per unit of time, by a clock of its own, so that the
        // whole field has no beat.
        let clock = time + (corner.key >> 8) as f32 * UNIT_PER_HASH;
        let key = corner.key.wrapping_add(lattice_index(clock).wrapping_mul(AXIS_STRIDES[3]));
        let hashes = [key, key.wrapping_add(AXIS_STRIDES[3])].map(mix);
        let [v, a] = [[0, 5, 10], [15, 20, 25]].map(|shifts| {
            let [old, new] = hashes.map(|hash| Vec3::from(shifts.map(|shift| draw(hash, shift))));
            old.lerp(new, fade(clock - clock.floor()))
        });
        let (shares, rates) = (corner.shares, corner.rates.truncate());
        let weight_gradient =
            rates * Vec3::new(shares.y * shares.z, shares.x * shares.z, shares.x * shares.y);
        let potential = CURL_BALANCE * a + v.cross(corner.offset.truncate());
        2.0 * shares.element_product() * v + weight_gradient.cross(potential)
    };
    CURL_SCALE * corners(seed, &point.to_array()).map(flow).sum::<Vec3>()
}

/// A corner of the lattice cell around a point.
struct Corner {
    /// What to hash.
    key: u32,
    /// From the corner to the point.
    offset: Vec4,
    /// Their product is the corner's weight.
    shares: Vec4,
    /// The derivative of each share along its own axis.
    rates: Vec4,
}

fn corners(seed: f32, point: &[f32]) -> impl Iterator<Item = Corner> {
    (0..1_u32 << point.len()).map(move |sides| {
        let key = mix(bits(seed));
        let mut corner = Corner { key, offset: Vec4::ZERO, shares: Vec4::ONE, rates: Vec4::ZERO };
        for (axis, &coordinate) in point.iter().enumerate() {
            let side = (sides >> axis) & 1;
            let index = lattice_index(coordinate).wrapping_add(side);
            corner.key = corner.key.wrapping_add(index.wrapping_mul(AXIS_STRIDES[axis]));
            let t = coordinate - coordinate.floor();
            corner.offset[axis] = t - side as f32;
            (corner.shares[axis], corner.rates[axis]) = match side {
                0 => (1.0 - fade(t), -fade_slope(t)),
                _ => (fade(t), fade_slope(t)),
            };
        }
        corner
    })
}

fn lattice_index(coordinate: f32) -> u32 {
    (coordinate.floor() as i32).cast_unsigned()
}

/// One of several random numbers in ±2³¹ from one hash: each is led by different bits.
fn draw(hash: u32, shift: usize) -> f32 {
    (hash << shift).cast_signed() as f32
}

/// 6t⁵ − 15t⁴ + 10t³, whose first two derivatives vanish at 0 and 1.
fn fade(t: f32) -> f32 {
    t * t * t * (t * (t * 6.0 - 15.0) + 10.0)
}

fn fade_slope(t: f32) -> f32 {
    30.0 * (t * (t - 1.0)).powi(2)
}

/// A number in 0..1 that depends on every bit of both arguments.
pub(super) fn hash(a: f32, b: f32) -> f32 {
    let key = mix(bits(a).wrapping_add(AXIS_STRIDES[0])).wrapping_add(bits(b));
    (mix(key) >> 8) as f32 * UNIT_PER_HASH
}

/// Adding zero turns −0 into 0, so that equal numbers hash alike.
fn bits(x: f32) -> u32 {
    (x + 0.0).to_bits()
}

fn mix(mut key: u32) -> u32 {
    key = (key ^ (key >> 16)).wrapping_mul(MIXERS[0]);
    key = (key ^ (key >> 15)).wrapping_mul(MIXERS[1]);
    key ^ (key >> 16)
}
