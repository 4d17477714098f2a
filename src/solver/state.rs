//! The solver's full state as named arrays, for checkpoints.

use std::sync::Arc;

use super::fields::Fields;
use super::{Clock, SolverError};
use crate::channel::Channel;
use crate::grid::block::Block;
use crate::grid::dense::Site;
use crate::grid::patches::Patches;
use crate::grid::tiling::Tiling;
use crate::scene::physics::Domain;

/// All that a simulation needs in order to go on, with the same bits, on either back end.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct State {
    pub clock: Clock,
    pub max_divergence: f32,
    /// Grids are as [`pack`] gives them.
    pub fields: Vec<(String, Vec<f32>)>,
}

/// In a box, every sample with x fastest; a velocity has one more along its own axis. Without one,
/// each patch after its place.
pub(super) fn pack(tiling: &Tiling, grid: &Patches, site: Site) -> Vec<f32> {
    if tiling.is_full() { grid.to_dense(tiling.bounds.at(site)) } else { grid.to_packed() }
}

/// The reverse, for a grid that has every patch of the tiling.
pub(super) fn unpack(tiling: &Tiling, packed: &[f32], site: Site) -> Option<Patches> {
    let samples = tiling.bounds.at(site);
    match tiling.is_full() {
        true => {
            (packed.len() as f64 == samples.count()).then(|| Patches::from_dense(samples, packed))
        }
        false => Patches::from_packed(packed).filter(|it| it.places().eq(tiling.places_at(site))),
    }
}

/// The same for a sparse grid, which may have any patches that touch some bounds.
pub(super) fn unpack_sparse(packed: &[f32], bounds: Block) -> Option<Patches> {
    let fits = |grid: &Patches| grid.places().all(|it| !it.block().within(bounds).is_empty());
    Patches::from_packed(packed).filter(fits)
}

/// One of a state's arrays.
pub(super) fn find_named<'a>(named: &'a [(String, Vec<f32>)], name: &str) -> Option<&'a [f32]> {
    named.iter().find(|field| field.0 == name).map(|field| &field.1[..])
}

impl Fields {
    pub(super) fn to_named(&self) -> Vec<(String, Vec<f32>)> {
        let named = |it: Channel| (it.name().into(), pack(&self.tiling, &self[it], it.site()));
        self.channels().into_iter().map(named).collect()
    }

    pub(super) fn from_named(
        domain: &Domain,
        scalars: &[Channel],
        named: &[(String, Vec<f32>)],
    ) -> Result<Self, SolverError> {
        let packed = |it: Channel| find_named(named, it.name());
        let wrong = |channel: Channel| SolverError::WrongState(channel.name());
        let sparse = |channel: Channel| {
            packed(channel).and_then(|it| unpack_sparse(it, domain.bounds)).ok_or(wrong(channel))
        };
        let tiling = match domain.is_box() {
            true => domain.tiling(),
            false => Arc::new(Tiling::new(
                domain.bounds,
                domain.open,
                sparse(Channel::Pressure)?.places().collect(),
            )),
        };
        let whole = |it: Channel| {
            packed(it).and_then(|packed| unpack(&tiling, packed, it.site())).ok_or(wrong(it))
        };
        let scalar = |&channel: &Channel| {
            let grid =
                if domain.is_box() { whole(channel)?.without_clear() } else { sparse(channel)? };
            Ok((channel, grid))
        };
        let [u, v, w] = Channel::VELOCITY.map(whole);
        let scalars = scalars.iter().map(scalar).collect::<Result<_, SolverError>>()?;
        Ok(Self { velocity: [u?, v?, w?], pressure: whole(Channel::Pressure)?, scalars, tiling })
    }
}
