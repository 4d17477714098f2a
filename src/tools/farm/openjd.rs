//! A plan as an Open Job Description template, of the 2023-09 specification.

use serde_json::{Value, json};

use super::Plan;
use crate::pipeline::Failure;

pub(crate) const TEMPLATE: &str = "template.json";

const SIMULATE: &str = "Simulate";
/// Time for the solver to finish its step and save its state.
const GRACE_SECONDS: u32 = 60;

pub(crate) fn template(plan: &Plan) -> Result<String, Failure> {
    if plan.render.iter().chain([&plan.program]).any(|word| word.contains(char::is_control)) {
        return Err(Failure::usage(
            "Open Job Description cannot carry a tab or a line break in a path or a --set value",
        ));
    }
    let mut render = step(plan, "Render", &plan.render, Some("--frames={{Task.Param.Frames}}"));
    render["parameterSpace"] = json!({
        "taskParameterDefinitions": [{ "name": "Frames", "type": "STRING", "range": plan.chunks }]
    });
    let steps = [
        plan.simulate.as_ref().map(|command| step(plan, SIMULATE, command, None)),
        Some(render),
        plan.movies.as_ref().map(|command| step(plan, "Movies", command, None)),
    ];
    let mut steps: Vec<_> = steps.into_iter().flatten().collect();
    for later in 1..steps.len() {
        steps[later]["dependencies"] = json!([{ "dependsOn": steps[later - 1]["name"] }]);
    }
    let mut parameters = vec![json!({
        "name": "Plumetrace",
        "type": "STRING",
        "default": plan.program,
        "description": "The plumetrace program, as the workers find it.",
    })];
    if plan.render.iter().any(|word| literal(word) != *word) {
        parameters.extend([("OpenBrace", "{"), ("CloseBrace", "}")].map(|(name, brace)| {
            json!({ "name": name, "type": "STRING", "default": brace, "allowedValues": [brace] })
        }));
    }
    let template = json!({
        "specificationVersion": "jobtemplate-2023-09",
        "name": plan.name,
        "parameterDefinitions": parameters,
        "steps": steps,
    });
    Ok(format!("{template:#}\n"))
}

fn step(plan: &Plan, name: &str, command: &[String], last: Option<&str>) -> Value {
    let arguments: Vec<_> =
        command.iter().map(|word| literal(word)).chain(last.map(str::to_owned)).collect();
    let mut step = json!({
        "name": name,
        "script": { "actions": { "onRun": {
            "command": "{{Param.Plumetrace}}",
            "args": arguments,
            "cancelation": { "mode": "NOTIFY_THEN_TERMINATE", "notifyPeriodInSeconds": GRACE_SECONDS },
        } } },
    });
    let gpus = (plan.simulates_on_gpu && name == SIMULATE).then_some(1);
    let amounts = [("amount.worker.vcpu", plan.cpus), ("amount.worker.gpu", gpus)].into_iter();
    let amounts: Vec<_> =
        amounts.filter_map(|(name, count)| Some(json!({ "name": name, "min": count? }))).collect();
    if !amounts.is_empty() {
        step["hostRequirements"] = json!({ "amounts": amounts });
    }
    step
}

/// The specification has no escape for `{{`, but it leaves a parameter's value as it is. So a word
/// with doubled braces gets each brace from a parameter.
fn literal(word: &str) -> String {
    if !word.contains("{{") && !word.contains("}}") {
        return word.to_owned();
    }
    let spell = |letter| match letter {
        '{' => "{{Param.OpenBrace}}".to_owned(),
        '}' => "{{Param.CloseBrace}}".to_owned(),
        other => other.to_string(),
    };
    word.chars().map(spell).collect()
}
