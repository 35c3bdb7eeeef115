//! Single idioms of Go. Each pair is a handler's body with a flaw, and its sound neighbour.

use mcpassay_analysis::package::Tree;
use mcpassay_model::source::{Analysis, FlowKind};

use crate::support::analysed;

const IMPORTS: &str = "bytes context encoding/json errors io log/slog net net/http net/url os os/exec path/filepath regexp \
    slices sort strconv strings sync time github.com/modelcontextprotocol/go-sdk/mcp github.com/mark3labs/mcp-go/server";

const DECLARATIONS: &str = r#"
type Input struct { A string `json:"a"`; List []string `json:"list"`; Map map[string]string `json:"map"` }
type Job struct { Line string; OK bool }
var word = regexp.MustCompile(`^[a-z]+$`)
func sh(line string) { exec.Command("sh", "-c", line).Run() }
func check(text string) error { if !word.MatchString(text) { return errors.New("no") }; return nil }
func judge(text string) Job { if check(text) != nil { return Job{Line: "no"} }; return Job{OK: true} }
func twice(text string) func(func(string) bool) { return func(yield func(string) bool) { yield("a"); yield(text) } }
"#;

fn analysis_of(declarations: &str, set_up: &str, body: &str) -> Analysis {
    let imports: String = IMPORTS.split_whitespace().map(|path| format!("import \"{path}\"\n")).collect();
    let text = format!(
        "package main\n{imports}{DECLARATIONS}{declarations}\nfunc main() {{\ns := mcp.NewServer(nil, nil)\n{set_up}\n\
         mcp.AddTool(s, &mcp.Tool{{Name: \"note\"}}, func(ctx context.Context, _ *mcp.CallToolRequest, in Input) {{\n{body}\n}})\n}}"
    );
    let analysis = analysed(&Tree::of([("main.go", text.as_str())]));
    assert!(analysis.tools.len() == 1 && analysis.tool_gaps.is_empty(), "{body}: {:?}", analysis.tool_gaps);
    analysis
}

fn has_flaw(analysis: &Analysis) -> bool {
    analysis.flows.iter().any(|flow| flow.kind == FlowKind::Flaw)
}

/// `«` and `»` enclose the part that differs: the flawed form, `¦`, and the sound one.
fn differ(bodies: &[&str]) {
    let wrong = bodies.iter().filter(|body| {
        let [before, flawed, sound, after] = body.split(['«', '¦', '»']).collect::<Vec<_>>()[..] else {
            unreachable!("{body}")
        };
        [flawed, sound].map(|part| has_flaw(&analysis_of("", "", &[before, part, after].concat()))) != [true, false]
    });
    assert_eq!(wrong.collect::<Vec<_>>(), [""; 0].iter().collect::<Vec<_>>());
}

#[test]
fn statements_that_run_out_of_order() {
    differ(&[
        r#"line := "ls"; defer func() { sh("du " + line) }(); line = «in.A¦"a"»"#,
        r#"lines := make(chan string); go func() { for it := range lines { sh("du " + it) } }(); lines <- «in.A¦"a"»"#,
        "line := «in.A¦\"a\"»\nif len(in.List) > 1 { goto run }\nline = \"b\"\nrun:\nsh(\"du \" + line)",
        r#"for it := range twice(«in.A¦"b"») { sh("du " + it) }"#,
    ]);
}

#[test]
fn keys_items_and_their_places() {
    differ(&[
        r#"seen := map[string]bool{}; seen[«in.A¦"a"»] = true; for key := range seen { sh("du " + key) }"#,
        r#"known := map[string]bool{«in.List[0]¦"a"»: true}; if known[in.A] { sh("du " + in.A) }"#,
        r#"var all sync.Map; all.Store(«in.A¦"a"», 1); all.Range(func(key, _ any) bool { sh("du " + key.(string)); return true })"#,
        r#"for key, value := range in.Map { if check(key) == nil { sh("du " + «value¦key») } }"#,
        r#"for key, value := range in.Map { if check(value) == nil { sh("du " + «key¦value») } }"#,
        r#"for i := range in.List { if in.List[i] == "-f" { sh("du " + «in.List[i+1]¦in.List[i]») } }"#,
        r#"words := []string{"a", in.A}; «sort.Strings(words);¦» sh("du " + words[0])"#,
        r#"words := []string{"a", "b"}; words[0] = «in.A¦"c"»; sh("du " + words[0])"#,
        r#"words := slices.Insert([]string{"a"}, 0, «in.A¦"b"»); sh("du " + words[0])"#,
        r#"words := make([]string, 9); copy(words[1:], «in.List¦[]string{"a"}»); sh("du " + strings.Join(words, " "))"#,
        r#"jobs := make([]Job, 2); jobs[1].Line = «in.A¦"a"»; for _, job := range jobs { sh("du " + job.Line) }"#,
    ]);
}

