//! The keys in the schema of scene files, and values for each in every form that it takes.

use serde_json::{Value, json};

/// The name that is tried in a table which takes any.
const ANY_NAME: &str = "extra";

/// Every dotted key that holds a value, with its schema. A list of tables has its first.
pub(super) fn keys(schema: &Value, path: &str) -> Vec<(String, Value)> {
    let below = |name: &str, schema| keys(schema, format!("{path}.{name}").trim_start_matches('.'));
    if schema["items"]["type"] == "object" {
        return below("0", &schema["items"]);
    }
    if schema["type"] != "object" {
        return vec![(path.to_owned(), schema.clone())];
    }
    let named = schema["properties"].as_object().into_iter().flatten();
    let others = Some(&schema["additionalProperties"]).filter(|others| others.is_object());
    let all = named.map(|(name, schema)| (name.as_str(), schema));
    all.chain(others.map(|schema| (ANY_NAME, schema))).flat_map(|(n, s)| below(n, s)).collect()
}

fn alternatives(schema: &Value) -> Vec<&Value> {
    match schema["anyOf"].as_array() {
        Some(all) => all.iter().flat_map(alternatives).collect(),
        None => vec![schema],
    }
}

/// The table of `keys` and `ease`, if the key is mappable.
fn keyed(schema: &Value) -> Option<&Value> {
    alternatives(schema).into_iter().find(|form| form["properties"]["keys"].is_object())
}

/// Different constants for a key, near to the `usual` one. Any string is one of `words`.
pub(super) fn constants(schema: &Value, usual: &Value, words: &[&str]) -> Vec<Value> {
    let forms = alternatives(schema);
    let mut values = Vec::new();
    if let Some(form) = numeric(schema) {
        let first = fitted(form, usual);
        values.extend([first.clone(), nudged(form, &first)]);
    }
    for form in forms {
        values.extend(form["enum"].as_array().into_iter().flatten().cloned());
        values.extend(form.get("const").filter(|word| word.is_string()).cloned());
        if let Some(all) = form["items"]["enum"].as_array() {
            // An MP4 needs a program that may be missing.
            let all: Vec<_> = all.iter().filter(|word| *word != "mp4").collect();
            let without = |left| json!(Vec::from_iter(all.iter().filter(|word| **word != left)));
            values.extend(all.iter().copied().map(without).chain([json!(all)]));
        } else if form["type"] == "boolean" {
            values.extend([json!(false), json!(true)]);
        } else if form["type"] == "string" && keyed(schema).is_none() {
            values.extend(words.iter().map(|word| json!(word)));
        }
    }
    values
}

/// The widest form that is made of numbers.
fn numeric(schema: &Value) -> Option<&Value> {
    let is_numeric = |form: &&Value| match form["type"].as_str() {
        Some("array") => numeric(&form["items"]).is_some(),
        other => matches!(other, Some("number" | "integer")),
    };
    alternatives(schema).into_iter().rfind(is_numeric)
}

/// `usual` as it is, or spread over a list, or else any value of a numeric form.
fn fitted(form: &Value, usual: &Value) -> Value {
    match (numeric(&form["items"]), usual) {
        (Some(_), Value::Array(_)) | (None, Value::Number(_)) => usual.clone(),
        (Some(item), _) => {
            json!(vec![fitted(item, usual); form["minItems"].as_u64().unwrap_or(1) as usize])
        }
        (None, _) if form["type"] == "integer" => json!(1),
        (None, _) => json!(0.5),
    }
}

/// A value with every number changed a little, within its range.
fn nudged(form: &Value, value: &Value) -> Value {
    let Some(number) = value.as_f64() else {
        let item = numeric(&form["items"]).unwrap();
        return value.as_array().unwrap().iter().map(|part| nudged(item, part)).collect();
    };
    let other = if form["type"] == "integer" { number + 1.0 } else { 0.9 * number + 0.03 };
    json!(other.clamp(form["minimum"].as_f64().unwrap(), form["maximum"].as_f64().unwrap()))
}

/// The mapped values of a key that takes the constants `from` and `to`. A vector gets them as a
/// whole, and in each component while the others have keys of their own.
pub(super) fn mapped(schema: &Value, from: &Value, to: &Value) -> Vec<Value> {
    let Some(table) = keyed(schema) else { return Vec::new() };
    let forms = |from: &Value, to: &Value| {
        let pairs = json!([[0, from], [0.2, to]]);
        let eases = table["properties"]["ease"]["enum"].as_array().unwrap();
        let eased = eases.iter().map(|ease| json!({ "keys": pairs, "ease": ease }));
        eased
            .chain([
                json!({ "frames": pairs }),
                json!({ "keys": [[0, from], [0.3, to]] }),
                json!({ "keys": [[0, to], [0.2, from]] }),
                json!(format!("{from} + ({to} - {from}) * clamp($time, 0, 1)")),
            ])
            .collect::<Vec<_>>()
    };
    let mut values = forms(from, to);
    let Some((from, to)) = from.as_array().zip(to.as_array()) else { return values };
    if from.len() == 2 {
        // An expression has no pairs.
        values.pop();
    }
    let each: Vec<_> = from.iter().zip(to).map(|(from, to)| forms(from, to)).collect();
    let plain: Vec<_> = each.iter().map(|forms| forms[0].clone()).collect();
    for (axis, forms) in each.iter().enumerate() {
        for form in forms[1..].iter().chain([&from[axis]]) {
            let mut components = plain.clone();
            components[axis] = form.clone();
            values.push(components.into());
        }
    }
    values.push(plain.into());
    values
}
