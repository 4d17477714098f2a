//! `[[collider]]`: a solid that the air goes around.

use super::animation::Animation;
use super::shape::Body;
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
        ..body: Body,
        /// For `--set`.
        _name: Option<String> = Text.optional(),
        /// How the camera and the lights see it.
        visible: Visible = VISIBLE.or(r#""matte""#),
        /// Its colour when matte.
        albedo: Mappable = Mapped::triple(Range::SHARE).or("[0.5, 0.5, 0.5]"),
    }
}

impl ColliderKeys {
    /// `None` if it cannot be seen.
    pub fn solid(&self, moment: Moment, animation: &Animation) -> Result<Option<Solid>, Problem> {
        let finish = match self.visible {
            Visible::Matte => Finish::Matte { albedo: self.albedo.vector(moment)? },
            Visible::Holdout => Finish::Holdout,
            Visible::None => return Ok(None),
        };
        Ok(Some(Solid { shape: self.body.at(moment, animation)?, finish }))
    }
}
