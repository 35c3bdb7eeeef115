//! The API's description, from its table of routes.

use std::sync::LazyLock;

use schemars::generate::SchemaSettings;
use serde_json::{Value, json};

use super::{ROUTES, UNTRUSTED};

pub fn description() -> &'static Value {
    static DESCRIPTION: LazyLock<Value> = LazyLock::new(describe);
    &DESCRIPTION
}

fn describe() -> Value {
    let settings =
        SchemaSettings::draft2020_12().for_serialize().with(|it| it.definitions_path = "/components/schemas".into());
    let (mut generator, mut paths) = (settings.into_generator(), json!({}));
    let text = json!({"type": "string"});
    let problem =
        json!({"type": "object", "properties": {"title": text, "status": {"type": "integer"}, "detail": text}});
    for route in &ROUTES {
        let path = route.path.replace('*', "");
        let in_path = path.split('/').filter_map(|part| part.strip_prefix('{')?.strip_suffix('}'));
        let mut parameters: Vec<_> =
            in_path.map(|name| json!({"name": name, "in": "path", "required": true, "schema": text})).collect();
        let query = route.query.map(|describe| describe(&mut generator).to_value()).unwrap_or_default();
        for (name, mut schema) in query["properties"].as_object().cloned().unwrap_or_default() {
            // A parameter is left out, and never null.
            schema["type"] = schema["type"].get(0).unwrap_or(&schema["type"]).clone();
            parameters
                .push(json!({"name": name, "in": "query", "description": schema["description"], "schema": schema}));
        }
        let content = match route.reply {
            Some(describe) => json!({"application/json": {"schema": describe(&mut generator)}}),
            None => json!({"image/svg+xml": {"schema": text}}),
        };
        let responses = json!({
            "200": {"description": route.summary, "content": content},
            "304": {"description": "It still has the ETag given in If-None-Match"},
            "default": {"description": "A problem", "content": {"application/problem+json": {"schema": problem}}},
        });
        paths[path] = json!({"get": {"operationId": route.id, "summary": route.summary, "parameters": parameters, "responses": responses}});
    }
    json!({
        "openapi": "3.1.0",
        "info": {"title": "mcpassay", "version": env!("CARGO_PKG_VERSION"), "description": UNTRUSTED},
        "paths": paths,
        "components": {"schemas": generator.definitions()},
    })
}
