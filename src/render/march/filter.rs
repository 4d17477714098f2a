//! Weighted means of light over the lattice.

use glam::Vec4;

use super::lattice::Lattice;
use crate::render::volume::Node;

/// A Gaussian over bins, taken axis by axis.
pub(super) struct Filter {
    /// Bins along a brick, and those that are needed on each side of it.
    pub side: i32,
    pub margin: i32,
    /// For each place along an axis: its bins, and their weights.
    pub taps: Vec<Vec<(usize, f32)>>,
}

impl Filter {
    /// The weighted mean radiance at each place of a slot's brick, x fastest.
    pub fn means(
        &self,
        lattice: &Lattice,
        slot: usize,
        bins: &[Node],
    ) -> impl Iterator<Item = Vec4> {
        let window = lattice.tree.window(slot, bins, self.side, self.margin);
        let sums = (0..3).fold(window, |values, _| self.along_rows(&values));
        sums.into_iter().map(|sum| Vec4::from(sum).with_w(0.0) / sum[3].max(f32::MIN_POSITIVE))
    }

    /// Filters along the fastest axis and makes it the slowest, so three passes do every axis.
    fn along_rows(&self, values: &[Node]) -> Vec<Node> {
        let width = (self.side + 2 * self.margin) as usize;
        let mut filtered = vec![[0.0; 4]; values.len() / width * self.taps.len()];
        for (taps, filtered) in
            self.taps.iter().zip(filtered.chunks_exact_mut(values.len() / width))
        {
            for &(bin, weight) in taps {
                for (sum, value) in filtered.iter_mut().zip(values[bin..].iter().step_by(width)) {
                    *sum = (Vec4::from(*sum) + Vec4::from(*value) * weight).into();
                }
            }
        }
        filtered
    }
}
