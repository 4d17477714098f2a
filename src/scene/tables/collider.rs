//! `[[collider]]`: a solid that the air goes around.

use super::animation::Animation;
use super::shape::{OneShape, Role, Shape};
use super::transform::AimedTransform;
use crate::scene::look::{Finish, Solid};
use crate::scene::mappable::{Mappable, Mapped, Moment};
use crate::scene::reader::{Choice, Problem, Range, Rule, Text, table};

#[derive(Clone, Copy)]
pub(in crate::scene) enum Visible {
    Matte,
    Holdout,
    None,
}

const VISIBLE: Choice<Visible> =
    Choice(&[("matte", Visible::Matte), ("holdout", Visible::Holdout), ("none", Visible::None)]);

table! {
    struct ColliderKeys {
        ..transform: AimedTransform,
        /// One primitive, or what a file holds.
        shape: Shape = OneShape(Role::Solid),
        /// For `--set`, `look_at` and `follow`.
        _name: Option<String> = Text.optional(),
        /// How the camera and the lights see it.
        visible: Visible = VISIBLE.or(r#""matte""#),
        /// Its colour when matte. An expression may read `$P`, in its own space.
        albedo: Mappable = Mapped::triple(Range::SHARE).per_point().or("[0.5, 0.5, 0.5]"),
    }
}

impl ColliderKeys {
    /// `None` if it cannot be seen.
    pub fn solid(&self, moment: Moment, animation: &Animation) -> Result<Option<Solid>, Problem> {
        if matches!(self.visible, Visible::None) {
            return Ok(None);
        }
        let shape = self.shape.at(&self.transform, moment, animation)?;
        let finish = match self.visible {
            Visible::Matte => {
                Finish::Matte { albedo: self.albedo.field(moment)?.placed(shape.to_world()).into() }
            }
            Visible::Holdout | Visible::None => Finish::Holdout,
        };
        Ok(Some(Solid { shape, finish }))
    }
}
