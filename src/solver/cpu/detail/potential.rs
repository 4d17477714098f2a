//! A random vector potential that repeats, whose curl has the spectrum of turbulence.
//!
//! It is a sum of plane waves, so it prefers no direction, and has none outside its band.

use std::f32::consts::TAU;

use glam::{IVec3, Vec3, Vec3A};
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg32;

use crate::grid::dense::indices;
use crate::tasks;

/// Samples in one period, along each axis.
pub(super) const PERIOD: usize = 48;
/// The first sample comes again after the last, so that interpolation need not wrap.
const SIDE: usize = PERIOD + 1;

/// The real and the imaginary part.
type Complex = [Vec3A; 2];

pub(super) struct Potential(Vec<Vec3A>);

impl Potential {
    /// Its wavelengths are from `shortest` to `longest` samples. Its curl, by central differences,
    /// has a root mean square of 1.
    pub fn new([shortest, longest]: [f32; 2], seed: u32) -> Self {
        let mut random = Pcg32::seed_from_u64(seed.into());
        let (period, mut curl_squared) = (IVec3::splat(PERIOD as i32), 0.0);
        let wave = |index: IVec3| {
            let cycles = ((index + period / 2) % period - period / 2).as_vec3() / PERIOD as f32;
            if !(longest.recip()..=shortest.recip()).contains(&cycles.length()) {
                return Complex::default();
            }
            // Kolmogorov's E(k) ∝ k^(−5/3) gives each wave a speed of k^(−11/6). The curl of a wave
            // is `slope` × it.
            let slope = Vec3A::from(cycles.map(|part| (TAU * part).sin()));
            let size = cycles.length().powf(-11.0 / 6.0) / slope.length();
            let parts =
                [0; 2].map(|_| Vec3A::from([0; 3].map(|_| random.random_range(-size..size))));
            curl_squared +=
                parts.iter().map(|&part| slope.cross(part).length_squared()).sum::<f32>();
            parts
        };
        let waves: Vec<_> = indices(IVec3::ZERO, period).map(wave).collect();
        let sums = (0..3).fold(waves, |waves, _| transformed(&waves));
        let scale = (0.5 * curl_squared).sqrt().recip();
        let sample = |index: IVec3| {
            let [x, y, z] = (index % period).to_array().map(|part| part as usize);
            sums[(z * PERIOD + y) * PERIOD + x][0] * scale
        };
        Self(indices(IVec3::ZERO, period + 1).map(sample).collect())
    }

    /// Interpolated linearly.
    #[inline(always)]
    pub fn at(&self, point: Vec3A) -> Vec3A {
        let periods = point * (1.0 / PERIOD as f32);
        let within = (periods - periods.floor()) * PERIOD as f32;
        let low = within.floor().min(Vec3A::splat(PERIOD as f32 - 1.0));
        let strides = Vec3A::new(1.0, SIDE as f32, (SIDE * SIDE) as f32);
        let corners = &self.0[low.dot(strides) as u32 as usize..][..SIDE * SIDE + SIDE + 2];
        let Vec3 { x, y, z } = (within - low).into();
        let lerp = |from: Vec3A, to: Vec3A, share: f32| from + (to - from) * share;
        let line = |start: usize| lerp(corners[start], corners[start + 1], x);
        let plane = |start: usize| lerp(line(start), line(start + SIDE), y);
        lerp(plane(0), plane(SIDE * SIDE), z)
    }
}

/// The inverse Fourier transform along the fastest axis, which then becomes the slowest.
fn transformed(waves: &[Complex]) -> Vec<Complex> {
    let turns: [_; PERIOD] =
        std::array::from_fn(|step| (TAU * step as f32 / PERIOD as f32).sin_cos());
    let at = |place: usize| {
        waves.as_chunks::<PERIOD>().0.iter().map(move |line| {
            let mut sum = Complex::default();
            for (cycles, &[real, imaginary]) in line.iter().enumerate() {
                let (sin, cos) = turns[cycles * place % PERIOD];
                sum =
                    [sum[0] + real * cos - imaginary * sin, sum[1] + real * sin + imaginary * cos];
            }
            sum
        })
    };
    tasks::map(0..PERIOD, |z| Vec::from_iter(at(z))).concat()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_curl_has_unit_strength_in_all_directions_alike_and_repeats() {
        let potential = Potential::new([3.0, 8.0], 5);
        let curl = |at: IVec3| {
            let [dx, dy, dz] = Vec3A::AXES.map(|step| {
                potential.at(at.as_vec3a() + step) - potential.at(at.as_vec3a() - step)
            });
            0.5 * Vec3A::new(dy.z - dz.y, dz.x - dx.z, dx.y - dy.x)
        };
        let all = indices(IVec3::ZERO, IVec3::splat(PERIOD as i32));
        let power = all.map(|at| curl(at).powf(2.0)).sum::<Vec3A>() / PERIOD.pow(3) as f32;
        assert!(power.abs_diff_eq(Vec3A::splat(1.0 / 3.0), 0.02), "{power}");
        let point = Vec3A::new(47.6, -0.3, 11.2);
        let again = potential.at(point + Vec3A::new(-96.0, 48.0, 144.0));
        assert!(again.abs_diff_eq(potential.at(point), 1e-3), "{again}");
    }
}
