//! Every number with which the ray marcher trades accuracy for time.
//!
//! `docs/ray-marcher.md` has the equations, and what the measured numbers were measured on. Sizes
//! of batches stay with their kernels, since they change no picture.

use crate::scene::look::RenderSettings;

#[derive(Clone, Copy, Debug)]
pub(super) struct Quality {
    pub camera_rays: CameraRays,
    pub cells: Cells,
    pub shadow_rays: ShadowRays,
    pub glow_rays: GlowRays,
    pub photons: Photons,
    pub average: Average,
    pub near_camera: NearCamera,
    pub surfaces: Surfaces,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct CameraRays {
    /// The most optical depth that a step has in typical smoke. It errs by a 24th of the square.
    pub step_depth: f32,
    /// In voxels. Smoke that would need less is a surface.
    pub shortest_step: f32,
    /// The step doubles once less than this gets through, and again at its square. Twice the step
    /// has four times the error, which so little light makes up for.
    pub dim: f32,
    /// Steps in a row share one reading of the light, at their centroid. That errs as the light
    /// that they stop times the square of their length in cells, which may be this much.
    pub shared_reading: f32,
    /// In cells.
    pub longest_shared_reading: f32,
    /// More rays than this through a voxel's face find nothing new. A pixel has one at least.
    pub per_voxel: f32,
    /// For each pixel, since two more dimensions need the square of the strata. Edges that move take as many.
    pub through_lens: u32,
}

/// The lattice of the light cache.
#[derive(Clone, Copy, Debug)]
pub(super) struct Cells {
    /// A cell's most optical depth in typical smoke. Light falls off exponentially and is read
    /// linearly, which errs by a twelfth of the square.
    pub depth: f32,
    /// Bricks into which voxels may be divided. It bounds the time that thick smoke takes.
    pub divided_bricks: f32,
    pub most_divisions: i32,
    /// Voxels are merged into cells that show no larger than so many pixels, while they leave so
    /// many bricks. A large volume has detail to spare, and takes the second pair.
    pub merging: [(f32, usize); 2],
    /// Visibility is measured for cubes of this many cells a side.
    pub visibility_block: i32,
    /// It is measured from this many cells toward the eye, so that smoke does not hide its own face.
    pub head_start: f32,
    /// A cell that is seen less is dropped. It is half of where camera rays stop.
    pub hidden: f32,
    /// Fainter cells weigh as if they had this optical depth, so that a wisp has many to average.
    pub faintest: f32,
    /// Within this many cells of a light or the eye, over 1 − |g| and up to the second number,
    /// directions turn too fast to interpolate: 1/r² errs there by (cell / r)² / 2.
    pub close: [f32; 2],
    /// Within this many of a surface, a node may lie on its other side.
    pub beside_surface: f32,
    /// A node is interpolated from the even ones around it if that is expected to change a pixel by
    /// less than this share of the brightest light in its brick.
    pub interpolation_error: f32,
    /// Smoke that falls between even nodes is expected to shade by this times a cell's optical
    /// depth, since a node is half a cell from its middle.
    pub own_shade: f32,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct ShadowRays {
    /// Points of a wide light for each node. A power of two is stratified best.
    pub points: u32,
    /// Multiplies them for an even sky and for an uneven one. Half of a sky is hidden from a node
    /// on the smoke's face, so it is the noisiest light.
    pub sky_points: [u32; 2],
    /// A light that looks this many radians wide takes them all, and a narrower one its share.
    pub wide: f32,
    /// Steps to each doubling of the step, toward a wide light and toward a sun. The first keeps a
    /// step about as long as the light's penumbra is wide there.
    pub steps_per_doubling: [f32; 2],
    /// Both grow in smoke with more optical depth to a voxel than this.
    pub thick_voxel: f32,
    /// The longest step, in the voxels of the level that it reads.
    pub level_voxels: f32,
    /// Light is followed over at most this many surfaces in a row: 0.9⁶⁴ is a thousandth.
    pub most_surfaces: u32,
}

/// Those that are marched toward the glow, for its light.
#[derive(Clone, Copy, Debug)]
pub(super) struct GlowRays {
    /// For each node that is not interpolated.
    pub points: u32,
    /// So many of them go with one that looks for its light on a surface.
    pub for_each_to_surfaces: u32,
    /// Up to this optical depth to a cell, the light is averaged over some nodes. That errs by
    /// twice the square, if the light falls as fast as it can.
    pub thin: f32,
    /// Where the glow's size plus its distance is n cells, the average errs by about 10 / n², and
    /// interpolating between even nodes by 1.2 / n². From these n on, each is within 1%.
    pub averaged_beyond: f32,
    pub interpolated_beyond: f32,
    /// Their steps, in a camera ray's: from what is seen, and from a surface that only passes light on.
    pub strides: [f32; 2],
    /// In thin smoke they are that many of a longer step, with at most this optical depth in
    /// typical smoke, and this share of the glow's size.
    pub step_depth: f32,
    pub step_share: f32,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Photons {
    /// For each pixel that the smoke covers.
    pub per_pixel: f64,
    /// The fewest and the most.
    pub range: [f64; 2],
    /// Along each line; a power of two. Finding a line costs as much as walking one or two photons.
    pub per_line: u32,
    /// Lines are aimed at the first level with no more bricks than this.
    pub target_bricks: usize,
    /// This share of them is spread evenly, and the rest by what the camera sees. No photon then
    /// has more than the inverse times the power that even aiming would give it.
    pub even_share: f32,
    /// Light that is seen has mostly scattered nearby, so a brick has this share of its neighbours' claims.
    pub neighbour_share: f32,
    /// Collisions to a cell, real or not. Each is a sample, so the first gives faint smoke its
    /// share. Smoke thicker than the second gives back the same light, from a thinner skin.
    pub collisions: [f32; 2],
    /// Of the light that enters endless white smoke, 2% takes more bounces.
    pub most_bounces: u32,
    /// The ground has this many cells along each axis, times the sixth root of the photons.
    pub ground_cells: f64,
    pub ground_cells_range: [i32; 2],
}

/// Of the photons' sums.
#[derive(Clone, Copy, Debug)]
pub(super) struct Average {
    /// Its standard deviation over the smoke's size, for one photon. It shrinks as the sixth root
    /// of their number, which keeps blur and noise in step.
    pub width: f32,
    /// In cells. Less would alias, and more would cost more than the photons.
    pub width_range: [f32; 2],
    /// In standard deviations: how far it reaches, which takes in 99% of the bell, and the widest bin.
    pub reach: f32,
    pub bin: f32,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct NearCamera {
    /// In widths of the average. Nearer than this, the average would mix directions over 0.25 radians.
    pub reach: f32,
    /// Paths for each sample: in all, and at most for each pixel.
    pub paths: u64,
    pub paths_per_pixel: u64,
    /// The view is divided this finely, in radians and in slices.
    pub cell_angle: f32,
    pub slices: f32,
    pub most_cells: f32,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Surfaces {
    /// Toward the sky and other surfaces, for each sample. A solid has more uneven surroundings.
    pub ground_rays: u32,
    pub solid_rays: u32,
    /// Paths that find the light of smoke on a solid, for each sample.
    pub solid_paths: u32,
    /// A light that looks narrower than this many radians is sharp, and is not shared among pixels.
    pub sharp_light: f32,
    /// The longest step of that sharing is the picture's shorter side over this.
    pub steps_across: i32,
    /// Pixels share only if they differ by fewer standard deviations than this.
    pub noise_tolerance: f32,
    /// And only if the cosine between their normals is within this of 1, which is 23°.
    pub normal_tolerance: f32,
}

impl Quality {
    /// The numbers are stated for this many samples, the default.
    pub const USUAL_SAMPLES: u32 = 4;

    /// Noise falls as the root of the samples, so errors that go as a length squared are kept in
    /// step by lengths that fall as the fourth root.
    ///
    /// An error in direct light counts by that light's share of the picture. In thick smoke with
    /// bounces that is about 1 − 0.75 × albedo, and thin smoke has less error to begin with.
    pub fn new(settings: &RenderSettings, albedo: f32) -> Self {
        let direct = if settings.max_bounces > 2 { 1.0 - 0.75 * albedo } else { 1.0 };
        let more = settings.samples as f32 / Self::USUAL_SAMPLES as f32;
        let (fineness, slack) = (more.powf(0.25), more.powf(-0.5));
        let work: f32 = if settings.is_draft { 0.1 } else { 1.0 };
        Self {
            camera_rays: CameraRays {
                step_depth: 0.5,
                shortest_step: 0.125,
                dim: 0.15 * slack,
                shared_reading: 0.4 * slack,
                longest_shared_reading: 4.0,
                per_voxel: 6.0 * more,
                through_lens: (16.0 * more.min(more.sqrt())) as u32,
            },
            cells: Cells {
                depth: 0.6 / fineness,
                divided_bricks: 6000.0 * more.powf(0.75) * work,
                most_divisions: 8,
                merging: [(2.0 / fineness, 40), (5.0, 600)],
                visibility_block: 2,
                head_start: 3.0,
                hidden: 2.5e-4,
                faintest: 0.01,
                close: [3.0, 24.0],
                beside_surface: 1.5,
                interpolation_error: 0.001 * slack / direct,
                own_shade: 0.5,
            },
            shadow_rays: ShadowRays {
                points: 1 << ((6.0 / slack) as u32).ilog2(),
                sky_points: [2, 4],
                wide: 0.5,
                steps_per_doubling: [6.0, 12.0].map(|steps| steps * fineness * direct.sqrt()),
                thick_voxel: 0.35,
                level_voxels: 8.0,
                most_surfaces: 64,
            },
            glow_rays: GlowRays {
                for_each_to_surfaces: 4,
                thin: 0.15 / fineness,
                averaged_beyond: 24.0 * fineness,
                interpolated_beyond: 12.0 * fineness,
                points: 1 << ((12.0 / slack) as u32).ilog2(),
                strides: [2.0, 4.0],
                step_depth: 0.3 / fineness,
                step_share: 0.125 / fineness,
            },
            photons: Photons {
                per_pixel: f64::from(60.0 * more * work),
                range: [2e5 / slack, 1.1e6 * more].map(|it| f64::from(it * work)),
                per_line: 8,
                target_bricks: 1000,
                even_share: 0.15,
                neighbour_share: 0.25,
                collisions: [0.35, 4.0],
                most_bounces: 1 << 13,
                ground_cells: 7.0,
                ground_cells_range: [16, 256],
            },
            average: Average { width: 0.34, width_range: [0.6, 6.0], reach: 2.6, bin: 1.5 },
            near_camera: NearCamera {
                reach: 8.0,
                paths: 50_000,
                paths_per_pixel: 8,
                cell_angle: 0.2 / fineness,
                slices: 4.0 * fineness,
                most_cells: 24.0,
            },
            surfaces: Surfaces {
                ground_rays: 2,
                solid_rays: 8,
                solid_paths: 4,
                sharp_light: 0.08,
                steps_across: 48,
                noise_tolerance: 4.0,
                normal_tolerance: 0.08,
            },
        }
    }
}
