//! A number from 0 to 1 in one byte, for tables that photons read at random.

/// It has eight steps to each halving, down to 2⁻³¹. The bytes are ordered as the numbers are.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Share(u8);

/// The bits of a float that are dropped, and what is left of the largest that is taken as zero.
const DROPPED: u32 = 20;
const LEAST: u32 = (1_f32.to_bits() >> DROPPED) - u8::MAX as u32;

impl Share {
    pub const NONE: Self = Self(0);

    #[inline]
    pub fn new(number: f32) -> Self {
        let rounded = (number.clamp(0.0, 1.0).abs().to_bits() + (1 << (DROPPED - 1))) >> DROPPED;
        Self(rounded.saturating_sub(LEAST) as u8)
    }

    #[inline]
    pub fn get(self) -> f32 {
        f32::from_bits(((u32::from(self.0) + LEAST) << DROPPED) * u32::from(self.0 > 0))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_share_is_within_a_sixteenth_of_its_number_and_keeps_zero_and_one() {
        for number in (0..2000).map(|step| 0.99_f32.powi(step)) {
            assert!((Share::new(number).get() / number - 1.0).abs() <= 1.0 / 16.0, "{number}");
        }
        assert_eq!([0.0, 1e-20, 1.0].map(|it| Share::new(it).get()), [0.0, 0.0, 1.0]);
    }
}
