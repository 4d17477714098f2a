//! The smoke solver, after Fedkiw, Stam and Jensen (2001). Start reading at `step.rs`.

mod advection;
mod backend;
mod clock;
mod combustion;
mod conservation;
mod cpu;
#[cfg(any(test, feature = "gpu"))]
mod dense_fields;
mod envelope;
mod error;
mod expansion;
mod export;
mod fields;
mod geometry;
#[cfg(feature = "gpu")]
mod gpu;
mod inspect;
mod load;
mod mask;
mod measures;
mod pace;
mod rehearsal;
mod runaway;
mod simulation;
mod smoother;
mod sources;
mod state;
mod step;
mod workload;

#[cfg(test)]
mod fixtures;
#[cfg(test)]
mod plain;
#[cfg(test)]
mod tests;

pub(crate) use backend::BackendKind;
pub(crate) use clock::Clock;
pub(crate) use cpu::DetailWork;
pub(crate) use error::SolverError;
pub(crate) use inspect::{Inspection, Quantity};
pub(crate) use load::{Load, Reserve, TO_KEEP_LESS_AIR};
pub(crate) use measures::{DetailMeasures, Measures};
pub(crate) use rehearsal::Rehearsal;
pub(crate) use simulation::{NEEDS_A_BOX, Simulation};
pub(crate) use state::State;
pub use workload::Workload;