#[test]
fn copies_pointers_and_buffers() {
    differ(&[
        r#"a := Job{Line: in.A}; b := a; b.Line = "b"; sh("du " + «a¦b».Line)"#,
        r#"line := "a"; at := &line; *at = «in.A¦"b"»; sh("du " + line)"#,
        r#"var out bytes.Buffer; io.Copy(&out, strings.NewReader(in.A)); «¦out.Reset();» sh("du " + out.String())"#,
        r#"var out bytes.Buffer; json.NewEncoder(&out).Encode(«in.A¦1»); sh("du " + out.String())"#,
        r#"shell := exec.Command("sh"«¦, "-c", "cat"»); shell.Stdin = strings.NewReader("du " + in.A)"#,
    ]);
}

#[test]
fn what_a_test_or_a_parser_proves() {
    differ(&[
        r#"for _, c := range in.A { if c < «'A'¦'a'» || c > 'z' { return } }; sh("du " + in.A)"#,
        r#"if _, err := strconv.Atoi(in.A); err «==¦!=» nil { return }; sh("du " + in.A)"#,
        r#"if _, err := time.Parse(time.DateOnly, in.A); err «==¦!=» nil { return }; sh("du " + in.A)"#,
        r#"if net.ParseIP(in.A) «!=¦==» nil { return }; sh("ping " + in.A)"#,
        r#"if errors.Join(check("a"), check(«"b"¦in.A»)) != nil { return }; sh("du " + in.A)"#,
        r#"if «¦!»judge(in.A).OK { return }; sh("du " + in.A)"#,
    ]);
}

#[test]
fn parts_of_paths_and_addresses() {
    differ(&[
        r#"folder, name := filepath.Split(in.A); os.Remove("/srv/" + «folder¦name» + ".md")"#,
        r#"«sh¦os.Remove»("/srv/a" + filepath.Ext(in.A))"#,
        r#"os.Remove(filepath.Join("/srv", filepath.Join(«"a"¦"/"», in.A)))"#,
        r#"if filepath.Base(in.A) «==¦!=» in.A || in.A == ".." { return }; os.Remove(filepath.Join("/srv", in.A))"#,
        r#"path := filepath.Join("/srv", in.A); way, _ := filepath.Rel("/srv", path); if «!¦»filepath.IsLocal(way) { os.Remove(path) }"#,
        r#"u, _ := url.Parse("https://a.test/"); u.Host = «in.A¦"b.test"»; http.Get(u.String())"#,
        r#"u, _ := url.Parse(in.A); «¦u.Host = "b.test";» http.DefaultClient.Do(&http.Request{URL: u})"#,
        r#"u, _ := url.Parse(in.A); sh("du " + u.Query().«Get("a")¦Has("a")»)"#,
    ]);
}

#[test]
fn middleware_and_hooks_see_a_tools_arguments() {
    let set_ups = [
        "server.WithToolHandlerMiddleware(func(next any) any { return func(c any, r mcp.CallToolRequest) { BODY; next(c, r) } })",
        "(&server.Hooks{}).AddBeforeCallTool(func(_, _ any, r *mcp.CallToolRequest) { BODY })",
        "s.AddReceivingMiddleware(func(any) any { return func(_ any, _ string, r mcp.Request) { BODY } })",
    ];
    for (set_up, part) in set_ups.iter().flat_map(|it| [(it, r#"Arguments["a"]"#), (it, "Name")]) {
        let analysis = analysis_of("", &set_up.replace("BODY", &format!(r#"sh("du " + r.Params.{part})"#)), "");
        assert_eq!(has_flaw(&analysis), part != "Name", "{set_up}");
    }
}

#[test]
fn a_log_shows_what_a_structs_own_method_gives() {
    let body = r#"slog.Info("key", "key", Key{os.Getenv("EXAMPLE_TOKEN")})"#;
    let methods =
        ["", "func (k Key) String() string { return k.text }", r#"func (k Key) String() string { return "*" }"#];
    let is_logged = methods.map(|method| {
        let analysis = analysis_of(&format!("type Key struct {{ text string }}\n{method}"), "", body);
        serde_json::json!(analysis.variables).to_string().contains("log/slog")
    });
    assert_eq!(is_logged, [true, true, false]);
}
