//! One patch's part of the pressure equation, and the pass that applies it.

use fearless_simd::{f32x8, prelude::*};
use glam::IVec3;

use crate::grid::block::PATCH_SIDE;
use crate::grid::dense::LANES;
use crate::grid::patches::PATCH_PACKETS;
use crate::solver::cpu::lanes::{ACROSS, PLANE, Packet, load, load_at, packet_of, splat};
use crate::solver::cpu::prefetch::Address;
use crate::solver::mask::{Bits, ROWS};

const SIDE: usize = PATCH_SIDE as usize;

/// In an [`Around`], after the six sides.
pub(super) const OWN: usize = 6;
/// Something for each of a patch's neighbours, in the order of `SIDES`, and for itself.
pub(super) type Around<T> = [T; OWN + 1];

/// The weights of one packet of cells.
#[derive(Clone, Copy, Default, PartialEq)]
#[repr(align(32))]
pub(super) struct Stencil {
    /// By axis, low face first.
    pub weights: [[Packet; 2]; 3],
    /// One over their sum, and zero for a cell that is not part of the equation.
    pub inverse_diagonal: Packet,
}

impl Stencil {
    pub(super) fn new(weight: impl Fn(usize, usize, usize) -> f32) -> Self {
        let weights = [0, 1, 2]
            .map(|axis| [0, 1].map(|side| std::array::from_fn(|lane| weight(lane, axis, side))));
        let mut stencil = Self { weights, inverse_diagonal: Packet::default() };
        stencil.invert_diagonal();
        stencil
    }

    fn invert_diagonal(&mut self) {
        self.inverse_diagonal = std::array::from_fn(|lane| {
            let diagonal: f32 = self.weights.iter().flatten().map(|weights| weights[lane]).sum();
            if diagonal > 0.0 { diagonal.recip() } else { 0.0 }
        });
    }

    /// A times some values, given their neighbours. Taking the differences first keeps a large, smooth
    /// pressure from drowning its own Laplacian in rounding.
    #[inline(always)]
    fn apply<S: Simd>(&self, values: f32x8<S>, beside: [[f32x8<S>; 2]; 3]) -> f32x8<S> {
        let mut sums = [values; 2];
        for (side, sum) in sums.iter_mut().enumerate() {
            for (axis, beside) in beside.iter().enumerate() {
                let drop = values - beside[side];
                let weight = load(values.simd, &self.weights[axis][side]);
                *sum = if axis == 0 { drop * weight } else { drop.mul_add(weight, *sum) };
            }
        }
        sums[0] + sums[1]
    }

    /// `values` in the cells that are part of the equation, and zero in the others.
    #[inline(always)]
    pub(super) fn in_air<S: Simd>(&self, values: f32x8<S>) -> f32x8<S> {
        let simd = values.simd;
        load(simd, &self.inverse_diagonal).simd_gt(0.0).select(values, splat(simd, 0.0))
    }
}

/// What the next task will be the first to read or write, which a pass fetches as it goes.
pub(super) struct Upcoming {
    /// Of a vector that it takes a cell at a time, its own patch. Of one whose neighbours it reads,
    /// the patch after that, since this task reads its own.
    pub whole: [Address; 3],
    /// Its neighbours along y and z, in two vectors.
    pub sides: [[Address; 4]; 2],
    pub kinds: Address,
}

/// Away from solids most packets are alike, so each kind is stored once and stays in the cache.
pub(super) struct Equation {
    /// How many cells it has along each axis. Passes neither read nor write the rows past them.
    pub size: IVec3,
    /// The cells that are not outside the air. The others have zero pressure.
    pub present: Bits,
    /// The first has no weights.
    stencils: Vec<Stencil>,
    /// Those from this one on each belong to one packet.
    shared: usize,
    kinds: [u16; PATCH_PACKETS],
}

impl Equation {
    pub(super) fn new(size: IVec3, present: Bits) -> Self {
        Self {
            size,
            present,
            stencils: vec![Stencil::default()],
            shared: 1,
            kinds: [0; PATCH_PACKETS],
        }
    }

    pub(super) fn of_no_air() -> Self {
        Self::new(IVec3::ZERO, [0; ROWS])
    }

    /// The number of a stencil, which is added if it is new.
    pub(super) fn add_kind(&mut self, stencil: Stencil) -> u16 {
        let found = self.stencils.iter().rposition(|known| *known == stencil);
        self.stencils.extend(found.is_none().then_some(stencil));
        self.shared = self.stencils.len();
        found.unwrap_or(self.shared - 1) as u16
    }

    pub(super) fn set_kind(&mut self, packet: usize, kind: u16) {
        self.kinds[packet] = kind;
    }

    pub(super) fn address(&self) -> Address {
        Address::of(&self.kinds)
    }

    pub(super) fn kind(&self, packet: usize) -> u16 {
        self.kinds[packet]
    }

