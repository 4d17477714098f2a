//! `output.atlas`: how a shot's pictures are laid out for a game engine.

use glam::Vec2;
use serde_json::{Value as Json, json};

use crate::format::atlas::{Atlas, MapChannel};
use crate::scene::look::Layers;
use crate::scene::reader::{Choice, Entry, Problem, Rule, Whole, table};

const MOST_TILES_ACROSS: u32 = 16_384;
const UNITY: &str = r#"["right", "top", "back", "alpha", "left", "bottom", "front", "glow"]"#;

table! {
    struct AtlasKeys {
        /// By default, those of the least square that holds the frames, or as many as `rows` leaves.
        columns: Option<u32> = Whole(1, MOST_TILES_ACROSS).optional(),
        /// By default, those of the least square that holds the frames, or as many as `columns` leaves.
        rows: Option<u32> = Whole(1, MOST_TILES_ACROSS).optional(),
        /// What red, green, blue and alpha hold in the positive light map, and then in the negative.
        channels: Vec<MapChannel> = Order.or(UNITY),
        /// The way that the motion map's green points.
        green: f32 = Choice(&[("up", -1.0), ("down", 1.0)]).or(r#""up""#),
    }
}

impl AtlasKeys {
    pub fn resolve(&self, layers: Layers) -> Atlas {
        Atlas {
            columns: self.columns,
            rows: self.rows,
            maps: layers.six_way.then(|| self.channels.clone()),
            motion: layers.motion.then_some(Vec2::new(1.0, self.green)),
        }
    }
}

/// Up to eight channels, whose order counts.
struct Order;

impl Order {
    const MOST: usize = 8;
    const CHANNEL: Choice<MapChannel> = Choice(&[
        ("right", MapChannel::Right),
        ("left", MapChannel::Left),
        ("top", MapChannel::Top),
        ("bottom", MapChannel::Bottom),
        ("back", MapChannel::Back),
        ("front", MapChannel::Front),
        ("alpha", MapChannel::Alpha),
        ("glow", MapChannel::Glow),
    ]);
}

impl Rule for Order {
    type Value = Vec<MapChannel>;

    fn read(&self, entry: &Entry) -> Result<Self::Value, Problem> {
        let items = entry.node.items();
        if !(1..=Self::MOST).contains(&items.len()) {
            return Err(
                entry.expected(format!("a list of up to {} names, such as {UNITY}", Self::MOST))
            );
        }
        let order = items.iter().map(|item| Self::CHANNEL.read(&entry.part(item)));
        let order = order.collect::<Result<Vec<_>, _>>()?;
        entry.record(format!("{order:?}"));
        Ok(order)
    }

    fn schema(&self) -> Json {
        json!({"type": "array", "items": Self::CHANNEL.schema(), "minItems": 1, "maxItems": Self::MOST})
    }
}
