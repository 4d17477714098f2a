//! How smoke and matte surfaces turn light.

use std::f32::consts::{FRAC_1_PI, PI, TAU};

use glam::{Vec2, Vec3A};

/// Henyey and Greenstein (1941). `g`, in (-1, 1), is the mean cosine: positive scatters forward.
#[derive(Clone, Copy, Debug)]
pub(super) struct HenyeyGreenstein {
    pub g: f32,
}

impl HenyeyGreenstein {
    /// Probability per steradian. `cos_turn` compares the directions of travel before and after
    /// scattering, so 1 is straight on.
    #[inline]
    pub fn pdf(self, cos_turn: f32) -> f32 {
        let base = (1.0 + self.g * (self.g - 2.0 * cos_turn)).max(self.least_base());
        (1.0 - self.g * self.g) / (4.0 * PI * base * base.sqrt())
    }

    /// The least that 1 + g² − 2g·cos can be, which rounding would undercut as |g| nears 1.
    #[inline]
    pub fn least_base(self) -> f32 {
        (1.0 - self.g.abs()).powi(2)
    }

    /// The cosine below which a share `u` of the turns lie.
    ///
    /// The usual inverse divides by g. Multiplied out as here, it also holds at g = 0.
    #[inline]
    pub fn cos_turn(self, u: f32) -> f32 {
        let (g, even) = (self.g, 2.0 * u - 1.0);
        let bent = (even + g) / (1.0 + g * even);
        (bent + 0.5 * g * (1.0 - bent * bent)).clamp(-1.0, 1.0)
    }
}

/// The directions from which a point passes light on along a path, and how much from each.
#[derive(Clone, Copy, Debug)]
pub(super) enum Lobe {
    /// `onward` is the way that the path was going.
    Smoke { phase: HenyeyGreenstein, onward: Vec3A },
    /// Lambert's cosine law, on the side of `normal`.
    Matte { normal: Vec3A },
}

impl Lobe {
    /// Per steradian: both the share that is passed on and the density of [`Lobe::sample`].
    #[inline]
    pub fn pdf(&self, direction: Vec3A) -> f32 {
        match *self {
            Self::Smoke { phase, onward } => phase.pdf(onward.dot(direction)),
            Self::Matte { normal } => normal.dot(direction).max(0.0) * FRAC_1_PI,
        }
    }

    #[inline]
    pub fn sample(&self, u: Vec2) -> Vec3A {
        match *self {
            Self::Smoke { phase, onward } => turn(onward, phase.cos_turn(u.x), u.y),
            Self::Matte { normal } => turn(normal, (1.0 - u.x).sqrt(), u.y),
        }
    }
}

/// A place where a path scatters.
#[derive(Clone, Copy, Debug)]
pub(super) struct Vertex {
    pub point: Vec3A,
    pub lobe: Lobe,
    pub albedo: Vec3A,
}

/// The direction at a given cosine to `axis`, a share `around` of the way round it.
#[inline]
pub(super) fn turn(axis: Vec3A, cos: f32, around: f32) -> Vec3A {
    let (across, up) = axis.any_orthonormal_pair();
    let side = Vec2::from_angle(TAU * around) * (1.0 - cos * cos).sqrt();
    let turned = axis * cos + across * side.x + up * side.y;
    // One Newton step toward length 1, so that rounding cannot build up along a path.
    turned * (1.5 - 0.5 * turned.length_squared())
}

/// The direction that two uniform numbers pick, evenly over the sphere.
#[inline]
pub(super) fn on_sphere(u: Vec2) -> Vec3A {
    turn(Vec3A::Y, 2.0 * u.x - 1.0, u.y)
}

#[cfg(test)]
mod tests {
    use super::*;

    const STEPS: u32 = 200_000;

    fn mean(f: impl Fn(f32) -> f32) -> f32 {
        let at = |step| f64::from(f((step as f32 + 0.5) / STEPS as f32));
        ((0..STEPS).map(at).sum::<f64>() / f64::from(STEPS)) as f32
    }

    fn integrate_over_sphere(f: impl Fn(f32) -> f32) -> f32 {
        4.0 * PI * mean(|u| f(2.0 * u - 1.0))
    }

    #[test]
    fn the_phase_function_integrates_to_one_with_mean_cosine_g() {
        for g in [-0.7, 0.0, 0.3, 0.8] {
            let phase = HenyeyGreenstein { g };
            assert!((integrate_over_sphere(|cos| phase.pdf(cos)) - 1.0).abs() < 1e-4);
            assert!((integrate_over_sphere(|cos| cos * phase.pdf(cos)) - g).abs() < 1e-4);
        }
    }

    #[test]
    fn forward_is_729_times_backward_at_g_of_four_fifths() {
        let phase = HenyeyGreenstein { g: 0.8 };
        assert!((phase.pdf(1.0) / phase.pdf(-1.0) - 729.0).abs() < 0.1);
    }

    #[test]
    fn sampled_turns_have_the_legendre_moments_g_and_g_squared() {
        for g in [-0.9, 0.0, 1e-5, 0.5, 0.95] {
            let phase = HenyeyGreenstein { g };
            assert!((mean(|u| phase.cos_turn(u)) - g).abs() < 1e-4);
            assert!((mean(|u| 1.5 * phase.cos_turn(u).powi(2) - 0.5) - g * g).abs() < 1e-4);
        }
    }
}