    #[inline(always)]
    pub(super) fn stencil(&self, packet: usize) -> &Stencil {
        &self.stencils[usize::from(self.kinds[packet])]
    }

    pub(super) fn weight(&self, cell: IVec3, axis: usize, side: usize) -> f32 {
        self.stencil(packet_of(cell)).weights[axis][side][lane_of(cell)]
    }

    /// Whether a cell is part of the equation.
    pub(super) fn is_air(&self, cell: IVec3) -> bool {
        self.stencil(packet_of(cell)).inverse_diagonal[lane_of(cell)] > 0.0
    }

    pub(super) fn add_to_weight(&mut self, cell: IVec3, axis: usize, side: usize, change: f32) {
        let kind = &mut self.kinds[packet_of(cell)];
        if usize::from(*kind) < self.shared {
            self.stencils.push(self.stencils[usize::from(*kind)]);
            *kind = self.stencils.len() as u16 - 1;
        }
        let stencil = &mut self.stencils[usize::from(*kind)];
        let weight = &mut stencil.weights[axis][side][lane_of(cell)];
        // A face that loses all its area is closed, whatever rounding leaves of it.
        *weight = Some(*weight + change).filter(|left| *left > 1e-4 * *weight).unwrap_or(0.0);
        stencil.invert_diagonal();
    }

    /// The numbers of the packets in its rows, a plane at a time.
    #[inline(always)]
    pub(super) fn planes(&self) -> impl Iterator<Item = std::ops::Range<usize>> + use<> {
        let (count, depth) =
            (ACROSS * (self.size.y as usize).min(SIDE), (self.size.z as usize).min(SIDE));
        (0..depth).map(move |z| z * PLANE..z * PLANE + count)
    }

    /// Visits each packet with its stencil, its values, and A times them. `values` gives those of a
    /// packet of this patch or a neighbour, so what it computes is never stored in memory.
    #[inline(always)]
    pub(super) fn apply<S: Simd>(
        &self,
        simd: S,
        upcoming: &Upcoming,
        values: impl Fn(usize, usize) -> f32x8<S>,
        mut visit: impl FnMut(usize, &Stencil, f32x8<S>, f32x8<S>),
    ) {
        let (height, depth) = ((self.size.y as usize).min(SIDE), (self.size.z as usize).min(SIDE));
        // This plane's values, and the last one's, which give way to the next one's row by row.
        let mut sheets = [Sheet([[Packet::default(); ACROSS]; SIDE + 1]); 2];
        let [mut own, mut other] = sheets.each_mut();
        for y in 0..height {
            for x in 0..ACROSS {
                values(OWN, y * ACROSS + x).store_array(&mut own.0[y][x]);
                values(4, PATCH_PACKETS - PLANE + y * ACROSS + x).store_array(&mut other.0[y][x]);
            }
        }
        for z in 0..depth {
            for [below, above, behind, ahead] in upcoming.sides {
                below.fetch(simd, z * SIDE + SIDE - 1);
                above.fetch(simd, z * SIDE);
                behind.fetch(simd, ROWS - SIDE + z);
                ahead.fetch(simd, z);
            }
            upcoming.kinds.fetch(simd, z);
            let (next, next_plane) = if z + 1 < depth { (OWN, z + 1) } else { (5, 0) };
            let [mut lower, mut current] = [[splat(simd, 0.0); ACROSS]; 2];
            for x in 0..ACROSS {
                values(3, z * PLANE + x).store_array(&mut own.0[height][x]);
                lower[x] = values(2, z * PLANE + PLANE - ACROSS + x);
                current[x] = load(simd, &own.0[0][x]);
            }
            for y in 0..height {
                for patch in upcoming.whole {
                    patch.fetch(simd, z * SIDE + y);
                }
                const { assert!(ACROSS == 2) };
                let (below, here, row) = (lower, current, own.0[y].as_flattened());
                let first = z * PLANE + y * ACROSS;
                let along = [
                    [values(0, first + 1).slide::<{ LANES - 1 }>(here[0]), load_at(simd, row, 1)],
                    [load_at(simd, row, LANES - 1), here[1].slide::<1>(values(1, first))],
                ];
                for x in 0..ACROSS {
                    let above = load(simd, &own.0[y + 1][x]);
                    let ahead = values(next, next_plane % SIDE * PLANE + y * ACROSS + x);
                    let beside = [along[x], [below[x], above], [load(simd, &other.0[y][x]), ahead]];
                    ahead.store_array(&mut other.0[y][x]);
                    (lower[x], current[x]) = (here[x], above);
                    let stencil = self.stencil(first + x);
                    visit(first + x, stencil, here[x], stencil.apply(here[x], beside));
                }
            }
            (own, other) = (other, own);
        }
    }
}

fn lane_of(cell: IVec3) -> usize {
    cell.x as usize % LANES
}

/// One plane of a patch, and the row after it.
#[derive(Clone, Copy)]
#[repr(align(64))]
struct Sheet([[Packet; ACROSS]; SIDE + 1]);
