//! The kernels, each as the shader files that it is made of.

use crate::solver::advection::FAINTEST;
use crate::solver::backend::{CONFINED_FROM, FLAT_VORTICITY};
use crate::solver::combustion::{LEANEST, LEAST_GROWTH};
use crate::solver::conservation::SPACING;
use crate::solver::sources::DENSE_SMOKE;

/// A workgroup's invocations along x and y, where each takes a sample.
pub(super) const SAMPLE_TILE: [u32; 2] = [32, 8];
/// The same where each takes a quad, which is four cells along x.
pub(super) const QUAD_TILE: [u32; 2] = [16, 8];
/// A workgroup's invocations, where each takes an item of a list.
pub(super) const LIST_GROUP: u32 = 256;
/// The invocations that share a run of cells.
pub(super) const RUN_LANES: u32 = 16;

pub(super) struct Kernel {
    pub name: &'static str,
    files: &'static [&'static str],
}

impl Kernel {
    /// WGSL's declarations may come in any order, so files are joined as they are.
    pub(super) fn source(&self, definitions: &str) -> String {
        let ([sample_x, sample_y], [quad_x, quad_y]) = (SAMPLE_TILE, QUAD_TILE);
        format!(
            "const SAMPLE_TILE = vec2u({sample_x}, {sample_y});\n\
             const QUAD_TILE = vec2u({quad_x}, {quad_y});\n\
             const LIST_GROUP = {LIST_GROUP}u;\n\
             const RUN_LANES = {RUN_LANES};\n\
             const FAINTEST = {FAINTEST:e}f;\n\
             const FLAT_VORTICITY = {FLAT_VORTICITY:e}f;\n\
             const CONFINED_FROM = {CONFINED_FROM:e}f;\n\
             const SPACING = {SPACING};\n\
             const DENSE_SMOKE = {DENSE_SMOKE:e}f;\n\
             const LEANEST = {LEANEST:e}f;\n\
             const LEAST_GROWTH = {LEAST_GROWTH:e}f;\n\
             {definitions}\n{}",
            self.files.concat()
        )
    }
}

/// `shaders/NAME.wgsl`, with the grid and the files of `shaders/shared` that are listed.
macro_rules! kernel {
    ($name:literal $(, $shared:literal)*) => {
        Kernel {
            name: concat!($name $(, " ", $shared)*),
            files: &[
                include_str!("shaders/shared/grid.wgsl"),
                $(include_str!(concat!("shaders/shared/", $shared, ".wgsl")),)*
                include_str!(concat!("shaders/", $name, ".wgsl")),
            ],
        }
    };
}

/// A kernel of the pressure solve that applies a level's matrix to each quad.
macro_rules! matrix_kernel {
    ($name:literal, $level:literal $(, $shared:literal)*) => {
        kernel!($name, $level, "quad", "each_quad", "laplacian" $(, $shared)*)
    };
}

pub(super) const FILL_GHOSTS: Kernel = kernel!("fill_ghosts");
pub(super) const FETCH: Kernel =
    kernel!("fetch", "each_sample", "velocity", "trace", "solids", "walk", "guard");
pub(super) const CORRECT: Kernel = kernel!("correct", "each_sample", "velocity", "trace");
pub(super) const FADE: Kernel = kernel!("fade", "each_sample");
pub(super) const REFILL: Kernel = kernel!("refill");
pub(super) const TALLY_BLOCKS: Kernel =
    kernel!("tally_blocks", "nodes", "velocity", "trace", "solids", "room");
pub(super) const TALLY_NODES: Kernel = kernel!("tally_nodes", "nodes");
pub(super) const RESTORE: Kernel = kernel!("restore", "each_sample", "nodes", "solids", "room");
pub(super) const BLEND: Kernel = kernel!("blend", "each_sample");
pub(super) const ADMIT: Kernel = kernel!("admit");

pub(super) const EMIT: Kernel = kernel!("emit");
pub(super) const GRIP: Kernel = kernel!("grip");
pub(super) const PAINT: Kernel = kernel!("paint");

pub(super) const DILUTE: Kernel = kernel!("dilute", "each_sample", "velocity");
pub(super) const WARM: Kernel = kernel!("warm", "each_sample");
pub(super) const REACT: Kernel = kernel!("react", "each_sample");

pub(super) const SPIN: Kernel = kernel!("spin", "each_sample", "velocity");
pub(super) const ACCELERATE: Kernel = kernel!("accelerate", "each_sample", "velocity");
pub(super) const FORCE_FIELD: Kernel =
    kernel!("force_field", "each_sample", "velocity", "expression", "maxima", "solids", "walk");
pub(super) const PUSH: Kernel = kernel!("push", "each_sample");
pub(super) const DESIGN_FLOW: Kernel =
    kernel!("design_flow", "each_sample", "expression", "maxima");
pub(super) const DIFFUSE: Kernel = kernel!("diffuse");

pub(super) const LINK: Kernel = kernel!("link", "quad", "each_quad", "solids");
pub(super) const RIGHT_SIDE: Kernel = matrix_kernel!("right_side", "finest_level", "outflow");
pub(super) const REMOVE_MEANS: Kernel = kernel!("remove_means", "sum");
pub(super) const COPY_RESIDUAL: Kernel =
    kernel!("copy_residual", "quad", "each_quad", "progress", "iteration", "sum", "dot_product");
pub(super) const LAST_SWEEP: Kernel =
    matrix_kernel!("sweep", "finest_level", "progress", "iteration", "sum", "dot_product");
pub(super) const TURN: Kernel =
    matrix_kernel!("turn", "finest_level", "progress", "iteration", "sum", "dot_product");
pub(super) const ADVANCE: Kernel =
    matrix_kernel!("advance", "finest_level", "progress", "iteration", "maxima");
pub(super) const CONCLUDE: Kernel = kernel!("conclude", "progress", "maxima", "sum");
pub(super) const SUBTRACT_GRADIENT: Kernel = matrix_kernel!("subtract_gradient", "finest_level");
pub(super) const SURVEY: Kernel =
    kernel!("survey", "finest_level", "quad", "each_quad", "outflow", "maxima");

/// Multigrid's kernels for one way of storing a level's weights.
pub(super) struct LevelKernels {
    pub coarsen: Kernel,
    pub first_sweeps: Kernel,
    pub sweep: Kernel,
    pub restrict: Kernel,
    pub prolong: Kernel,
}

macro_rules! level_kernels {
    ($level:literal) => {
        LevelKernels {
            coarsen: kernel!("coarsen", $level, "quad"),
            first_sweeps: matrix_kernel!("first_sweeps", $level, "progress", "iteration"),
            sweep: matrix_kernel!("sweep", $level, "progress", "iteration", "no_product"),
            restrict: kernel!("restrict", $level, "quad", "laplacian", "progress", "iteration"),
            prolong: matrix_kernel!("prolong", $level, "progress", "iteration"),
        }
    };
}

pub(super) const FINEST_LEVEL: LevelKernels = level_kernels!("finest_level");
pub(super) const COARSE_LEVEL: LevelKernels = level_kernels!("coarse_level");
