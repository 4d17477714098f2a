//! The scene's forces during one step.

use crate::expr::{Field, PointInput};
use crate::force;
use crate::scene::physics::{ForceKind, Physics, Rates, Shadow};

/// What accelerates the air.
#[derive(Clone, Debug, Default)]
pub(in crate::solver) struct Forces {
    pub buoyancy: f32,
    pub weight: f32,
    pub vorticity: f32,
    pub fields: Vec<ForceField>,
}

/// One of the scene's forces. Every field reads world space.
#[derive(Clone, Debug)]
pub(in crate::solver) struct ForceField {
    /// In m/s².
    pub acceleration: Field,
    /// A wind blows outside the domain too.
    pub is_wind: bool,
    pub collider_shadow: Option<Shadow>,
    pub smoke_shadow: Option<Shadow>,
}

impl Forces {
    pub(in crate::solver) fn new(physics: &Physics, dt: f32) -> Self {
        let fields = physics.forces.iter().filter_map(|force| {
            let shadow = |shadow| force::shadow_in_world(shadow, force.to_world);
            Some(ForceField {
                acceleration: force::acceleration(&force::on_air(force)?, dt),
                is_wind: matches!(force.kind, ForceKind::Wind { .. }),
                collider_shadow: force.collider_shadow.as_ref().map(shadow),
                smoke_shadow: force.smoke_shadow.as_ref().map(shadow),
            })
        });
        let disturbance = physics.disturbance.iter().map(|disturbance| ForceField {
            acceleration: force::disturbance(disturbance, dt),
            is_wind: false,
            collider_shadow: None,
            smoke_shadow: None,
        });
        let Rates { buoyancy, weight, vorticity, .. } = physics.rates;
        Self { buoyancy, weight, vorticity, fields: fields.chain(disturbance).collect() }
    }
}

impl ForceField {
    pub(in crate::solver) fn reads(&self, input: PointInput) -> bool {
        let shadows = self.collider_shadow.iter().chain(&self.smoke_shadow);
        let mut parts =
            shadows.flat_map(|it| [&it.distance, &it.effect]).chain([&self.acceleration]);
        parts.any(|field: &Field| field.reads(input))
    }
}
