//! Rays through the smoke, its cached light and its glow, sixteen at a time. `plain` is the plain twin.

use fearless_simd::f32x4;
use fearless_simd::prelude::*;
use fearless_simd_macros::simd;
use glam::{Affine3A, Vec3A, Vec4};

use super::glow_steps::GlowWalker;
use super::lattice::Lattice;
use super::lighting::Lighting;
use crate::render::camera::Camera;
use crate::render::glow::Glow;
use crate::render::lanes::{self, Floats, LANES, Packet};
use crate::render::plain::OPAQUE;
use crate::render::volume::{
    BRICK_NODES, BrickTree, Course, Lookup, Node, Probe, node_offsets, read_lane,
};
use crate::render::world::{Medium, World};

/// Packets that step together. Their state stays in the first-level cache.
const PACKETS_AT_ONCE: usize = 8;

/// What camera rays read, and how finely.
#[derive(Clone, Copy)]
pub(super) struct MarchInputs<'a> {
    medium: &'a Medium,
    light: SmokeLight<'a>,
    /// Lightings that each ray is read in.
    layers: usize,
    glow: Option<&'a Glow>,
    camera: Camera,
    step_voxels: f32,
    step_cells: f32,
    stretch_error: f32,
    longest_stretch: f32,
    dim: f32,
    /// The optical depth up to which a step may be stretched, if the smoke only hides the glow.
    faint: f32,
}

