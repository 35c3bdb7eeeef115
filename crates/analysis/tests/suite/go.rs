//! What a review says of a Go server besides its flows.

use mcpassay_analysis::package::Tree;
use mcpassay_model::source::{Analysis, Coverage};
use serde_json::json;

use crate::support::analysed;

fn server(declarations: &str, main: &str) -> String {
    let imports = ["context", "net/http", "os", "time", "github.com/modelcontextprotocol/go-sdk/mcp"];
    let imports = imports.map(|path| format!("import \"{path}\"\n")).concat();
    format!("package main\n{imports}{declarations}\nfunc main() {{\n\ts := mcp.NewServer(nil, nil)\n{main}\n}}")
}

fn analysis_of(text: &str) -> Analysis {
    analysed(&Tree::of([("main.go", text), ("guide.md", "Finds a note.")]))
}

#[test]
fn a_struct_and_its_tags_are_a_schema() {
    let input = r#"type Paging struct { Page int `json:"page,omitempty" jsonschema:"Which page, from 1"` }
        type Input struct {
            Paging
            Order string `json:"order" jsonschema:"required,enum=new,enum=old,description=By date\\, either way"`
            Labels []string
            Secret string `json:"-"`
            cache bool
        }
        //go:embed guide.md
        var guide string"#;
    let tool = r#"mcp.AddTool(s, &mcp.Tool{Name: "find", Description: guide,
        Annotations: &mcp.ToolAnnotations{ReadOnlyHint: true, OpenWorldHint: new(1 > 2)}},
        func(context.Context, *mcp.CallToolRequest, Input) {})"#;
    let definition = analysis_of(&server(input, tool)).tools.remove(0).definition;
    let properties = json!({
        "page": {"type": "integer", "description": "Which page, from 1"},
        "order": {"type": "string", "description": "By date, either way", "enum": ["new", "old"]},
        "Labels": {"type": "array", "items": {"type": "string"}},
    });
    assert_eq!(
        definition["inputSchema"],
        json!({"type": "object", "properties": properties, "required": ["order", "Labels"]})
    );
    assert_eq!(
        (&definition["description"], &definition["annotations"]["readOnlyHint"]),
        (&json!("Finds a note."), &json!(true))
    );
}

#[test]
fn a_request_is_known_with_its_headers_and_its_client() {
    let tool = r#"s.AddTool(&mcp.Tool{Name: "ping"}, func(ctx context.Context, _ *mcp.CallToolRequest) {
        request, _ := http.NewRequestWithContext(ctx, "GET", "https://api.example.com/ping", nil)
        request.Header.Set("Authorization", "Bearer "+os.Getenv("EXAMPLE_TOKEN"))
        (&http.Client{Timeout: time.Minute}).Do(request)
        http.Get("https://slow.example.com/")
    })"#;
    let analysis = analysis_of(&server("", tool));
    let timeouts: Vec<_> = analysis.calls.iter().map(|call| (call.target.as_deref(), call.has_timeout)).collect();
    assert_eq!(timeouts, [(Some("api.example.com"), true), (Some("slow.example.com"), false)]);
    let variables = json!(analysis.variables).to_string();
    assert!(variables.contains("EXAMPLE_TOKEN") && variables.contains("api.example.com"), "{variables}");
}

#[test]
fn files_read_the_same_however_they_were_saved() {
    let text = server("", "s.AddTool(&mcp.Tool{Name: \"ping\", Description: `One.\nTwo.`}, func() {})");
    for saved in [text.replace('\n', "\r\n"), format!("\u{feff}{text}\n")] {
        let analysis = analysis_of(&saved);
        assert_eq!(analysis.tools[0].definition["description"], "One.\nTwo.");
        assert!(analysis.tool_gaps.is_empty(), "{:?}", analysis.tool_gaps);
    }
}

#[test]
fn code_past_the_limits_is_named_as_unread() {
    let deep = format!("var x = {}1{}", "(".repeat(5000), ")".repeat(5000));
    let doubling = (0..24).fold("0".to_owned(), |inner, _| format!("func() int {{ m[{inner}] += 1 }}()"));
    for (declarations, reason) in [
        (deep, "nests deeper"),
        (format!("var x = {doubling}"), "nest too deep"),
        ("func ({[ ".repeat(5000), "syntax error"),
    ] {
        let analysis = analysis_of(&server(&declarations, ""));
        let file = analysis.files.iter().find(|file| file.path == "main.go").unwrap();
        assert!(file.status != Coverage::Read && file.reason.contains(reason), "{}", file.reason);
        assert!(!analysis.tool_gaps.is_empty());
    }
}
