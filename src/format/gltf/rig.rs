//! The tree of nodes, and the clips that move it.

use glam::{Affine3A, Mat4, Quat, Vec3};
use gltf::json::animation::{Animation, Interpolation, Property};
use gltf::json::validation::Checked::Valid;

use super::{Document, damaged, item, name_or_number, none_named};

pub(super) struct Rig {
    /// Those that matter, each after its parent.
    nodes: Vec<RigNode>,
    node_count: usize,
    /// The seconds of the first key and of the last, if anything moves.
    pub span: Option<[f64; 2]>,
}

struct RigNode {
    number: usize,
    parent: Option<usize>,
    matrix: Option<Affine3A>,
    /// At rest: scale, rotation and translation, and the weights of its morph targets.
    rest: (Vec3, Quat, Vec3),
    weights: Vec<f32>,
    curves: Vec<Curve>,
}

/// One property of a node, through time.
struct Curve {
    property: Property,
    interpolation: Interpolation,
    /// At least one, and none is before the last.
    times: Vec<f32>,
    /// `width` for each key. A spline has three such: its slope in, its value and its slope out.
    values: Vec<f32>,
    width: usize,
}

/// By the numbers of the nodes.
pub(super) struct Posed {
    pub to_world: Vec<Affine3A>,
    pub weights: Vec<Vec<f32>>,
}

impl Document {
    /// The name of each, and the seconds of its first key and its last.
    pub(crate) fn clips(&self) -> Result<Vec<(String, [f64; 2])>, String> {
        let clips = self.clip_names().into_iter().zip(&self.root.animations);
        clips.map(|(name, clip)| Ok((name, self.span_of(clip)?))).collect()
    }

    fn clip_names(&self) -> Vec<String> {
        let clips = self.root.animations.iter().enumerate();
        clips.map(|(number, clip)| name_or_number(clip.name.as_deref(), number)).collect()
    }

    fn span_of(&self, clip: &Animation) -> Result<[f64; 2], String> {
        let mut span = None;
        for sampler in &clip.samplers {
            for time in self.floats(sampler.input, 1)?.into_iter().map(f64::from) {
                span = widened(span, [time; 2]);
            }
        }
        Ok(span.unwrap_or_default())
    }

    /// For the nodes that are wanted and their ancestors. With no clip named, each in turn is played
    /// unless an earlier one sets the same property: Blender writes one for each object's action.
    pub(super) fn rig(&self, mut is_wanted: Vec<bool>, clip: Option<&str>) -> Result<Rig, String> {
        for &node in self.order.iter().rev() {
            if let Some(parent) = self.parents[node] {
                is_wanted[parent] |= is_wanted[node];
            }
        }
        let names = self.clip_names();
        if let Some(name) = clip.filter(|name| !names.iter().any(|it| it == name)) {
            return Err(none_named("clip", name, &names));
        }
        let mut curves = Vec::from_iter(is_wanted.iter().map(|_| Vec::<Curve>::new()));
        let (mut span, named) = (None, names.iter().zip(&self.root.animations));
        for (_, clip) in named.filter(|(name, _)| clip.is_none_or(|wanted| wanted == *name)) {
            let mut channels = Vec::new();
            for channel in &clip.channels {
                item(&self.root.nodes, channel.target.node, "node")?;
                let node = channel.target.node.value();
                if let (Valid(property), true) = (channel.target.path, is_wanted[node]) {
                    channels.push((
                        node,
                        property,
                        item(&clip.samplers, channel.sampler, "sampler")?,
                    ));
                }
            }
            let is_taken = |&(node, property, _): &(usize, _, _)| {
                curves[node].iter().any(|it| it.property == property)
            };
            if channels.is_empty() || channels.iter().any(is_taken) {
                continue;
            }
            for (node, property, sampler) in channels {
                curves[node].push(self.curve(property, sampler)?);
            }
            span = widened(span, self.span_of(clip)?);
        }
        let node = |&number: &usize| {
            let node = &self.root.nodes[number];
            let of_mesh = || self.root.get(node.mesh?)?.weights.clone();
            RigNode {
                number,
                parent: self.parents[number],
                matrix: node
                    .matrix
                    .map(|columns| Affine3A::from_mat4(Mat4::from_cols_array(&columns))),
                rest: (
                    node.scale.map_or(Vec3::ONE, Vec3::from),
                    node.rotation.map_or(Quat::IDENTITY, |it| rotation(&it.0)),
                    node.translation.map_or(Vec3::ZERO, Vec3::from),
                ),
                weights: node.weights.clone().or_else(of_mesh).unwrap_or_default(),
                curves: std::mem::take(&mut curves[number]),
            }
        };
        let nodes = self.order.iter().filter(|&&node| is_wanted[node]).map(node).collect();
        Ok(Rig { nodes, node_count: self.order.len(), span })
    }

