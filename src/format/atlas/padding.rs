//! Carries values out past the edge of the smoke, so that an engine's filtering blends in no black.

use glam::{Vec2, Vec3, Vec4};

/// The mean at each pixel of a sum of values and their weight. One with no weight takes it from a
/// picture of half the size, which is padded in turn ("pull-push": Gortler et al. 1996).
pub(super) fn padded(sums: &[Vec4], width: usize) -> Vec<Vec3> {
    let mean = |sum: &Vec4| (sum.w > 0.0).then(|| sum.truncate() / sum.w);
    if sums.len() == 1 {
        return vec![mean(&sums[0]).unwrap_or_default()];
    }
    let [across, down] = [width, sums.len() / width].map(|side| side.div_ceil(2));
    let mut halved = vec![Vec4::ZERO; across * down];
    for (at, sum) in sums.iter().enumerate() {
        halved[at / width / 2 * across + at % width / 2] += *sum;
    }
    let coarse = padded(&halved, across);
    let bilinear = |at: usize| {
        let place = Vec2::new((at % width) as f32, (at / width) as f32) / 2.0 - 0.25;
        let place = place.max(Vec2::ZERO);
        let value = |right: usize, below: usize| {
            let (x, y) = (place.x as usize + right, place.y as usize + below);
            coarse[y.min(down - 1) * across + x.min(across - 1)]
        };
        let row = |below| value(0, below).lerp(value(1, below), place.x.fract());
        row(0).lerp(row(1), place.y.fract())
    };
    sums.iter().enumerate().map(|(at, sum)| mean(sum).unwrap_or_else(|| bilinear(at))).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn known_pixels_stay_and_the_others_take_after_the_nearest() {
        let (width, mut sums) = (21, vec![Vec4::ZERO; 21 * 9]);
        assert_eq!(padded(&sums, width), [Vec3::ZERO; 21 * 9]);
        (sums[4 * width + 2], sums[4 * width + 18]) =
            (Vec3::X.extend(1.0) * 0.5, Vec3::Y.extend(1.0));
        let means = padded(&sums, width);
        assert_eq!([2, 18].map(|x| means[4 * width + x]), [Vec3::X, Vec3::Y]);
        assert!(means[4 * width + 3].x > 0.8 && means[3 * width + 18].y > 0.8);
        assert!(means.iter().all(|mean| (mean.element_sum() - 1.0).abs() < 1e-5));
    }
}
