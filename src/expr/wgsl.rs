//! Writes a field as a WGSL function. What holds for a whole step is computed here and read from
//! a buffer, so the text stays the same from step to step and its pipeline is compiled once.

use super::field::Field;
use super::input::{Point, PointInput, Type};
use super::noise::{AXIS_STRIDES, CURL_BALANCE, CURL_SCALE, MIXERS};
use super::op::{Binary, Op, Unary};
use super::program::Value;

/// A field as a shader takes it.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Wgsl {
    /// `fn NAME(point: ExprPoint) -> vec3f`. It needs [`wgsl_library`], and the shader's own
    /// `fn expr_constant(index: u32) -> f32`.
    pub source: String,
    /// What `expr_constant` must give in this step, from index `first_constant` on.
    pub constants: Vec<f32>,
}

/// What the functions call; a shader needs it once. `ExprPoint` has a member for each of
/// [`PointInput::OF_AIR`], in order: `ExprPoint(P, V, density, temperature, fuel, flame)`.
pub(crate) fn wgsl_library() -> String {
    let members = PointInput::OF_AIR.map(|input| match input.declaration() {
        (name, Type::Scalar) => format!("{name}: f32"),
        (name, Type::Vector) => format!("{name}: vec3f"),
    });
    let list = |numbers: &[u32]| numbers.iter().map(|n| format!("{n}u, ")).collect::<String>();
    [
        &format!("struct ExprPoint {{ {} }}", members.join(", ")),
        &format!("const EXPR_AXIS_STRIDES = vec4u({});", list(&AXIS_STRIDES)),
        &format!("const EXPR_MIXERS = vec2u({});", list(&MIXERS)),
        &format!("const EXPR_CURL_BALANCE = {CURL_BALANCE:e}f;"),
        &format!("const EXPR_CURL_SCALE = {CURL_SCALE:e}f;"),
        include_str!("library.wgsl"),
    ]
    .join("\n")
}

impl Field {
    pub(crate) fn wgsl(&self, name: &str, first_constant: usize) -> Wgsl {
        let program = self.program();
        let mut writer = Writer {
            uniforms: program.trace(&Point::default()),
            names: vec![None; program.instructions.len()],
            first_constant,
            wgsl: Wgsl {
                source: format!("fn {name}(point: ExprPoint) -> vec3f {{\n"),
                constants: Vec::new(),
            },
        };
        let mut varies = Vec::with_capacity(program.instructions.len());
        for (index, instruction) in program.instructions.iter().enumerate() {
            let (op, operands) = (instruction.op, instruction.operands());
            varies.push(matches!(op, Op::Input(..)) || operands.iter().any(|x| varies[x.index()]));
            if varies[index] {
                let operands: Vec<_> = operands.iter().map(|&value| writer.name(value)).collect();
                writer.define(index, &formula(op, &operands));
            } else if matches!(op, Op::Constant(_)) && writer.uniforms[index].is_finite() {
                writer.define(index, &format!("{:e}f", writer.uniforms[index]));
            }
        }
        let result = program.result.components.map(|value| writer.name(value));
        writer.wgsl.source += &format!("    return vec3f({});\n}}\n", result.join(", "));
        writer.wgsl
    }
}

struct Writer {
    /// This step's result of each instruction that does not depend on the point.
    uniforms: Vec<f32>,
    names: Vec<Option<String>>,
    first_constant: usize,
    wgsl: Wgsl,
}

impl Writer {
    fn define(&mut self, index: usize, formula: &str) -> String {
        self.wgsl.source += &format!("    let v{index} = {formula};\n");
        self.names[index].insert(format!("v{index}")).clone()
    }

    /// A value that has no name yet is uniform, and takes the next place in the buffer.
    fn name(&mut self, value: Value) -> String {
        self.names[value.index()].clone().unwrap_or_else(|| {
            let place = self.first_constant + self.wgsl.constants.len();
            self.wgsl.constants.push(self.uniforms[value.index()]);
            self.define(value.index(), &format!("expr_constant({place}u)"))
        })
    }
}

fn formula(op: Op, operands: &[String]) -> String {
    let call = |function: &str| format!("{function}({})", operands.join(", "));
    match (op, operands) {
        (Op::Input(input, axis), _) => match input.declaration() {
            (name, Type::Scalar) => format!("point.{name}"),
            (name, Type::Vector) => format!("point.{name}[{axis}]"),
        },
        (Op::Unary(function), [x]) => match function {
            Unary::Negate => format!("-{x}"),
            Unary::Round | Unary::Cbrt | Unary::Log10 | Unary::Tanh | Unary::Asinh => {
                call(&format!("expr_{}", function.name()))
            }
            _ => call(function.name()),
        },
        (Op::Binary(function), [a, b]) => match function {
            Binary::Add => format!("{a} + {b}"),
            Binary::Subtract => format!("{a} - {b}"),
            Binary::Multiply | Binary::Weigh => format!("{a} * {b}"),
            Binary::Divide => format!("{a} / {b}"),
            Binary::Fmod => format!("{a} % {b}"),
            Binary::Min => format!("select({b}, {a}, {a} < {b})"),
            Binary::Max => format!("select({b}, {a}, {b} < {a})"),
            Binary::Less => format!("f32({a} < {b})"),
            Binary::LessOrEqual => format!("f32({a} <= {b})"),
            Binary::Equal => format!("f32({a} == {b})"),
            Binary::NotEqual => format!("f32({a} != {b})"),
            Binary::Power => call("expr_pow"),
            Binary::Atan2 => call("expr_atan2"),
            Binary::Hash => call("expr_hash"),
        },
        (Op::Select, [test, a, b]) => format!("select({b}, {a}, {test} != 0.0)"),
        (Op::Noise(dimensions), [seed, point @ ..]) => {
            let unused = ", 0.0".repeat(4 - point.len());
            format!("expr_noise({dimensions}u, {seed}, vec4f({}{unused}))", point.join(", "))
        }
        // The driver merges the three equal calls.
        (Op::Curl(axis), [seed, x, y, z, time]) => {
            format!("expr_curl({seed}, vec3f({x}, {y}, {z}), {time})[{axis}]")
        }
        _ => unreachable!("{op:?} does not depend on the point"),
    }
}
