//! Reading a grid linearly at points that have all gone much the same way.
//!
//! In most planes of a patch the ways differ by less than a cell or two. Every point's eight samples
//! then lie at the same few offsets from its own, so they are plain vector loads and selections, with
//! no search for an index and no branch.

use fearless_simd::{f32x8, prelude::*};
use glam::{IVec3, Vec3};

use super::lanes::{PLANE, Packet, load, load_at, splat};
use super::sample::{Cube, Stretch};
use crate::grid::dense::LANES;

/// How the points of a stretch lie. Along each axis they are between two samples, or among three.
#[derive(Clone, Copy)]
pub(super) struct Near {
    stretch: Stretch,
    /// From a packet's own samples to the lower of the two, or to the middle of the three.
    base: IVec3,
    /// A bit for each axis that has three.
    wide: u32,
    /// A point lies velocity × `scale` + `shift` from its base.
    scale: f32,
    shift: Vec3,
}

impl Near {
    /// For points that lie velocity × `scale` + `shift` cells from the samples, given the least and
    /// the greatest velocity. `None` if they lie further apart, or past the window's first ghosts.
    #[inline(always)]
    pub(super) fn new(
        stretch: &Stretch,
        width: i32,
        velocities: [Vec3; 2],
        (scale, shift): (f32, Vec3),
    ) -> Option<Self> {
        let [one, other] = velocities.map(|velocity| velocity * scale + shift);
        let (lowest, most) = (one.min(other).floor(), one.max(other));
        let is_wide = most.cmpgt(lowest + 1.0);
        let base = Vec3::select(is_wide, lowest + 1.0, lowest);
        let (first, size) = (stretch.first.as_vec3(), IVec3::new(width, stretch.rows as i32, 1));
        let fits = most.cmple(lowest + 2.0)
            & (first + lowest).cmpge(Vec3::NEG_ONE)
            & (first + base).cmple((stretch.layout.cells - size + 1).as_vec3());
        fits.all().then(|| Self {
            stretch: *stretch,
            base: base.as_ivec3(),
            wide: is_wide.bitmask(),
            scale,
            shift: shift - base,
        })
    }

    /// Visits the eight samples of a grid around each packet's points, and the points' shares of the
    /// way from the first of them to the others.
    #[inline(always)]
    pub(super) fn each<S: Simd>(
        &self,
        simd: S,
        grid: &[f32],
        velocities: &[Vec<Packet>; 3],
        visit: impl FnMut(usize, Cube<S>, [f32x8<S>; 3]),
    ) {
        match self.wide {
            0 => self.each_of::<S, 0>(simd, grid, velocities, visit),
            1 => self.each_of::<S, 1>(simd, grid, velocities, visit),
            2 => self.each_of::<S, 2>(simd, grid, velocities, visit),
            3 => self.each_of::<S, 3>(simd, grid, velocities, visit),
            4 => self.each_of::<S, 4>(simd, grid, velocities, visit),
            5 => self.each_of::<S, 5>(simd, grid, velocities, visit),
            6 => self.each_of::<S, 6>(simd, grid, velocities, visit),
            _ => self.each_of::<S, 7>(simd, grid, velocities, visit),
        }
    }

    #[inline(always)]
    fn each_of<S: Simd, const WIDE: u32>(
        &self,
        simd: S,
        grid: &[f32],
        [u, v, w]: &[Vec<Packet>; 3],
        mut visit: impl FnMut(usize, Cube<S>, [f32x8<S>; 3]),
    ) {
        let Self { stretch, base, scale, shift, .. } = *self;
        let (layout, length) = (stretch.layout, stretch.extent().1 + 2);
        // The nine rows around the base are one length, and so share one check. Each begins a sample early.
        let (corner, mut rows) = (layout.index(stretch.first + base - 1), [&grid[..length]; 9]);
        for (nth, row) in rows.iter_mut().enumerate() {
            if (nth % 3 > 0 || WIDE & 2 != 0) && (nth / 3 > 0 || WIDE & 4 != 0) {
                *row = &grid[corner + nth % 3 * layout.row + nth / 3 * layout.plane..][..length];
            }
        }
        let [u, v, w] = [whole_plane(u), whole_plane(v), whole_plane(w)];
        for column in 0..stretch.across {
            // With two samples along each axis, a packet's upper rows are the next one's lower rows.
            let mut lower = [[splat(simd, 0.0); 2]; 3];
            for z in 1..3 {
                let row = &rows[3 * z + 1][column * LANES..];
                lower[z] = [load_at(simd, row, 1), load_at(simd, row, 2)];
            }
            stretch.each_in_column(
                column,
                #[inline(always)]
                |packet, offset| {
                    let mut shares = [
                        load(simd, &u[packet]).mul_add(scale, shift.x),
                        load(simd, &v[packet]).mul_add(scale, shift.y),
                        load(simd, &w[packet]).mul_add(scale, shift.z),
                    ];
                    let is_back =
                        [shares[0].simd_lt(0.0), shares[1].simd_lt(0.0), shares[2].simd_lt(0.0)];
                    for (axis, share) in shares.iter_mut().enumerate() {
                        *share = if WIDE >> axis & 1 != 0 { share.abs() } else { *share };
                    }
                    let mut planes = [[shares[0]; 4]; 3];
                    for (z, plane) in planes.iter_mut().enumerate() {
                        let mut pairs = [[shares[0]; 2]; 3];
                        for (y, pair) in pairs.iter_mut().enumerate() {
                            let row = &rows[3 * z + y][offset..offset + LANES + 2];
                            let (low, high) = (load_at(simd, row, 0), load_at(simd, row, 2));
                            *pair = [
                                load_at(simd, row, 1),
                                if WIDE & 1 != 0 { is_back[0].select(low, high) } else { high },
                            ];
                        }
                        if WIDE == 0 {
                            pairs[1] = std::mem::replace(&mut lower[z], pairs[2]);
                        }
                        for x in 0..2 {
                            plane[x] = pairs[1][x];
                            plane[2 + x] = if WIDE & 2 != 0 {
                                is_back[1].select(pairs[0][x], pairs[2][x])
                            } else {
                                pairs[2][x]
                            };
                        }
                    }
                    let mut corners = [shares[0]; 8];
                    for nth in 0..4 {
                        corners[nth] = planes[1][nth];
                        corners[4 + nth] = if WIDE & 4 != 0 {
                            is_back[2].select(planes[0][nth], planes[2][nth])
                        } else {
                            planes[2][nth]
                        };
                    }
                    visit(packet, Cube(corners), shares);
                },
            );
        }
    }
}

#[inline(always)]
fn whole_plane(packets: &[Packet]) -> &[Packet; PLANE] {
    packets.first_chunk().expect("traces have room for a plane")
}
