//! The bright parts of a sky, as lists of texels to draw from.

use glam::{UVec2, Vec2, Vec3A};

use super::{SkyMap, brightness, direction_of};

/// What lies within this many radians of the brightest texel is a sun, if it has at least this
/// share of all that is above the ceiling. Kept apart from its halo, it casts a sharp shadow.
const SUN_RADIUS: f32 = 0.03;
const SUN_SHARE: f64 = 0.2;

#[derive(PartialEq)]
pub(crate) struct Highlight {
    /// Along a Z curve, so that stratified numbers pick texels that are spread evenly.
    texels: Vec<[u16; 2]>,
    /// The running sum of their brightness × solid angle.
    sums: Vec<f64>,
    /// In radians: the diagonal of the square that has the same spread.
    pub angular_size: f32,
}

/// At most two: the sun, and all the rest.
pub(super) fn find_all(map: &SkyMap) -> Vec<Highlight> {
    let excess = |&[x, y]: &[u16; 2]| brightness(map.texel(x.into(), y.into())) - map.ceiling;
    let all = (0..map.size.y as u16).flat_map(|y| (0..map.size.x as u16).map(move |x| [x, y]));
    let mut texels: Vec<_> = all.filter(|texel| excess(texel) > 0.0).collect();
    let spread =
        |bits: u16| (0..16).map(|bit| u32::from(bits >> bit & 1) << (2 * bit)).sum::<u32>();
    texels.sort_by_cached_key(|&[x, y]| spread(x) | spread(y) << 1);

    let Some(&brightest) = texels.iter().max_by(|a, b| excess(a).total_cmp(&excess(b))) else {
        return Vec::new();
    };
    let toward = |texel: [u16; 2]| direction_of(center(texel), map.size);
    let power = |texel: &[u16; 2]| f64::from(excess(texel) * map.solid_angle(texel[1].into()));
    let middle = toward(brightest);
    let (sun, rest): (Vec<_>, Vec<_>) =
        texels.iter().partition(|&&texel| toward(texel).distance(middle) < SUN_RADIUS);
    let has_sun =
        sun.iter().map(power).sum::<f64>() >= SUN_SHARE * texels.iter().map(power).sum::<f64>();

    let highlight = |texels: Vec<[u16; 2]>| {
        let (mut sum, mut moment) = (0.0, glam::DVec3::ZERO);
        let add = |texel: &[u16; 2]| {
            sum += power(texel);
            moment += toward(*texel).as_dvec3().normalize() * power(texel);
            sum
        };
        let sums = texels.iter().map(add).collect();
        // The mean square of the angles from their middle, and what a texel's own width adds.
        let own = (std::f32::consts::PI / map.size.y as f32).powi(2) / 3.0;
        let spread = (2.0 * (1.0 - moment.length() / sum)).max(0.0) as f32 + own;
        (sum > 0.0).then(|| Highlight { texels, sums, angular_size: (12.0 * spread).sqrt() })
    };
    let lists = if has_sun { vec![sun, rest] } else { vec![texels] };
    lists.into_iter().filter_map(highlight).collect()
}

fn center([x, y]: [u16; 2]) -> Vec2 {
    UVec2::new(x.into(), y.into()).as_vec2() + 0.5
}

impl Highlight {
    /// ∫ brightness dΩ.
    #[inline]
    pub fn power(&self) -> f32 {
        self.sums[self.sums.len() - 1] as f32
    }

    /// A direction, and its radiance over its density, in units of [`Self::power`].
    ///
    /// A texel is drawn by its power. Bilinear weights are a tent around it, which is drawn next.
    #[inline]
    pub fn sample(&self, map: &SkyMap, u: Vec2) -> (Vec3A, Vec3A) {
        let wanted = f64::from(u.x) * self.sums[self.sums.len() - 1];
        let place = self.sums.partition_point(|&sum| sum <= wanted).min(self.sums.len() - 1);
        let before = place.checked_sub(1).map_or(0.0, |before| self.sums[before]);
        let left = (wanted - before) / (self.sums[place] - before).max(f64::MIN_POSITIVE);
        let even = 2.0 * Vec2::new(left as f32, u.y) - 1.0;
        let tent = (1.0 - (1.0 - even.abs()).max(Vec2::ZERO).map(f32::sqrt)).copysign(even);

        let texel @ [x, y] = self.texels[place];
        let color = map.texel(x.into(), y.into());
        (direction_of(center(texel) + tent, map.size), color / brightness(color))
    }
}
