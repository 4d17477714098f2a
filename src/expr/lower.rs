//! Turns parsed steps into instructions, checking each name and type on the way.

use std::collections::BTreeMap;

use super::builder::Builder;
use super::error::{Mistake, nearest_name};
use super::input::{PointInput, Type};
use super::library::{self, Access};
use super::op::{Binary, Op, Unary};
use super::parse::{Action, CONSTANTS, Step, constant};
use super::program::{Typed, Value};

/// A `voronoi` takes about a thousand.
const MAX_INSTRUCTIONS: usize = 50_000;

/// What each name stands for; `None` where only some paths through an `if` have set it.
pub(super) type Variables<'a> = BTreeMap<&'a str, Option<Typed>>;

/// Makes these inputs readable under their names.
pub(super) fn declare(builder: &mut Builder, inputs: &[PointInput], variables: &mut Variables) {
    for &input in inputs {
        let (name, value_type) = input.declaration();
        let value =
            Typed::from_fn(value_type, |axis| builder.emit(Op::Input(input, axis as u8), &[]));
        variables.insert(name, Some(value));
    }
}

pub(super) fn lower<'a>(
    builder: &mut Builder,
    steps: &[Step<'a>],
    mut variables: Variables<'a>,
    access: Access,
) -> Result<Typed, Mistake> {
    let mut stack: Vec<Typed> = Vec::new();
    // For each open `if`: its condition, and the variables of the path that is not being lowered.
    let mut branches: Vec<(Value, Variables)> = Vec::new();
    for step in steps {
        let operands = stack.split_off(stack.len() - operand_count(step.action));
        let result = match step.action {
            Action::Number(number) => Typed::scalar(builder.constant(number)),
            Action::Read(name) => match variables.get(name) {
                Some(&Some(value)) => value,
                _ => return Err(unreadable(name, step, &variables)),
            },
            Action::Vector => Typed::vector([0, 1, 2].map(|axis| operands[axis].first())),
            Action::Index => index(builder, operands[0], operands[1].first()),
            Action::Prefix(symbol) => prefix(builder, symbol, operands[0]),
            Action::Infix(symbol) => infix(builder, symbol, operands[0], operands[1]),
            Action::Choose => choose(builder, operands[0].first(), operands[1], operands[2]),
            Action::Call { name, .. } => library::call(builder, name, &operands, access)
                .map_err(|mistake| Mistake { span: step.span.clone(), ..mistake })?,
            Action::Assign(name) => {
                variables.insert(name, Some(operands[0]));
                continue;
            }
            Action::If => {
                branches.push((operands[0].first(), variables.clone()));
                continue;
            }
            Action::Else => {
                let (_, before) = branches.last_mut().expect("`else` follows `if`");
                std::mem::swap(before, &mut variables);
                continue;
            }
            Action::EndIf => {
                let (condition, if_true) = branches.pop().expect("an `if` is open");
                join_paths(builder, condition, &if_true, &mut variables);
                check_size(builder, step, access)?;
                continue;
            }
        };
        check_size(builder, step, access)?;
        stack.push(result);
    }
    Ok(stack.pop().expect("a program ends with its result"))
}

fn operand_count(action: Action) -> usize {
    match action {
        Action::Number(_) | Action::Read(_) | Action::Else | Action::EndIf => 0,
        Action::Assign(_) | Action::Prefix(_) | Action::If => 1,
        Action::Index | Action::Infix(_) => 2,
        Action::Vector | Action::Choose => 3,
        Action::Call { arguments, .. } => arguments,
    }
}

fn check_size(builder: &Builder, step: &Step, access: Access) -> Result<(), Mistake> {
    if access == Access::User && builder.instruction_count() > MAX_INSTRUCTIONS {
        let message = format!("the expression needs more than {MAX_INSTRUCTIONS} instructions");
        return Err(Mistake::new(step.span.clone(), message));
    }
    Ok(())
}

/// Leaves in `if_false` the variables as they are after the whole `if`.
fn join_paths<'a>(
    builder: &mut Builder,
    condition: Value,
    if_true: &Variables<'a>,
    if_false: &mut Variables<'a>,
) {
    for name in if_true.keys() {
        if_false.entry(name).or_default();
    }
    for (name, value) in if_false {
        let paths = if_true.get(name).copied().flatten().zip(*value);
        *value = paths.map(|(a, b)| choose(builder, condition, a, b));
    }
}

/// A vector if any of them is one.
pub(super) fn widest(values: &[Typed]) -> Type {
    let has_vector = values.iter().any(|value| value.value_type == Type::Vector);
    if has_vector { Type::Vector } else { Type::Scalar }
}

