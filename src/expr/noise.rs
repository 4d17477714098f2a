//! Gradient noise (Perlin 2002), written plainly. It hashes 32-bit integers and keeps no tables,
//! so every back end finds the same lattice.

/// Odd numbers with unrelated bits, which spread each axis of the lattice over the hash's input.
pub(super) const AXIS_STRIDES: [u32; 4] = [0x9e37_79b1, 0x85eb_ca77, 0xc2b2_ae3d, 0x27d4_eb2f];
/// The multipliers of `lowbias32`, a mixer that Chris Wellons found by search.
pub(super) const MIXERS: [u32; 2] = [0x7feb_352d, 0x846c_a68b];
/// Scales the top 24 bits of a hash, which an `f32` holds exactly, into 0..1.
pub(super) const UNIT_PER_HASH: f32 = 1.0 / (1 << 24) as f32;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Noise {
    /// From 2 to 4.
    pub dimensions: usize,
    /// The axis to differentiate along; `None` gives the noise itself.
    pub slope: Option<usize>,
}

impl Noise {
    /// Each corner of the lattice cell holds a ramp of unit slope through zero; this blends them.
    pub(super) fn at(self, seed: f32, point: &[f32]) -> f32 {
        let mut sum = 0.0;
        for corner in 0..1_u32 << self.dimensions {
            let mut key = mix(bits(seed));
            let mut offset = [0.0; 4];
            let (mut weight, mut weight_slope) = (1.0, 1.0);
            for (axis, &coordinate) in point.iter().enumerate() {
                let side = (corner >> axis) & 1;
                let index = (coordinate.floor() as i32 as u32).wrapping_add(side);
                key = key.wrapping_add(index.wrapping_mul(AXIS_STRIDES[axis]));
                let t = coordinate - coordinate.floor();
                offset[axis] = t - side as f32;
                let (share, share_slope) = if side == 1 {
                    (fade(t), fade_slope(t))
                } else {
                    (1.0 - fade(t), -fade_slope(t))
                };
                weight *= share;
                weight_slope *= if self.slope == Some(axis) { share_slope } else { share };
            }
            let gradient = self.gradient(mix(key));
            let ramp = gradient.dot(offset.into());
            sum += match self.slope {
                None => weight * ramp,
                Some(axis) => weight_slope * ramp + weight * gradient[axis],
            };
        }
        sum
    }

    /// A unit vector, each of whose components is led by one byte of the hash.
    fn gradient(self, hash: u32) -> glam::Vec4 {
        let component =
            |axis| if axis < self.dimensions { (hash << (8 * axis)) as i32 as f32 } else { 0.0 };
        let direction = glam::Vec4::from_array(std::array::from_fn(component));
        // The 1 matters only to the hash 0, which has no direction.
        direction / (1.0 + direction.length_squared()).sqrt()
    }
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
