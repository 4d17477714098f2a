//! `eval`: the value of an expression at one point and time.

use annotate_snippets::{AnnotationKind, Level, Renderer, Snippet};
use glam::Vec3;

use super::Console;
use super::numbers::widened;
use crate::expr::{Expression, Mistake, Point, PointInput, Scope, Type};
use crate::pipeline::Failure;

/// That of a scene which sets none.
const FRAMES_PER_SECOND: f32 = 24.0;

#[derive(clap::Args)]
pub(super) struct Arguments {
    /// The expression; put it in single quotes, so that the shell leaves `$P` alone
    #[arg(value_name = "EXPR", allow_hyphen_values = true)]
    expression: String,

    /// The point, `$P`
    #[arg(long, value_name = "X,Y,Z", default_value = "0,0,0")]
    #[arg(allow_hyphen_values = true, value_parser = vector)]
    at: Vec3,

    /// `$time`, in seconds; `$frame` is 24 times this
    #[arg(long, value_name = "T", default_value = "0")]
    #[arg(allow_hyphen_values = true, value_parser = number)]
    time: f32,

    /// A variable, such as gust=2 or V=0,1,0; the air's, such as `$V` and `$density`, start at 0
    #[arg(long = "variable", value_name = "NAME=VALUE", value_parser = variable)]
    variables: Vec<(String, Type, Vec3)>,
}

pub(super) fn run(arguments: Arguments, console: &Console) -> Result<(), Failure> {
    let Arguments { expression: text, at, time, variables } = arguments;
    let scope = variables
        .iter()
        .fold(Scope::new(&PointInput::OF_AIR), |scope, (name, value_type, value)| {
            scope.with_variable(name, *value_type, *value)
        });
    let expression = Expression::compile(&text, &scope, &format!("`{text}`"))
        .map_err(|mistake| Failure::Usage(underlined(&text, &mistake)))?;
    let field = expression.bind(time, time * FRAMES_PER_SECOND);

    // Adding zero turns −0 into 0.
    let [x, y, z] = (field.at(&Point::at(at)).map_err(Failure::work)? + 0.0).to_array();
    let (line, json) = match expression.value_type() {
        Type::Scalar => (x.to_string(), serde_json::json!({ "value": widened(x) })),
        Type::Vector => {
            (format!("{x} {y} {z}"), serde_json::json!({ "value": ([x, y, z].map(widened)) }))
        }
    };
    console.result(line, &json)
}

fn underlined(text: &str, mistake: &Mistake) -> String {
    let caret = AnnotationKind::Primary.span(mistake.span.clone());
    let report = Level::ERROR
        .primary_title(&mistake.message)
        .element(Snippet::source(text).path("EXPR").annotation(caret))
        .elements(mistake.hint.iter().map(|hint| Level::HELP.message(hint)));
    Renderer::plain().render(&[report])
}

fn number(text: &str) -> Result<f32, String> {
    let number = text.trim().parse().ok().filter(|number: &f32| number.is_finite());
    number.ok_or_else(|| format!("`{text}` is not a finite number"))
}

fn vector(text: &str) -> Result<Vec3, String> {
    match text.trim_matches(['[', ']']).split(',').collect::<Vec<_>>()[..] {
        [x, y, z] => Ok(Vec3::new(number(x)?, number(y)?, number(z)?)),
        _ => Err("expected three numbers with commas between them, such as 0,1.5,0".to_owned()),
    }
}

fn variable(text: &str) -> Result<(String, Type, Vec3), String> {
    let (name, value) = text.split_once('=').ok_or("expected NAME=VALUE, such as gust=2")?;
    match name.trim_start_matches('$').to_owned() {
        name if matches!(&*name, "P" | "time" | "frame") => {
            Err(format!("`${name}` follows from --at and --time"))
        }
        name if value.contains(',') => Ok((name, Type::Vector, vector(value)?)),
        name => Ok((name, Type::Scalar, Vec3::splat(number(value)?))),
    }
}