pub(super) fn choose(builder: &mut Builder, condition: Value, a: Typed, b: Typed) -> Typed {
    Typed::from_fn(widest(&[a, b]), |axis| {
        builder.select(condition, a.components[axis], b.components[axis])
    })
}

fn index(builder: &mut Builder, value: Typed, index: Value) -> Typed {
    let index = builder.unary(Unary::Trunc, index);
    let length = if value.value_type == Type::Vector { 3 } else { 1 };
    let mut result = builder.constant(0.0);
    for (axis, &component) in value.components[..length].iter().enumerate() {
        let axis = builder.constant(axis as f32);
        let is_wanted = builder.binary(Binary::Equal, index, axis);
        result = builder.select(is_wanted, component, result);
    }
    Typed::scalar(result)
}

fn prefix(builder: &mut Builder, symbol: &str, value: Typed) -> Typed {
    let [zero, one] = [0.0, 1.0].map(|number| builder.constant(number));
    Typed::from_fn(value.value_type, |axis| {
        let x = value.components[axis];
        match symbol {
            "-" => builder.unary(Unary::Negate, x),
            "~" => builder.binary(Binary::Subtract, one, x),
            "!" => builder.binary(Binary::Equal, x, zero),
            _ => x,
        }
    })
}

fn infix(builder: &mut Builder, symbol: &str, a: Typed, b: Typed) -> Typed {
    let function = match symbol {
        "+" => Binary::Add,
        "-" => Binary::Subtract,
        "*" => Binary::Multiply,
        "/" => Binary::Divide,
        "^" => Binary::Power,
        "%" => return library::inline(builder, "_modulo", &[a, b]),
        _ => return Typed::scalar(test(builder, symbol, a, b)),
    };
    Typed::from_fn(widest(&[a, b]), |axis| {
        builder.binary(function, a.components[axis], b.components[axis])
    })
}

/// Comparison and logic. Only `==` and `!=` look past the first component.
fn test(builder: &mut Builder, symbol: &str, a: Typed, b: Typed) -> Value {
    let (left, right) = (a.first(), b.first());
    match symbol {
        "<" => builder.binary(Binary::Less, left, right),
        ">" => builder.binary(Binary::Less, right, left),
        "<=" => builder.binary(Binary::LessOrEqual, left, right),
        ">=" => builder.binary(Binary::LessOrEqual, right, left),
        "==" | "!=" => {
            let (compare, combine) = match symbol {
                "==" => (Binary::Equal, Binary::Min),
                _ => (Binary::NotEqual, Binary::Max),
            };
            let [x, y, z] = [0, 1, 2]
                .map(|axis| builder.binary(compare, a.components[axis], b.components[axis]));
            if widest(&[a, b]) == Type::Scalar {
                return x;
            }
            let xy = builder.binary(combine, x, y);
            builder.binary(combine, xy, z)
        }
        _ => {
            let zero = builder.constant(0.0);
            let right = builder.binary(Binary::NotEqual, right, zero);
            let (if_true, if_false) = if symbol == "&&" { (right, zero) } else { (left, right) };
            builder.select(left, if_true, if_false)
        }
    }
}

fn unreadable(name: &str, step: &Step, variables: &Variables) -> Mistake {
    let mistake = |message: String| Mistake::new(step.span.clone(), message);
    if variables.contains_key(name) {
        return mistake(format!("`${name}` is not set on every path through the `if`"))
            .with_hint("give it a value before the `if`, or in an `else`");
    }
    let known = variables.keys().map(|name| format!("`${name}`")).collect::<Vec<_>>().join(", ");
    let known = format!("the variables here are {known}");
    if PointInput::OF_AIR.iter().any(|input| input.declaration().0 == name) {
        let has_points = variables.contains_key("P");
        let reason = if has_points { "" } else { ": this value cannot vary from point to point" };
        return mistake(format!("`${name}` cannot be used here{reason}")).with_hint(known);
    }
    if matches!(name, "u" | "v" | "N" | "Cs") {
        return mistake(format!("unknown variable `${name}`"))
            .with_hint(format!("other programs' surface variables are not supported; {known}"));
    }
    let candidates = variables.keys().copied().chain(CONSTANTS.map(|(name, _)| name));
    let hint = if let Some((vector, axis)) = name.split_once('.')
        && let Some(axis) = ["x", "y", "z"].iter().position(|known| *known == axis)
    {
        format!("did you mean `${vector}[{axis}]`?")
    } else if library::exists(name) {
        format!("`{name}` is a function: write `{name}(…)`")
    } else {
        match nearest_name(name, candidates) {
            Some(near) if constant(near).is_some() && !variables.contains_key(near) => {
                format!("did you mean `{near}`?")
            }
            Some(near) => format!("did you mean `${near}`?"),
            None => known,
        }
    };
    mistake(format!("unknown variable `${name}`")).with_hint(hint)
}
