//! Finds the function that a call names, and inlines it.
//!
//! A function is one instruction, a formula in `functions.se`, or Rust that emits instructions.

mod curve;
mod lists;
mod voronoi;

use std::ops::RangeInclusive;
use std::sync::LazyLock;

use super::builder::Builder;
use super::error::{Mistake, nearest_name};
use super::input::Type;
use super::lower::{lower, widest};
use super::op::{Binary, Op, Unary};
use super::parse::{Step, parse};
use super::program::{Typed, Value};

/// Who wrote a call. Only our own formulas see the functions whose names begin with `_`.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Access {
    User,
    Own,
}

struct Function {
    name: &'static str,
    /// As an error shows it.
    parameters: String,
    counts: RangeInclusive<usize>,
    /// The arguments past the fewest come in groups of this many.
    group: usize,
    body: Body,
}

enum Body {
    /// Runs once per component.
    Instruction(Op),
    /// Runs once per component.
    List(fn(&mut Builder, &[Value]) -> Value),
    Whole(fn(&mut Builder, &[Typed]) -> Result<Typed, Mistake>),
    Formula(Vec<Parameter>, Vec<Step<'static>>),
}

struct Parameter {
    name: &'static str,
    value_type: Type,
    must_be_constant: bool,
    default: Option<f32>,
}

static FUNCTIONS: LazyLock<Vec<Function>> = LazyLock::new(|| {
    let instruction = |name, parameters: &str, op: Op| Function {
        name,
        parameters: parameters.to_owned(),
        counts: op.operand_count()..=op.operand_count(),
        group: 1,
        body: Body::Instruction(op),
    };
    let open_ended = |name, parameters: &str, fewest, group, body| Function {
        name,
        parameters: parameters.to_owned(),
        counts: fewest..=usize::MAX,
        group,
        body,
    };
    let mut functions = vec![
        instruction("pow", "x, y", Op::Binary(Binary::Power)),
        instruction("fmod", "x, y", Op::Binary(Binary::Fmod)),
        instruction("atan2", "y, x", Op::Binary(Binary::Atan2)),
        instruction("min", "a, b", Op::Binary(Binary::Min)),
        instruction("max", "a, b", Op::Binary(Binary::Max)),
        instruction("_noise", "seed, x, …", Op::Noise(2)),
        instruction("_noise", "seed, x, …", Op::Noise(3)),
        instruction("_noise", "seed, x, …", Op::Noise(4)),
        instruction("_curl_x", "seed, x, y, z, t", Op::Curl(0)),
        instruction("_curl_y", "seed, x, y, z, t", Op::Curl(1)),
        instruction("_curl_z", "seed, x, y, z, t", Op::Curl(2)),
        open_ended("hash", "a, …", 1, 1, Body::List(lists::hash)),
        open_ended("choose", "u, c0, c1, …", 3, 1, Body::List(lists::choose)),
        open_ended("swatch", "u, c0, c1, …", 3, 1, Body::List(lists::choose)),
        open_ended("wchoose", "u, c0, w0, c1, w1, …", 5, 2, Body::List(lists::weighted_choose)),
        open_ended("pick", "seed, lo, hi, w0, …", 3, 1, Body::List(lists::pick)),
        open_ended("spline", "u, y0, y1, y2, y3, …", 5, 1, Body::List(lists::spline)),
        open_ended("curve", "x, pos, val, code, …", 1, 3, Body::Whole(curve::scalar)),
        open_ended("ccurve", "x, pos, val, code, …", 1, 3, Body::Whole(curve::vector)),
        open_ended("_ranked_site", "v, jitter, rank", 3, 1, Body::Whole(voronoi::ranked_site)),
    ];
    functions.extend(Unary::ALL.iter().map(|&op| instruction(op.name(), "x", Op::Unary(op))));
    functions.extend(include_str!("functions.se").split("\ndef ").skip(1).map(formula));
    functions
});

/// Reads one definition of `functions.se`.
fn formula(definition: &'static str) -> Function {
    let (signature, body) = definition.split_once("):").expect("a signature ends with `):`");
    let (name, list) = signature.split_once('(').expect("a signature has a `(`");
    let parameters: Vec<_> = list.split(',').map(|text| parameter(text.trim())).collect();
    let required = parameters.iter().filter(|parameter| parameter.default.is_none()).count();
    let shown = parameters.iter().map(|Parameter { name, default, .. }| {
        default.map_or(name.to_string(), |default| format!("{name}={default}"))
    });
    let steps = parse(body).unwrap_or_else(|mistake| panic!("in `{name}`: {mistake}"));
    Function {
        name,
        parameters: shown.collect::<Vec<_>>().join(", "),
        counts: required..=parameters.len(),
        group: 1,
        body: Body::Formula(parameters, steps),
    }
}

fn parameter(text: &'static str) -> Parameter {
    let (name, default) = text.split_once('=').map_or((text, None), |(a, b)| (a, Some(b)));
    Parameter {
        name: name.trim_start_matches("const ").trim_matches(['[', ']']),
        value_type: if name.starts_with('[') { Type::Vector } else { Type::Scalar },
        must_be_constant: name.starts_with("const "),
        default: default.map(|number| number.parse().expect("a default is a number")),
    }
}

/// The name of every function that a user may call.
pub(super) fn public_names() -> impl Iterator<Item = &'static str> {
    FUNCTIONS.iter().map(|function| function.name).filter(|name| !name.starts_with('_'))
}

