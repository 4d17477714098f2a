//! Rounding to half precision, as EXR and OpenVDB files store values.

use half::f16;
use half::slice::HalfFloatSliceExt;

/// Values converted at a time: few enough to stay on the stack.
const BATCH: usize = 512;

/// Rounds to nearest. Values too large for a half saturate, and NaN becomes zero.
pub(super) fn narrow(values: &[f32], halves: &mut [f16]) {
    const SIGN: u16 = 0x8000;
    halves.convert_from_f32_slice(values);
    for bits in halves.reinterpret_cast_mut() {
        let size = *bits & !SIGN;
        let saturated = (*bits & SIGN) | size.min(f16::MAX.to_bits());
        *bits = if size == 0 || size > f16::INFINITY.to_bits() { 0 } else { saturated };
    }
}

/// Replaces each value by what [`narrow`] would store.
pub(super) fn round(values: &mut [f32]) {
    let mut halves = [f16::ZERO; BATCH];
    for batch in values.chunks_mut(BATCH) {
        let halves = &mut halves[..batch.len()];
        narrow(batch, halves);
        halves.convert_to_f32_slice(batch);
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn halves_saturate_and_are_never_nan() {
        let mut values = [1e9, -1e9, f32::INFINITY, f32::NAN, 1.0004, -1e-9, -2.5];
        super::round(&mut values);
        let expected = [65504.0, -65504.0, 65504.0, 0.0, 1.0, 0.0, -2.5f32];
        assert_eq!(values.map(f32::to_bits), expected.map(f32::to_bits));
    }
}