    fn curve(
        &self,
        property: Property,
        sampler: &gltf::json::animation::Sampler,
    ) -> Result<Curve, String> {
        let Valid(interpolation) = sampler.interpolation else {
            return Err(damaged("a clip has an unknown interpolation"));
        };
        let element = match property {
            Property::Translation | Property::Scale => 3,
            Property::Rotation => 4,
            Property::MorphTargetWeights => 1,
        };
        let (times, values) =
            (self.floats(sampler.input, 1)?, self.floats(sampler.output, element)?);
        let stored = times.len() * if interpolation == Interpolation::CubicSpline { 3 } else { 1 };
        let width = if element == 1 { values.len() / stored.max(1) } else { element };
        if times.is_empty() || values.len() != stored * width {
            return Err(damaged(format_args!(
                "accessor {} does not have a value for each key",
                sampler.output
            )));
        } else if !times.is_sorted() {
            return Err(damaged(format_args!(
                "the times in accessor {} do not rise",
                sampler.input
            )));
        }
        Ok(Curve { property, interpolation, times, values, width })
    }
}

fn widened(span: Option<[f64; 2]>, [start, end]: [f64; 2]) -> Option<[f64; 2]> {
    Some(span.map_or([start, end], |[first, last]| [first.min(start), last.max(end)]))
}

/// Exports round their quaternions.
fn rotation(parts: &[f32]) -> Quat {
    Quat::from_vec4(glam::Vec4::from_slice(parts).normalize_or(glam::Vec4::W))
}

impl Rig {
    pub fn at(&self, seconds: f64) -> Posed {
        let mut posed = Posed {
            to_world: vec![Affine3A::IDENTITY; self.node_count],
            weights: vec![Vec::new(); self.node_count],
        };
        for node in &self.nodes {
            let (mut scale, mut turn, mut translation) = node.rest;
            let mut weights = node.weights.clone();
            for curve in &node.curves {
                let value = curve.at(seconds);
                match curve.property {
                    Property::Translation => translation = Vec3::from_slice(&value),
                    Property::Rotation => turn = rotation(&value),
                    Property::Scale => scale = Vec3::from_slice(&value),
                    Property::MorphTargetWeights => weights = value,
                }
            }
            // The format forbids moving a node that has a matrix.
            let own = node.matrix.unwrap_or_else(|| {
                Affine3A::from_scale_rotation_translation(scale, turn, translation)
            });
            posed.to_world[node.number] =
                node.parent.map_or(own, |parent| posed.to_world[parent] * own);
            posed.weights[node.number] = weights;
        }
        posed
    }
}

impl Curve {
    /// Its first and last values hold before and after its keys.
    fn at(&self, seconds: f64) -> Vec<f32> {
        // Keys are in single precision, and one that was meant for this frame must count as passed.
        let passed = self.times.partition_point(|&time| time <= seconds as f32);
        let [from, to] = [passed.saturating_sub(1), passed.min(self.times.len() - 1)];
        let length = self.times[to] - self.times[from];
        let share = if from == to {
            0.0
        } else {
            ((seconds - f64::from(self.times[from])) as f32 / length).clamp(0.0, 1.0)
        };
        let stored = |nth: usize| &self.values[nth * self.width..][..self.width];
        let terms = match (self.interpolation, self.property) {
            (Interpolation::Step, _) => return stored(from).to_vec(),
            (Interpolation::Linear, Property::Rotation) => {
                return rotation(stored(from)).slerp(rotation(stored(to)), share).to_array().into();
            }
            (Interpolation::Linear, _) => vec![(from, 1.0 - share), (to, share)],
            (Interpolation::CubicSpline, _) => {
                // Hermite's basis.
                let (rest, eased) = (1.0 - share, share * share * (3.0 - 2.0 * share));
                let [leaving, arriving] = [rest, -share].map(|it| it * length * share * rest);
                vec![
                    (3 * from + 1, 1.0 - eased),
                    (3 * from + 2, leaving),
                    (3 * to, arriving),
                    (3 * to + 1, eased),
                ]
            }
        };
        (0..self.width)
            .map(|part| terms.iter().map(|&(nth, weight)| stored(nth)[part] * weight).sum())
            .collect()
    }
}
