//! The API's description, from the same table and schemas that serve it.

use serde_json::{Map, Value, json};

use super::resources::collections;
use crate::json::Fields;
use crate::kind::KindExt;
use crate::spec::shape::METADATA;

pub fn description() -> Value {
    let (mut paths, mut schemas) = (Map::new(), Map::new());
    let text = json!({"type": "string"});
    let namespace =
        json!({"name": "namespace", "in": "query", "description": "By default the server's.", "schema": text});
    let name = json!({"name": "name", "in": "path", "required": true, "schema": text});
    for (path, kind) in collections() {
        let one = json!({"$ref": format!("#/components/schemas/{kind}")});
        let many = json!({"type": "array", "items": one});
        let operation = |verb: &str, status: &str, answer: &Value| {
            let mut operation = json!({
                "operationId": format!("{verb}{kind}"),
                "tags": [kind.name()],
                "responses": {
                    status: {"description": "Done.", "content": {"application/json": {"schema": answer}}},
                    "default": {"$ref": "#/components/responses/Error"},
                },
            });
            if ["create", "replace"].contains(&verb) {
                operation
                    .set("requestBody", json!({"required": true, "content": {"application/json": {"schema": one}}}));
            }
            operation
        };
        let collection = json!({"parameters": [namespace], "get": operation("list", "200", &many), "post": operation("create", "201", &one)});
        let object = json!({
            "parameters": [name, namespace],
            "get": operation("get", "200", &one),
            "put": operation("replace", "200", &one),
            "delete": operation("delete", "200", &json!({"type": "object"})),
        });
        paths.extend([(path.to_owned(), collection), (format!("{path}/{{name}}"), object)]);

        let mut metadata = METADATA.clone();
        metadata.set("properties.resourceVersion", text.clone());
        let status = json!({"type": "object", "readOnly": true});
        let properties =
            json!({"apiVersion": text, "kind": text, "metadata": metadata, "spec": kind.schema(), "status": status});
        schemas.insert(
            kind.to_string(),
            json!({"type": "object", "required": ["metadata", "spec"], "properties": properties}),
        );
    }
    let error = "400 invalid, 401 no token, 403 not allowed, 404 not found, 409 exists or changed, 500 anything else.";
    json!({
        "openapi": "3.0.3",
        "info": {"title": "Fissile", "version": env!("CARGO_PKG_VERSION")},
        "security": [{}, {"token": []}],
        "paths": paths,
        "components": {
            "schemas": schemas,
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
            "responses": {"Error": {"description": error, "content": {"text/plain": {"schema": text}}}},
        },
    })
}
