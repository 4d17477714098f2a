//! One table of colours for a whole animation, and the dither between its entries.

use std::sync::atomic::{AtomicU64, Ordering};

use glam::Vec3A;

use crate::format::Picture;
use crate::format::view::dither;

/// The entry of the commonest colour, which is exact so that a plain background stays plain.
pub(super) const BACKGROUND: u8 = 0;
/// The entry that leaves a pixel as it was.
pub(super) const UNCHANGED: u8 = 255;
/// Colours whose [`Mix`] is remembered, as a power of two.
const REMEMBERED_BITS: u32 = 18;

/// Colours with how often each was seen.
pub(super) type Counts = Vec<([u8; 3], u32)>;

pub(super) struct Palette {
    colors: Vec<Vec3A>,
    /// Each holds a colour in its low half and that colour's mix in its high half.
    remembered: Vec<AtomicU64>,
}

/// Two entries, and the share of pixels, out of 256, that take the second.
type Mix = [u8; 3];

/// Counts the colours among a spread of a picture's pixels.
pub(super) fn count(picture: &Picture) -> Counts {
    const MOST_LOOKS: usize = 1 << 16;
    // An odd stride does not fall into step with the usual, even widths.
    let looked_at = picture.pixels.iter().step_by((picture.pixels.len() / MOST_LOOKS) | 1);
    merge(looked_at.map(|&[red, green, blue, _]| ([red, green, blue], 1)).collect())
}

fn merge(mut counts: Counts) -> Counts {
    counts
        .sort_unstable_by_key(|&([red, green, blue], _)| u32::from_be_bytes([0, red, green, blue]));
    let runs = counts.chunk_by(|a, b| a.0 == b.0);
    runs.map(|run| (run[0].0, run.iter().map(|(_, count)| count).sum())).collect()
}

pub(super) fn to_vector([red, green, blue]: [u8; 3]) -> Vec3A {
    Vec3A::new(red.into(), green.into(), blue.into())
}

impl Palette {
    /// Splits the cluster with the most squared error, until there is one for each entry.
    pub(super) fn choose(frames: Vec<Counts>) -> Self {
        let counts = merge(frames.concat());
        let commonest = counts.iter().max_by_key(|(_, count)| count).map_or([0; 3], |most| most.0);
        // The root of the count leaves some entries for small, bright features.
        let others = counts.iter().filter(|(color, _)| *color != commonest);
        let weighted = others.map(|&(color, count)| (to_vector(color), (count as f32).sqrt()));
        let mut clusters = Vec::from_iter(Cluster::of(weighted.collect()));
        while clusters.len() + 1 < usize::from(UNCHANGED) {
            clusters.sort_by(|a, b| a.error.element_sum().total_cmp(&b.error.element_sum()));
            let Some(widest) = clusters.pop_if(|widest| widest.members.len() > 1) else { break };
            let axis = widest.error.max_position();
            let (low, high) =
                widest.members.iter().partition(|(color, _)| color[axis] < widest.mean[axis]);
            clusters.extend([low, high].into_iter().filter_map(Cluster::of));
        }
        let means = clusters.iter().map(|cluster| cluster.mean.round());
        Self {
            colors: std::iter::once(to_vector(commonest)).chain(means).collect(),
            remembered: (0..1 << REMEMBERED_BITS).map(|_| AtomicU64::new(0)).collect(),
        }
    }

    /// All 256 entries. Those not in use are too far from any colour to be taken for it.
    pub(super) fn entries(&self) -> [Vec3A; 256] {
        std::array::from_fn(|entry| self.colors.get(entry).copied().unwrap_or(Vec3A::splat(-1e3)))
    }

    /// Red, green and blue of each entry, as the file holds them.
    pub(super) fn table(&self) -> Vec<u8> {
        self.entries().iter().flat_map(|color| color.to_array().map(|code| code as u8)).collect()
    }

    /// An entry for each pixel. The dither is ordered, so what stands still does not shimmer.
    pub(super) fn dither(&self, picture: &Picture) -> Vec<u8> {
        let mut entries = Vec::with_capacity(picture.pixels.len());
        for (y, row) in picture.pixels.chunks(picture.width).enumerate() {
            entries.extend(row.iter().enumerate().map(|(x, &[red, green, blue, _])| {
                let [near, far, share] = self.remembered_mix([red, green, blue]);
                if dither(x, y) * 256.0 < f32::from(share) { far } else { near }
            }));
        }
        entries
    }

    fn remembered_mix(&self, [red, green, blue]: [u8; 3]) -> Mix {
        let key = u32::from_le_bytes([red, green, blue, 1]);
        let slot =
            &self.remembered[(key.wrapping_mul(0x9E37_79B1) >> (32 - REMEMBERED_BITS)) as usize];
        let held = slot.load(Ordering::Relaxed);
        if held as u32 == key {
            let [.., near, far, share, _] = held.to_le_bytes();
            return [near, far, share];
        }
        let [near, far, share] = self.mix(to_vector([red, green, blue]));
        slot.store(
            u64::from_le_bytes([red, green, blue, 1, near, far, share, 0]),
            Ordering::Relaxed,
        );
        [near, far, share]
    }

    /// The nearest entry, and the partner whose blend with it comes closest without much grain.
    fn mix(&self, color: Vec3A) -> Mix {
        /// What the variance of a dither costs, against the same squared error in its mean.
        const GRAIN_COST: f32 = 0.2;
        let entries = || self.colors.iter().zip(0..=u8::MAX);
        let distances = entries().map(|(&entry, index)| (entry.distance_squared(color), index));
        let (mut least, near) = distances.min_by(|a, b| a.0.total_cmp(&b.0)).unwrap_or_default();
        let start = self.colors[usize::from(near)];
        let mut best = [near, near, 0];
        for (&end, far) in entries() {
            let (along, length_squared) =
                ((color - start).dot(end - start), end.distance_squared(start));
            if along > 0.0 {
                let share = along / length_squared;
                let grain = share * (1.0 - share) * length_squared;
                let cost = start.lerp(end, share).distance_squared(color) + GRAIN_COST * grain;
                if cost < least {
                    (least, best) = (cost, [near, far, (share * 256.0).round() as u8]);
                }
            }
        }
        best
    }
}

/// Weighted colours that will share an entry.
struct Cluster {
    members: Vec<(Vec3A, f32)>,
    mean: Vec3A,
    /// The weighted sum of squared distances from the mean, by channel.
    error: Vec3A,
}

impl Cluster {
    fn of(members: Vec<(Vec3A, f32)>) -> Option<Self> {
        // Sums are taken from one member, so that a channel in which all agree has no error.
        let &(origin, _) = members.first()?;
        let total: f32 = members.iter().map(|(_, weight)| weight).sum();
        let offset: Vec3A = members.iter().map(|&(color, weight)| (color - origin) * weight).sum();
        let mean = origin + offset / total;
        let squares =
            members.iter().map(|&(color, weight)| (color - mean) * (color - mean) * weight);
        Some(Self { mean, error: squares.sum(), members })
    }
}
