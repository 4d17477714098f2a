//! Integrals of the smoke and the flow over the domain.

use std::io;

use glam::DVec3;

use super::cpu::{Sums, flow_sums, smoke_sums};
use super::fields::Fields;
use crate::channel::Channel;
use crate::grid::patches::Patches;
use crate::scene::physics::Domain;
use crate::simd;

#[derive(Clone, Copy, Debug, Default, PartialEq, serde::Serialize, serde::Deserialize)]
pub(crate) struct Measures {
    /// ∫density dV.
    pub smoke_m3: f64,
    /// If there is no smoke, the box's centre, or else the origin.
    pub centroid_m: [f64; 3],
    pub density_range: [f32; 2],
    /// ½∫|u|² dV.
    pub kinetic_energy: f64,
    /// ½∫|∇×u|² dV.
    pub enstrophy: f64,
    /// ∫|∇density|² over ∫density², in 1/m².
    pub sharpness: f64,
    /// ∫temperature dV. A frame of format version 1 may lack this and the top speed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub heat_m3: Option<f64>,
    /// The same for fuel and flame. A frame without fire may lack them.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fuel_m3: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub flame_m3: Option<f64>,
    /// In m/s, at the cells' centres.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub top_speed: Option<f32>,
    /// The others are of the solver's own cells.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub detail: Option<DetailMeasures>,
}

/// Of the fine smoke.
#[derive(Clone, Copy, Debug, Default, PartialEq, serde::Serialize, serde::Deserialize)]
pub(crate) struct DetailMeasures {
    /// Those that hold any.
    pub voxels: u64,
    pub smoke_m3: f64,
    pub centroid_m: [f64; 3],
    pub sharpness: f64,
}

impl Sums {
    fn smoke_m3(&self, domain: &Domain) -> f64 {
        self.density * f64::from(domain.cell_size).powi(3)
    }

    fn centroid_m(&self, domain: &Domain) -> [f64; 3] {
        let center =
            (if domain.is_box() { domain.extent().as_dvec3() } else { DVec3::ZERO } - 1.0) / 2.0;
        let middle = if self.density > 0.0 { self.moment / self.density } else { center };
        (domain.origin.as_dvec3() + (middle + 0.5) * f64::from(domain.cell_size)).into()
    }

    fn sharpness(&self, domain: &Domain) -> f64 {
        let size = f64::from(domain.cell_size);
        if self.density > 0.0 {
            self.slope_squared / (self.density_squared * size * size)
        } else {
            0.0
        }
    }
}

impl Measures {
    pub(super) fn of(fields: &Fields, domain: &Domain) -> io::Result<Self> {
        let density = &fields[Channel::Density];
        let mut sums = flow_sums(simd::level(), fields)?.plus(smoke_sums(
            simd::level(),
            domain.bounds,
            density,
        )?);
        if fields.tiling.places.is_empty()
            || fields.tiling.places.iter().any(|it| !density.0.contains_key(it))
        {
            sums.range = [sums.range[0].min(0.0), sums.range[1].max(0.0)];
        }
        let size = f64::from(domain.cell_size);
        let [heat_m3, fuel_m3, flame_m3] = [Channel::Temperature, Channel::Fuel, Channel::Flame]
            .map(|channel| Some(fields.scalars.get(&channel).map_or(0.0, total) * size.powi(3)));
        Ok(Self {
            fuel_m3,
            flame_m3,
            smoke_m3: sums.smoke_m3(domain),
            centroid_m: sums.centroid_m(domain),
            density_range: sums.range,
            heat_m3,
            top_speed: Some(sums.top_speed_squared.sqrt()),
            kinetic_energy: 0.5 * sums.speed_squared * size.powi(3),
            enstrophy: 0.5 * sums.curl_squared * size,
            sharpness: sums.sharpness(domain),
            detail: None,
        })
    }
}

impl DetailMeasures {
    /// `voxels` is the domain, cut into them.
    pub(super) fn of(density: &Patches, voxels: &Domain) -> io::Result<Self> {
        let sums = smoke_sums(simd::level(), voxels.bounds, density)?;
        Ok(Self {
            voxels: sums.smoky,
            smoke_m3: sums.smoke_m3(voxels),
            centroid_m: sums.centroid_m(voxels),
            sharpness: sums.sharpness(voxels),
        })
    }
}

fn total(grid: &Patches) -> f64 {
    grid.map(|_, patch| patch.sum()).into_iter().fold(0.0, |total, sum| total + sum)
}
