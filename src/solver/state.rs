//! The solver's full state as named arrays, for checkpoints.

use super::SolverError;
use super::fields::Fields;
use crate::grid::dense::Site;

/// All that a simulation needs in order to go on, with the same bits, on either back end.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct State {
    pub frames_done: u32,
    pub max_divergence: f32,
    /// Without padding; x runs fastest. A velocity has one more sample along its own axis.
    pub fields: Vec<(String, Vec<f32>)>,
}

/// Checkpoints store these names. The last three exist only for coloured smoke.
const NAMES: [(&str, Site); 9] = [
    ("u", Site::Face(0)),
    ("v", Site::Face(1)),
    ("w", Site::Face(2)),
    ("density", Site::Center),
    ("temperature", Site::Center),
    ("pressure", Site::Center),
    ("red", Site::Center),
    ("green", Site::Center),
    ("blue", Site::Center),
];

impl Fields {
    pub(super) fn to_named(&self) -> Vec<(String, Vec<f32>)> {
        let scalars = [&self.density, &self.temperature, &self.pressure];
        let grids = self.velocity.iter().chain(scalars).chain(self.pigment.iter().flatten());
        grids.zip(NAMES).map(|(grid, (name, site))| (name.into(), grid.to_packed(site))).collect()
    }

    pub(super) fn set_named(&mut self, named: &[(String, Vec<f32>)]) -> Result<(), SolverError> {
        let scalars = [&mut self.density, &mut self.temperature, &mut self.pressure];
        let grids =
            self.velocity.iter_mut().chain(scalars).chain(self.pigment.iter_mut().flatten());
        for (grid, (name, site)) in grids.zip(NAMES) {
            let count = self.layout.extent(site).element_product() as usize;
            let found = named.iter().find(|field| field.0 == name && field.1.len() == count);
            grid.set_packed(site, &found.ok_or(SolverError::WrongState(name))?.1);
        }
        Ok(())
    }
}
