//! A stand-in MCP server whose every answer a test can replace.

use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use super::http::{Reply, Request, serve};

pub struct Mcp {
    pub url: String,
    pub tools: Arc<Mutex<Value>>,
    /// Each request, with its JSON-RPC method or else its HTTP one.
    pub asked: Arc<Mutex<Vec<(String, Request)>>>,
}

pub fn tool(name: &str, description: &str) -> Value {
    json!({"name": name, "description": description, "inputSchema": {"type": "object"}})
}

pub fn result(request: &Request, result: Value) -> Reply {
    let id = serde_json::from_str::<Value>(&request.body).unwrap()["id"].clone();
    Reply::ok(json!({"jsonrpc": "2.0", "id": id, "result": result})).with("content-type", "application/json")
}

impl Mcp {
    pub fn new(tools: Value) -> Self {
        Self::with(tools, |_, _| None)
    }

    /// A server of 2025-11-25, but for what `special` answers.
    pub fn with(tools: Value, special: impl Fn(&str, &Request) -> Option<Reply> + Send + Sync + 'static) -> Self {
        let (tools, asked) = (Arc::new(Mutex::new(tools)), Arc::new(Mutex::new(Vec::new())));
        let (served, log) = (tools.clone(), asked.clone());
        let address = serve(move |request| {
            let message: Value = serde_json::from_str(&request.body).unwrap_or_default();
            let method = message["method"].as_str().unwrap_or(&request.method);
            log.lock().unwrap().push((method.to_owned(), request.clone()));
            special(method, request).unwrap_or_else(|| match method {
                "initialize" => {
                    result(request, json!({"protocolVersion": "2025-11-25", "capabilities": {"tools": {}}}))
                }
                "notifications/initialized" => Reply::of(202, ""),
                "tools/list" => result(request, json!({"tools": *served.lock().unwrap()})),
                "GET" | "DELETE" => Reply::of(404, ""),
                _ => Reply::ok(json!({"jsonrpc": "2.0", "id": message["id"], "error": {"code": -32601}})),
            })
        });
        Self { url: format!("http://{address}/mcp"), tools, asked }
    }

    pub fn methods(&self) -> Vec<String> {
        self.asked.lock().unwrap().iter().map(|(method, _)| method.clone()).collect()
    }
}
