//! `[light.sky]`: even, photographed, or a model of daylight.

use std::sync::Arc;

use glam::Vec3;
use serde_json::{Value as Json, json};

use crate::format::panorama;
use crate::scene::look::{LightKind, SkyPattern};
use crate::scene::mappable::{Mappable, Mapped, Moment};
use crate::scene::reader::{Choice, Entry, Origin, Problem, Range, Rule, Text, table};
use crate::sky::{SkyMap, brightness};

const MOST_BYTES: u64 = 2 << 30;
const RADIANCE: Mapped = Mapped::triple(Range::NOT_NEGATIVE);

table! {
    struct SkyKeys {
        /// For its layer.
        name: String = Text.or(r#""sky""#),
        /// Its colour and brightness. With `image` or `model` it is a multiplier, by default 1.
        radiance: Mappable = Radiance,
        /// A latitude-longitude .hdr or .exr. Its centre faces -Z, with +X to the right.
        image: Option<Arc<SkyMap>> = SkyFile.optional(),
        /// Degrees by which the image is turned about +Y.
        rotate: Mappable = Mapped::number(Range::ANY).or("0"),
        /// "daylight" is a clear sky that suits the first sun.
        model: Option<((), Origin)> = Choice(&[("daylight", ())]).located().optional(),
    }
}

struct SkyFile;

impl Rule for SkyFile {
    type Value = Arc<SkyMap>;

    fn read(&self, entry: &Entry) -> Result<Self::Value, Problem> {
        let decode = |_: &_, bytes: Vec<u8>| panorama::decode(&bytes).map_err(|it| it.to_string());
        let picture = entry.read_file(MOST_BYTES, decode)?;
        picture.warnings.iter().for_each(|warning| entry.context.warn(&entry.node.span, warning));
        Ok(SkyMap::new(picture.size, picture.texels).into())
    }

    fn schema(&self) -> Json {
        json!({"type": "string"})
    }
}

/// Its default depends on the keys beside it.
struct Radiance;

impl Radiance {
    const EVEN: &str = "[0.2, 0.3, 0.45]";

    fn rule(entry: &Entry) -> impl Rule<Value = Mappable> {
        let is_multiplier = ["image", "model"].iter().any(|key| entry.sibling(key).is_some());
        RADIANCE.or(if is_multiplier { "1" } else { Self::EVEN })
    }
}

impl Rule for Radiance {
    type Value = Mappable;

    fn read(&self, entry: &Entry) -> Result<Mappable, Problem> {
        Self::rule(entry).read(entry)
    }

    fn absent(&self, entry: &Entry) -> Option<Result<Mappable, Problem>> {
        Self::rule(entry).absent(entry)
    }

    fn schema(&self) -> Json {
        RADIANCE.or(Self::EVEN).schema()
    }
}

impl SkyKeys {
    /// `sun` is the first one's direction and irradiance.
    pub fn at(&self, moment: Moment, sun: Option<[Vec3; 2]>) -> Result<LightKind, Problem> {
        let mut radiance = self.radiance.vector(moment)?;
        let pattern = match (&self.image, &self.model, sun) {
            (None, None, _) => SkyPattern::Even,
            (Some(map), None, _) => {
                SkyPattern::Image { map: map.clone(), degrees: self.rotate.number(moment)? }
            }
            (None, Some(_), Some([sun_direction, irradiance])) => {
                radiance *= brightness(irradiance.into());
                SkyPattern::Daylight { sun_direction }
            }
            (None, Some((_, origin)), None) => {
                let problem = origin.problem("follows the first sun, and there is none");
                return Err(problem.help("add [[light.sun]], with a `direction`"));
            }
            (Some(_), Some((_, origin)), _) => {
                return Err(origin.problem("and `image` both give the sky").help("keep one"));
            }
        };
        Ok(LightKind::Sky { radiance, pattern })
    }

    /// Where `rotate` stands, if it is given and has nothing to turn.
    pub fn idle_rotation(&self) -> Option<&Origin> {
        let is_idle = self.image.is_none() && self.rotate.constant() != Some(glam::DVec3::ZERO);
        is_idle.then_some(&self.rotate.origin)
    }
}