pub(super) fn exists(name: &str) -> bool {
    public_names().any(|known| known == name)
}

/// The caller gives a mistake its span.
pub(super) fn call(
    builder: &mut Builder,
    name: &str,
    arguments: &[Typed],
    access: Access,
) -> Result<Typed, Mistake> {
    if access == Access::User && !exists(name) {
        return Err(unknown_function(name));
    }
    let count = arguments.len();
    let function = overloads(name)
        .find(|function| {
            function.counts.contains(&count)
                && (count - function.counts.start()).is_multiple_of(function.group)
        })
        .ok_or_else(|| wrong_count(name, count))?;
    Ok(match &function.body {
        Body::Instruction(op) => per_component(arguments, &mut |values| builder.emit(*op, values)),
        Body::List(emit) => per_component(arguments, &mut |values| emit(builder, values)),
        Body::Whole(emit) => emit(builder, arguments)?,
        Body::Formula(parameters, steps) => {
            check_constants(builder, name, parameters, arguments)?;
            if parameters.iter().any(|parameter| parameter.value_type == Type::Vector) {
                return Ok(expand(builder, parameters, steps, arguments));
            }
            per_component(arguments, &mut |values| {
                expand(builder, parameters, steps, &scalars(values)).first()
            })
        }
    })
}

/// A call that we wrote, which cannot be wrong.
pub(super) fn inline(builder: &mut Builder, name: &str, arguments: &[Typed]) -> Typed {
    call(builder, name, arguments, Access::Own).expect("the library calls itself correctly")
}

fn inline_scalar(builder: &mut Builder, name: &str, arguments: &[Value]) -> Value {
    inline(builder, name, &scalars(arguments)).first()
}

fn scalars(values: &[Value]) -> Vec<Typed> {
    values.iter().copied().map(Typed::scalar).collect()
}

fn overloads(name: &str) -> impl Iterator<Item = &'static Function> {
    FUNCTIONS.iter().filter(move |function| function.name == name)
}

fn per_component(arguments: &[Typed], emit: &mut dyn FnMut(&[Value]) -> Value) -> Typed {
    Typed::from_fn(widest(arguments), |axis| {
        emit(&arguments.iter().map(|argument| argument.components[axis]).collect::<Vec<_>>())
    })
}

fn expand(
    builder: &mut Builder,
    parameters: &[Parameter],
    steps: &[Step<'static>],
    arguments: &[Typed],
) -> Typed {
    let bind = |(index, parameter): (usize, &Parameter)| {
        let value = match arguments.get(index) {
            Some(argument) => {
                Typed::from_fn(parameter.value_type, |axis| argument.components[axis])
            }
            None => Typed::scalar(builder.constant(parameter.default.expect("it was counted"))),
        };
        (parameter.name, Some(value))
    };
    let variables = parameters.iter().enumerate().map(bind).collect();
    lower(builder, steps, variables, Access::Own).expect("the library's formulas are correct")
}

fn check_constants(
    builder: &Builder,
    function: &str,
    parameters: &[Parameter],
    arguments: &[Typed],
) -> Result<(), Mistake> {
    for (parameter, argument) in parameters.iter().zip(arguments) {
        if parameter.must_be_constant && builder.as_constant(argument.first()).is_none() {
            return Err(not_constant(&format!("`{}` of `{function}`", parameter.name)));
        }
    }
    Ok(())
}

fn not_constant(what: &str) -> Mistake {
    Mistake::new(0..0, format!("{what} must be constant"))
        .with_hint("it may use numbers and the scene's variables, but not `$P` or `$time`")
}

fn wrong_count(name: &str, count: usize) -> Mistake {
    let forms: Vec<_> =
        overloads(name).map(|function| format!("`{name}({})`", function.parameters)).collect();
    let plural = if count == 1 { "" } else { "s" };
    Mistake::new(0..0, format!("`{name}` does not take {count} argument{plural}"))
        .with_hint(format!("write {}", forms.join(" or ")))
}

fn unknown_function(name: &str) -> Mistake {
    let hint = match name {
        "rand" => "use `hash(…)`, which gives the same number on every run",
        "perlin" | "sperlin" | "vperlin" | "cperlin" => {
            "use `noise`, `snoise`, `vnoise` or `cnoise`"
        }
        "cellnoise1" | "cellnoise2" | "cellnoise3" => "use `cellnoise`",
        "printf" | "sprintf" => "there are no strings; `plumetrace eval` prints a value",
        "getVar" => "write the variable's name after a `$`",
        "map" | "texture" => "there are no texture look-ups",
        _ => {
            let hint = nearest_name(name, public_names()).map_or(
                "docs/expressions.md lists the functions; plug-ins are not supported".to_owned(),
                |near| format!("did you mean `{near}`?"),
            );
            return Mistake::new(0..0, format!("unknown function `{name}`")).with_hint(hint);
        }
    };
    Mistake::new(0..0, format!("`{name}` is not supported")).with_hint(hint)
}