#[derive(Clone, Copy)]
enum SmokeLight<'a> {
    /// It is 1 everywhere.
    Even,
    Cached(&'a Lattice, &'a [Lighting<'a>]),
    /// The smoke only hides the glow.
    None,
}

impl<'a> MarchInputs<'a> {
    pub fn new(world: &World<'a>) -> Self {
        let step_voxels = crate::render::plain::step_voxels(world);
        let quality = &world.quality.camera_rays;
        Self {
            medium: world.medium,
            light: SmokeLight::Even,
            layers: 1,
            glow: None,
            camera: world.camera,
            step_voxels,
            step_cells: step_voxels,
            stretch_error: quality.shared_reading,
            longest_stretch: quality.longest_shared_reading,
            faint: if world.settings.step.is_none() {
                world.quality.glow_rays.step_depth
            } else {
                0.0
            },
            dim: if world.settings.step.is_none() { quality.dim } else { 0.0 },
        }
    }

    /// For the glow's radiance alone, in steps that are at least `stride` times a camera ray's.
    ///
    /// Jitter makes up for any step through the glow, with noise. Only the smoke's steps have bias.
    pub fn for_glow(world: &World<'a>, glow: &'a Glow, stride: f32) -> Self {
        let (usual, density, quality) = (Self::new(world), &world.medium.density, &world.quality);
        let through_smoke = quality.glow_rays.step_depth / density.typical;
        let metres = through_smoke.min(glow.size() * quality.glow_rays.step_share);
        let voxels = metres / density.voxel.min(glow.brightness.values.voxel);
        let step_voxels = stride * world.settings.step.unwrap_or(voxels.max(usual.step_voxels));
        Self { light: SmokeLight::None, glow: Some(glow), step_voxels, ..usual }
    }

    pub fn lit(self, lattice: &'a Lattice, lightings: &'a [Lighting<'a>]) -> Self {
        Self {
            // With no smoke in view, the lattice has no nodes to read.
            light: if lattice.tree.bricks.is_empty() {
                SmokeLight::None
            } else {
                SmokeLight::Cached(lattice, lightings)
            },
            layers: lightings.len(),
            glow: lightings.iter().find_map(|lighting| lighting.gatherer.world.glow),
            step_cells: self.step_voxels / lattice.spacing.voxels(),
            ..self
        }
    }
}

/// What camera rays found.
#[derive(Default)]
pub(super) struct Marched {
    /// Each ray's transmittance.
    pub through: Vec<f32>,
    /// For each lighting and ray: the radiance from its smoke, were the albedo 1.
    pub lit: Vec<Vec<Vec4>>,
    pub uncached: Vec<UncachedPoint>,
    /// The radiance from the glow, if there is one.
    pub glow: Vec<Vec3A>,
}

impl Marched {
    /// With rays that have found nothing yet.
    pub fn start(&mut self, inputs: MarchInputs, rays: usize) {
        (self.through, self.lit) = (vec![1.0; rays], vec![vec![Vec4::ZERO; rays]; inputs.layers]);
    }
}

/// A place whose direct light is not in a lighting's cache.
pub(super) struct UncachedPoint {
    pub layer: usize,
    pub ray: usize,
    pub distance: f32,
    /// What that light counts for.
    pub gain: Vec3A,
}

/// A packet on its way.
#[derive(Clone, Copy, Default)]
struct Walker {
    probe: Probe,
    course: Course,
    number: usize,
    step: [f32; LANES],
    jitter: [f32; LANES],
    /// Where the present step begins, and where it is read.
    reached: [f32; LANES],
    here: [f32; LANES],
    through: [f32; LANES],
    /// The present step, in first steps.
    stride: f32,
    /// The steps since light was last read: what they stopped, its moment, and their length in cells.
    stopped: [f32; LANES],
    moment: [f32; LANES],
    cells: f32,
}

/// Steps in a row that share one reading of the light.
#[derive(Clone, Copy)]
struct Stretch {
    number: usize,
    distance: [f32; LANES],
    stopped: [f32; LANES],
}

/// `jitters` holds the share of a step at which each ray is read.
#[simd]
pub(super) fn march<S: Simd>(
    simd: S,
    inputs: MarchInputs,
    packets: &[Packet],
    jitters: &[f32],
    marched: &mut Marched,
) {
    let density = &inputs.medium.density;
    marched.start(inputs, packets.len() * LANES);
    let mut walkers = Vec::with_capacity(PACKETS_AT_ONCE);
    let mut glow_walkers = vec![GlowWalker::default(); inputs.glow.map_or(0, |_| PACKETS_AT_ONCE)];
    let mut stretches = Vec::with_capacity(16 * PACKETS_AT_ONCE);
    for first in (0..packets.len()).step_by(PACKETS_AT_ONCE) {
        walkers.resize(PACKETS_AT_ONCE.min(packets.len() - first), Walker::default());
        for (place, (walker, number)) in walkers.iter_mut().zip(first..).enumerate() {
            let (packet, jitter) = (&packets[number], &jitters[number * LANES..][..LANES]);
            walker.start(simd, inputs, (number, packet), jitter, glow_walkers.get_mut(place));
        }
        let mut busy = (1_u32 << walkers.len()) - 1;
        while busy != 0 {
            for number in lanes::bits(busy) {
                let walker = &mut walkers[number];
                if !walker.aim(simd, inputs) {
                    busy &= !(1 << number);
                    walker.end_stretch(simd, &mut stretches);
                    for (ray, &through) in
                        marched.through[walker.number * LANES..].iter_mut().zip(&walker.through)
                    {
                        *ray = if through < OPAQUE { 0.0 } else { through };
                    }
                } else if let Some(glow) = inputs.glow {
                    glow_walkers[number].aim(glow, Floats::simd_from(simd, walker.here));
                }
            }
            for number in lanes::bits(busy) {
                density.fetch(&mut walkers[number].probe);
                if let Some(glow) = inputs.glow {
                    glow_walkers[number].fetch(glow);
                }
            }
            for number in lanes::bits(busy) {
                walkers[number].advance(simd, inputs, glow_walkers.get_mut(number), &mut stretches);
            }
        }
        marched.glow.extend(glow_walkers.iter().take(walkers.len()).flat_map(|walker| walker.sums));
        if !matches!(inputs.light, SmokeLight::None) {
            for stretches in stretches.chunks(PACKETS_AT_ONCE) {
                add_light(simd, inputs, packets, stretches, marched);
            }
        }
        stretches.clear();
    }
}

impl Walker {
    #[inline(always)]
    fn start<S: Simd>(
        &mut self,
        simd: S,
        inputs: MarchInputs,
        (number, packet): (usize, &Packet),
        jitter: &[f32],
        glow_walker: Option<&mut GlowWalker>,
    ) {
        let range = [Floats::splat(simd, 0.0), packet.length.simd_into(simd)];
        self.course = inputs.medium.density.course(packet, range);
        let direction = self.course.direction.load(simd);
        let mut voxels_squared = direction.dot(direction);
        if let Some((glow, walker)) = inputs.glow.zip(glow_walker) {
            let is_only_in_the_way = matches!(inputs.light, SmokeLight::None);
            let course = (&mut self.course, is_only_in_the_way);
            walker.start(simd, (glow, &inputs.medium.density), packet, course);
            let own =
                packet.direction.load(simd).turned(&glow.brightness.values.world_to_local.matrix3);
            voxels_squared = voxels_squared.max(own.dot(own));
        }
        self.step = *(voxels_squared.max(f32::MIN_POSITIVE).sqrt().recip() * inputs.step_voxels);
        self.jitter.copy_from_slice(jitter);
        (self.number, self.reached, self.through, self.stride) =
            (number, [0.0; LANES], [1.0; LANES], 1.0);
    }

    /// Says whether any ray has a step left.
    #[inline(always)]
    fn aim<S: Simd>(&mut self, simd: S, inputs: MarchInputs) -> bool {
        let step = Floats::simd_from(simd, self.step) * self.stride;
        let here = step.mul_add(self.jitter, self.reached);
        self.here = *here;
        inputs.medium.density.aim(&mut self.probe, self.course.at(here));
        self.is_going(simd).any_true()
    }

    #[inline(always)]
    fn is_going<S: Simd>(&self, simd: S) -> lanes::Mask<S> {
        Floats::simd_from(simd, self.here).simd_lt(self.course.length)
            & Floats::simd_from(simd, self.through).simd_ge(OPAQUE)
    }

    #[inline(always)]
    fn advance<S: Simd>(
        &mut self,
        simd: S,
        inputs: MarchInputs,
        glow_walker: Option<&mut GlowWalker>,
        stretches: &mut Vec<Stretch>,
    ) {
        let (density, places) = (&inputs.medium.density, self.probe.lookup.places(simd));
        let (here, step) =
            (Floats::simd_from(simd, self.here), Floats::simd_from(simd, self.step) * self.stride);
        // The second term only tells on a ray so long that a step is lost to rounding.
        let reached = step.max(here * (2.0 * f32::EPSILON)) + Floats::simd_from(simd, self.reached);
        let (is_going, glow) = (self.is_going(simd), inputs.glow.zip(glow_walker));
        let (mut is_smoky, mut is_lit) =
            (places.occupied() & is_going, lanes::Mask::splat(simd, false));
        if let Some((glow, walker)) = &glow {
            let [is_in_table, glows] = walker.places(glow, here);
            (is_smoky, is_lit) = (is_smoky & is_in_table, glows & is_going);
        }
        let is_busy = is_smoky | is_lit;
        let zero = Floats::splat(simd, 0.0);
        let mut more = zero;
        // Rays that share readings of the light must keep in step. Others pass faint smoke in one.
        let is_alone = matches!(inputs.light, SmokeLight::None);
        if is_alone || !is_busy.any_true() {
            let mut clearance = density.tree.exits(&places, self.course.inverse.load(simd));
            if let Some((glow, walker)) = &glow {
                clearance = walker.clearance(glow, here, clearance);
            }
            let faint = places.peak.max(f32::MIN_POSITIVE).recip() * inputs.faint;
            clearance = is_smoky.select(clearance.min(faint), clearance);
            more = is_lit.select(zero, (clearance / step).floor() * step);
        }
        self.reached = *(reached + more);
        if !is_busy.any_true() {
            return self.end_stretch(simd, stretches);
        }
        let depth = density.extinctions(simd, &self.probe) * is_smoky.select(step + more, zero);
        let before = Floats::simd_from(simd, self.through);
        let through = before * lanes::transmittance(depth);
        if let Some((glow, walker)) = glow.filter(|_| is_lit.any_true()) {
            // The step's mean transmittance. The series stands in where the quotient has no digits.
            let series = depth.mul_add(1.0 / 6.0, -0.5).mul_add(depth, 1.0) * before;
            let mean = depth.simd_lt(0.05).select(series, (before - through) / depth.max(0.05));
            walker.add(glow, here, is_lit.select(mean * step, zero));
        }
        let stopped = (before - through) + Floats::simd_from(simd, self.stopped);
        (self.through, self.stopped) = (*through, *stopped);
        self.moment = *(before - through).mul_add(here, self.moment);

        self.cells += self.stride * inputs.step_cells;
        let allowed = inputs.stretch_error / (self.cells * self.cells);
        if self.cells >= inputs.longest_stretch || stopped.simd_gt(allowed).any_true() {
            self.end_stretch(simd, stretches);
            let dim = if self.stride == 1.0 { inputs.dim } else { inputs.dim * inputs.dim };
            if self.stride < 4.0 && through.simd_lt(dim).all_true() {
                self.stride *= 2.0;
            }
        }
    }

    #[inline(always)]
    fn end_stretch<S: Simd>(&mut self, simd: S, stretches: &mut Vec<Stretch>) {
        let stopped = Floats::simd_from(simd, self.stopped);
        if stopped.simd_gt(0.0).any_true() {
            let centroid = Floats::simd_from(simd, self.moment) / stopped.max(f32::MIN_POSITIVE);
            let distance = *(centroid + Floats::simd_from(simd, self.course.start));
            stretches.push(Stretch { number: self.number, distance, stopped: self.stopped });
        }
        (self.stopped, self.moment, self.cells) = ([0.0; LANES], [0.0; LANES], 0.0);
    }
}

type Readings = [[Node; LANES]; PACKETS_AT_ONCE];

#[simd]
fn add_light<S: Simd>(
    simd: S,
    inputs: MarchInputs,
    packets: &[Packet],
    stretches: &[Stretch],
    marched: &mut Marched,
) {
    let Medium { density, tint, .. } = inputs.medium;
    let tints = tint.as_ref().map(|tint| {
        let cells = locate(simd, (&density.tree, &density.world_to_local), packets, stretches);
        read(simd, (&density.tree, &tint.nodes), &cells[..stretches.len()])
    });
    let cached = match inputs.light {
        SmokeLight::Cached(Lattice { tree, world_to_local, .. }, lightings) => {
            Some((tree, lightings, locate(simd, (tree, world_to_local), packets, stretches)))
        }
        SmokeLight::Even | SmokeLight::None => None,
    };
    for (layer, sums) in marched.lit.iter_mut().enumerate() {
        let (lights, near) = match &cached {
            Some((tree, lightings, cells)) => {
                let Lighting { cache, near, .. } = &lightings[layer];
                (read(simd, (tree, &cache.nodes), &cells[..stretches.len()]), near.as_ref())
            }
            None => ([[[1.0, 1.0, 1.0, 0.0]; LANES]; PACKETS_AT_ONCE], None),
        };
        for (position, (stretch, lights)) in stretches.iter().zip(&lights).enumerate() {
            let first = stretch.number * LANES;
            for (lane, sum) in sums[first..][..LANES].iter_mut().enumerate() {
                let mut gain = Vec4::splat(stretch.stopped[lane]);
                if let Some(tints) = &tints {
                    let amounts = Vec4::from(tints[position][lane]);
                    gain *= amounts / amounts.w.max(f32::MIN_POSITIVE);
                }
                let light = Vec4::from(lights[lane]) * gain;
                *sum += light;
                let distance = stretch.distance[lane];
                if let Some(near) = near.filter(|near| distance < near.reach && gain.w > 0.0) {
                    let point = packets[stretch.number].ray(lane).at(distance);
                    *sum += near.at(inputs.camera.place_of(point), distance).extend(0.0) * gain;
                }
                if light.w > 0.0 {
                    let gain = Vec3A::from_vec4(gain) * lights[lane][3];
                    marched.uncached.push(UncachedPoint {
                        layer,
                        ray: first + lane,
                        distance,
                        gain,
                    });
                }
            }
        }
    }
}

/// Where a stretch's centroids lie in a grid of nodes, and the offset of each one's lowest node.
type Cells = (Lookup, [i32; LANES]);

#[simd]
fn locate<S: Simd>(
    simd: S,
    grid: (&BrickTree, &Affine3A),
    packets: &[Packet],
    stretches: &[Stretch],
) -> [Cells; PACKETS_AT_ONCE] {
    let (tree, world_to_local) = grid;
    let mut lookups = [(Lookup::default(), [0; LANES]); PACKETS_AT_ONCE];
    for (stretch, (lookup, offsets)) in stretches.iter().zip(&mut lookups) {
        let packet = &packets[stretch.number];
        let point = packet
            .origin
            .load(simd)
            .along(packet.direction.load(simd), stretch.distance.simd_into(simd));
        *offsets = *node_offsets(tree.aim(lookup, point.moved(world_to_local)));
    }
    lookups
}

/// A grid's nodes in those cells. It is zero where it has no brick.
#[simd]
fn read<S: Simd>(simd: S, grid: (&BrickTree, &[Node]), cells: &[Cells]) -> Readings {
    let (tree, nodes) = grid;
    let mut readings = [[[0.0; 4]; LANES]; PACKETS_AT_ONCE];
    for ((lookup, offsets), readings) in cells.iter().zip(&mut readings) {
        for lane in 0..LANES {
            let entry = tree.entry(lookup, lane);
            if entry.is_occupied() {
                let first = entry.slot as usize * BRICK_NODES + offsets[lane] as u32 as usize;
                let [x, y, z] = &lookup.fraction.0;
                let value: f32x4<S> = read_lane(simd, nodes, first, [x[lane], y[lane], z[lane]]);
                readings[lane] = *value;
            }
        }
    }
    readings
}
