//! Frame rates as the fractions that files store.

/// Whole rates are exact, and 23.976 and its kin become the broadcast fractions over 1001.
pub(crate) fn rate_as_fraction(fps: f64) -> (i32, u32) {
    let broadcast = (fps * 1.001).round();
    if fps.fract() == 0.0 {
        (fps as i32, 1)
    } else if (fps - broadcast / 1.001).abs() < 1e-4 * fps {
        ((broadcast * 1000.0) as i32, 1001)
    } else {
        ((fps * 1000.0).round() as i32, 1000)
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_broadcast_rates_are_over_1001() {
        let fractions = [24.0, 12.5, 29.97].map(super::rate_as_fraction);
        assert_eq!(fractions, [(24, 1), (12500, 1000), (30000, 1001)]);
    }
}
