//! The instruction set, with the plain meaning of each instruction. Every value is one `f32`.

use super::input::PointInput;
use super::noise;

pub(super) const MAX_OPERANDS: usize = 5;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Op {
    /// The bits of a number that never changes.
    Constant(u32),
    /// The bits of a number that holds for one step. A program's shape never depends on it.
    Setting(u32),
    /// Becomes a setting when the expression is bound to a time, as does `Frame`.
    Time,
    Frame,
    Input(PointInput, u8),
    Unary(Unary),
    Binary(Binary),
    /// The second operand where the first is not zero, else the third.
    Select,
    /// Gradient noise in so many dimensions, of a seed and a coordinate for each.
    Noise(u8),
    /// One component of curl noise, of a seed, x, y, z and a time.
    Curl(u8),
}

impl Op {
    pub(super) fn operand_count(self) -> usize {
        match self {
            Self::Constant(_) | Self::Setting(_) | Self::Time | Self::Frame | Self::Input(..) => 0,
            Self::Unary(_) => 1,
            Self::Binary(_) => 2,
            Self::Select => 3,
            Self::Noise(dimensions) => 1 + usize::from(dimensions),
            Self::Curl(_) => 5,
        }
    }

    /// The result of an operation that needs nothing but its operands.
    pub(super) fn apply(self, operands: [f32; MAX_OPERANDS]) -> f32 {
        let [a, b, c, d, e] = operands;
        match self {
            Self::Constant(bits) | Self::Setting(bits) => f32::from_bits(bits),
            Self::Unary(function) => function.apply(a),
            Self::Binary(function) => function.apply(a, b),
            Self::Select if a != 0.0 => b,
            Self::Select => c,
            Self::Noise(_) => noise::gradient(a, &operands[1..self.operand_count()]),
            Self::Curl(axis) => noise::curl(a, [b, c, d].into(), e)[axis.into()],
            Self::Time | Self::Frame | Self::Input(..) => unreachable!("{self:?} is an input"),
        }
    }
}

/// Declares the functions of one number, each with its name in the language and its meaning.
macro_rules! unary_functions {
    ($($variant:ident $name:literal $meaning:path,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub(super) enum Unary {
            $($variant,)*
        }

        impl Unary {
            pub(super) const ALL: &[Self] = &[$(Self::$variant,)*];

            pub(super) fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)*
                }
            }

            pub(super) fn apply(self, x: f32) -> f32 {
                match self {
                    $(Self::$variant => $meaning(x),)*
                }
            }
        }
    };
}

unary_functions! {
    Negate "_negate" std::ops::Neg::neg,
    Abs "abs" f32::abs,
    Floor "floor" f32::floor,
    Ceil "ceil" f32::ceil,
    Trunc "trunc" f32::trunc,
    Round "round" f32::round,
    Sqrt "sqrt" f32::sqrt,
    Cbrt "cbrt" f32::cbrt,
    Exp "exp" f32::exp,
    Log "log" f32::ln,
    Log10 "log10" f32::log10,
    Sin "sin" f32::sin,
    Cos "cos" f32::cos,
    Tan "tan" f32::tan,
    Asin "asin" f32::asin,
    Acos "acos" f32::acos,
    Sinh "sinh" f32::sinh,
    Cosh "cosh" f32::cosh,
    Tanh "tanh" f32::tanh,
    Asinh "asinh" f32::asinh,
    Acosh "acosh" f32::acosh,
    Atanh "atanh" f32::atanh,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Binary {
    Add,
    Subtract,
    Multiply,
    /// A product whose first factor is an entry of a matrix. Where that is 0 the term is dropped,
    /// which `Multiply` may not do, since it would hide a NaN.
    Weigh,
    Divide,
    Power,
    Fmod,
    Atan2,
    /// The second operand if either is NaN, as is `Max`.
    Min,
    Max,
    /// Comparisons give 1 or 0.
    Less,
    LessOrEqual,
    Equal,
    NotEqual,
    Hash,
}

impl Binary {
    pub(super) fn apply(self, a: f32, b: f32) -> f32 {
        match self {
            Self::Add => a + b,
            Self::Subtract => a - b,
            Self::Multiply | Self::Weigh => a * b,
            Self::Divide => a / b,
            Self::Power => a.powf(b),
            Self::Fmod => a % b,
            Self::Atan2 => a.atan2(b),
            Self::Min if a < b => a,
            Self::Max if a > b => a,
            Self::Min | Self::Max => b,
            Self::Less => f32::from(a < b),
            Self::LessOrEqual => f32::from(a <= b),
            Self::Equal => f32::from(a == b),
            Self::NotEqual => f32::from(a != b),
            Self::Hash => noise::hash(a, b),
        }
    }
}
