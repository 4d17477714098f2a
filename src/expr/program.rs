//! The flat instruction list that every expression becomes, with its plain evaluator.

use glam::Vec3;

use super::input::{Point, PointInput, Type};
use super::op::{MAX_OPERANDS, Op};

/// The result of the instruction at this place in the list.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Value(pub u32);

impl Value {
    pub(super) fn index(self) -> usize {
        self.0 as usize
    }
}

/// A value of the language. A scalar is the same value three times, so it needs no promotion.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Typed {
    pub value_type: Type,
    pub components: [Value; 3],
}

impl Typed {
    pub(super) fn scalar(value: Value) -> Self {
        Self { value_type: Type::Scalar, components: [value; 3] }
    }

    pub(super) fn vector(components: [Value; 3]) -> Self {
        Self { value_type: Type::Vector, components }
    }

    /// Asks `component` for one axis or for three.
    pub(super) fn from_fn(value_type: Type, mut component: impl FnMut(usize) -> Value) -> Self {
        match value_type {
            Type::Scalar => Self::scalar(component(0)),
            Type::Vector => Self::vector([0, 1, 2].map(component)),
        }
    }

    /// What it counts as where a scalar is needed.
    pub(super) fn first(self) -> Value {
        self.components[0]
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Instruction {
    pub op: Op,
    padded_operands: [Value; MAX_OPERANDS],
}

impl Instruction {
    pub(super) fn new(op: Op, operands: &[Value]) -> Self {
        let mut padded_operands = [Value::default(); MAX_OPERANDS];
        padded_operands[..op.operand_count()].copy_from_slice(operands);
        Self { op, padded_operands }
    }

    pub(super) fn operands(&self) -> &[Value] {
        &self.padded_operands[..self.op.operand_count()]
    }

    /// The same operation on other values.
    pub(super) fn renumbered(mut self, new_values: &[Value]) -> Self {
        for operand in &mut self.padded_operands[..self.op.operand_count()] {
            *operand = new_values[operand.index()];
        }
        self
    }
}

/// Instructions read only earlier ones, and each contributes to the result. There are no jumps:
/// nothing has a side effect, so both sides of a branch are computed and one is selected.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Program {
    pub instructions: Vec<Instruction>,
    pub result: Typed,
}

impl Program {
    pub(super) fn uses(&self, wanted: impl Fn(Op) -> bool) -> bool {
        self.instructions.iter().any(|instruction| wanted(instruction.op))
    }

    pub(super) fn reads(&self, input: PointInput) -> bool {
        self.uses(|op| matches!(op, Op::Input(read, _) if read == input))
    }

    pub(super) fn evaluate(&self, point: &Point) -> Vec3 {
        let values = self.trace(point);
        self.result.components.map(|value| values[value.index()]).into()
    }

    /// The result of every instruction.
    pub(super) fn trace(&self, point: &Point) -> Vec<f32> {
        let mut values: Vec<f32> = Vec::with_capacity(self.instructions.len());
        for instruction in &self.instructions {
            let mut operands = [0.0; MAX_OPERANDS];
            for (operand, value) in operands.iter_mut().zip(instruction.operands()) {
                *operand = values[value.index()];
            }
            values.push(match instruction.op {
                Op::Input(input, axis) => point.read(input, axis.into()),
                op => op.apply(operands),
            });
        }
        values
    }
}
