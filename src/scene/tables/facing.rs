//! Where a camera or a light stands and what it faces, either of which may be a thing by name.

use glam::Vec3;
use serde_json::{Value as Json, json};

use crate::scene::mappable::{Mappable, Mapped, Moment};
use crate::scene::reader::{Entry, Node, Problem, Range, Rule, Text, list, table};

/// An emitter or a collider, by its place in its list.
#[derive(Clone, Copy)]
pub(in crate::scene) enum Thing {
    Collider(usize),
    Emitter(usize),
}

impl Thing {
    /// What stands for one among a scene's inputs, before its dotted key.
    pub const RECORDED_AS: &str = "the middle of ";

    /// Those that have a name. Colliders come first, since they are seen.
    pub fn named(root: &Node) -> Vec<(String, Self)> {
        let of = |table: &str, thing: fn(usize) -> Self| {
            let items = root.items_of(table).iter().enumerate();
            items.filter_map(move |(index, item)| {
                Some((item.get("name")?.text()?.to_owned(), thing(index)))
            })
        };
        of("collider", Self::Collider).chain(of("emitter", Self::Emitter)).collect()
    }
}

/// What may be faced or followed at one moment.
#[derive(Clone, Copy)]
pub(in crate::scene) struct Landmarks<'a> {
    /// Of the box, or else of the emitters.
    pub middle: Option<Vec3>,
    pub middle_of: &'a dyn Fn(Thing) -> Result<Vec3, Problem>,
}

struct Name;

impl Rule for Name {
    type Value = Thing;

    fn read(&self, entry: &Entry) -> Result<Thing, Problem> {
        let (given, things) = (Text.read(entry)?, Thing::named(entry.context.root));
        let Some(&(_, thing)) = things.iter().find(|(name, _)| *name == given) else {
            let names = Vec::from_iter(things.iter().map(|(name, _)| name.as_str()));
            let known = match names.is_empty() {
                true => "none has a `name`".to_owned(),
                false => format!("there are {}", list(&names, '`', "and")),
            };
            let problem = entry.origin().problem(format!("names no emitter or collider: {known}"));
            return Err(problem.suggest(&given, &names));
        };
        entry.record(match thing {
            Thing::Collider(index) => format!("{}collider.{index}", Thing::RECORDED_AS),
            Thing::Emitter(index) => format!("{}emitter.{index}", Thing::RECORDED_AS),
        });
        Ok(thing)
    }

    fn schema(&self) -> Json {
        Text.schema()
    }
}

pub(in crate::scene) enum Target {
    Point(Mappable),
    Thing(Thing),
}

pub(super) struct PointOrName;

impl Rule for PointOrName {
    type Value = Target;

    /// A text that is a sound expression is one, even if a thing has it as its name.
    fn read(&self, entry: &Entry) -> Result<Target, Problem> {
        let is_word =
            |text: &str| text.chars().all(|it| it.is_alphanumeric() || "_-. ".contains(it));
        let is_word =
            entry.node.text().is_some_and(|it| is_word(it) && it.contains(char::is_alphabetic));
        match (Name.read(entry), Mapped::VECTOR.read(entry)) {
            (Ok(_), Ok(point)) => {
                let message = "this is read as an expression, not as a name; rename the thing";
                entry.context.warn(&entry.node.span, message);
                Ok(Target::Point(point))
            }
            (Err(_), Ok(point)) => Ok(Target::Point(point)),
            (Ok(thing), Err(_)) => Ok(Target::Thing(thing)),
            (Err(as_name), Err(as_point)) => Err(if is_word { as_name } else { as_point }),
        }
    }

    fn schema(&self) -> Json {
        json!({"anyOf": [Mapped::VECTOR.schema()]})
    }
}

table! {
    /// What a camera or a light goes along with.
    struct Follow {
        /// The name of an emitter or a collider, from whose middle `position` is then an offset.
        follow: Option<Thing> = Name.optional(),
    }
}

impl Follow {
    pub fn place(
        &self,
        position: &Mappable,
        moment: Moment,
        landmarks: Landmarks,
    ) -> Result<Vec3, Problem> {
        let offset = position.vector(moment)?;
        self.follow.map_or(Ok(offset), |thing| Ok((landmarks.middle_of)(thing)? + offset))
    }

    /// The point that something at `position` faces.
    pub fn target(
        &self,
        look_at: Option<&Target>,
        position: &Mappable,
        moment: Moment,
        landmarks: Landmarks,
    ) -> Result<Vec3, Problem> {
        let look_at = match (look_at, &self.follow, landmarks.middle) {
            (Some(Target::Point(key)), ..) => key.vector(moment)?,
            (Some(Target::Thing(thing)), ..) | (None, Some(thing), _) => {
                (landmarks.middle_of)(*thing)?
            }
            (None, None, Some(middle)) => middle,
            (None, None, None) => return Err(position.origin.problem("needs `look_at` beside it")),
        };
        if self.place(position, moment, landmarks)?.distance(look_at) < Range::POSITIVE.0 as f32 {
            let problem = position.problem_at(moment, "is the same point as `look_at`");
            return Err(problem.help("move one of them, to give a direction to face"));
        }
        Ok(look_at)
    }
}

table! {
    /// Which way a camera or a quad faces.
    struct Facing {
        ..following: Follow,
        /// The point that it faces, or the name of an emitter or a collider. By default what it
        /// follows, or the middle of the box, or else of the emitters.
        look_at: Option<Target> = PointOrName.optional(),
        /// The direction toward its top edge.
        up: Mappable = Mapped::VECTOR.or("[0, 1, 0]"),
    }
}

impl Facing {
    pub fn is_given(&self) -> bool {
        self.look_at.is_some() || self.following.follow.is_some()
    }

    /// The position, the point faced and the up direction.
    pub fn at(
        &self,
        position: &Mappable,
        moment: Moment,
        landmarks: Landmarks,
    ) -> Result<[Vec3; 3], Problem> {
        let look_at = self.following.target(self.look_at.as_ref(), position, moment, landmarks)?;
        let place = self.following.place(position, moment, landmarks)?;
        Ok([place, look_at, self.up.direction(moment)?])
    }
}
