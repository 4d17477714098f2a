//! The solver's full state as named arrays, for checkpoints.

use super::fields::Fields;
use super::{Clock, SolverError};
use crate::channel::Channel;

/// All that a simulation needs in order to go on, with the same bits, on either back end.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct State {
    pub clock: Clock,
    pub max_divergence: f32,
    /// Without padding; x runs fastest. A velocity has one more sample along its own axis.
    pub fields: Vec<(String, Vec<f32>)>,
}

impl Fields {
    pub(super) fn to_named(&self) -> Vec<(String, Vec<f32>)> {
        let named =
            |channel: Channel| (channel.name().into(), self[channel].to_packed(channel.site()));
        self.channels().into_iter().map(named).collect()
    }

    pub(super) fn set_named(&mut self, named: &[(String, Vec<f32>)]) -> Result<(), SolverError> {
        for channel in self.channels() {
            let (name, site) = (channel.name(), channel.site());
            let count = self.layout.extent(site).element_product() as usize;
            let found = named.iter().find(|field| field.0 == name && field.1.len() == count);
            self[channel].set_packed(site, &found.ok_or(SolverError::WrongState(name))?.1);
        }
        Ok(())
    }
}
