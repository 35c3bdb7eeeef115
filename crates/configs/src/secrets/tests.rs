use mcpassay_model::CredentialKind::{self, *};

use super::*;

/// Generated-looking text, built here so that no token-shaped literal stands in the source.
fn random(length: usize) -> String {
    "q7Xm2Kp9Zr4Tb6Wd".chars().cycle().take(length).collect()
}

fn kinds(text: &str, name: Option<&str>) -> Vec<CredentialKind> {
    scan(text, name).into_iter().map(|hit| hit.kind).collect()
}

fn masked(text: &str, name: Option<&str>) -> String {
    mask_spans(text, scan(text, name).into_iter().filter(|hit| hit.kind.is_secret()).map(|hit| hit.span)).into_owned()
}

#[test]
fn formats_are_known_wherever_they_stand() {
    for (token, kind) in [
        (format!("ghp{}{}", '_', random(36)), VendorKey),
        (format!("AKIA{}", random(16).to_uppercase()), VendorKey),
        (format!("sk-ant{}api03-{}", '-', random(90)), VendorKey),
        (format!("glpat{}{}", '-', random(20)), AccessToken),
        (format!("eyJ{0}.{0}.{0}", random(20)), AccessToken),
        (format!("key_{}", random(24)), RandomLiteral),
    ] {
        for frame in ["@", "--x=@", "a @ b", "https://h.example/@/mcp", "Bearer%20@", "{\"a\":\"@\"}"] {
            let text = frame.replace('@', &token);
            assert_eq!(kinds(&text, None), [kind], "{text}");
            assert_eq!(masked(&text, None), frame.replace('@', MASK));
        }
    }
}

#[test]
fn the_shortest_token_is_found_at_every_offset() {
    let token = format!("sk_{}", random(16));
    for lead in (0..30).map(|length| "api key, ".chars().cycle().take(length).collect::<String>()) {
        assert_eq!(masked(&format!("{lead} {token}"), None), format!("{lead} {MASK}"));
        assert_eq!(kinds(&format!("{lead} {}", &token[..18]), None), []);
    }
}

#[test]
fn structure_inside_a_string_names_a_secret() {
    let secret = random(20);
    for frame in [
        "https://h.example/mcp?team=a&api_key=@&x=1",
        "Server=db;Password=@;Database=app",
        "Password=@;Database=app",
        "--access-token=@",
        "PGPASSWORD=@",
        "X-Api-Key:@",
        "Authorization: Bearer @",
        "{\"settings\": {\"clientSecret\": \"@\"}}",
        "{\\\"apiKey\\\":\\\"@\\\"}",
        "cd x && TOKEN='@' npx y",
        "npx y --token @ --verbose",
        "$env:API_KEY = '@'; npx y",
        "${API_KEY:-@}",
    ] {
        assert_eq!(masked(&frame.replace('@', &secret), None), frame.replace('@', MASK));
    }
}

#[test]
fn url_passwords_are_masked_whole() {
    for password in ["hunter2", "p@ss/w0rd", "a#b$c9", "ab/cd?9"] {
        let text = format!("postgres://app:{password}@db.example/prod");
        assert_eq!(kinds(&text, None), [UrlPassword], "{text}");
        assert!(!masked(&text, None).contains(&password[password.len() - 3..]), "{text}");
    }
    assert_eq!(masked("app:hunter2@tcp(db:3306)/prod", None), "app:****@tcp(db:3306)/prod");
}

#[test]
fn literals_references_and_placeholders_are_told_apart() {
    let cases: [(&[&str], CredentialKind); 3] = [
        (
            &["${A}", "${env:A}", "${A:-}", "$A_B", "%A_B%", "{env:A}", "{{A}}", "${{ secrets.A }}", "op://v/i/f"],
            Reference,
        ),
        (
            &["<KEY>", "{secret}", "YOUR_API_KEY", "your-api-key", "sk-...", "ollama", "xxx", "abc-{PUT_IT_HERE}"],
            Placeholder,
        ),
        (&["abc12345", "${A:-abc12345}", "correcthorsebattery"], Literal),
    ];
    for (values, kind) in cases {
        for value in values {
            assert_eq!(kinds(value, Some("API_KEY")), [kind], "{value}");
        }
    }
    assert_eq!(kinds("Bearer ${input:key}", Some("Authorization")), [Reference]);
    for password in ["sunshine", "pa$sw0rd", "$9xKq2mZ", "123456"] {
        assert_eq!(kinds(password, Some("DB_PASSWORD")), [Literal], "{password}");
    }
}

#[test]
fn look_alikes_are_no_secrets() {
    let id = random(24);
    for (name, value) in [
        ("MAX_TOKENS", "4096"),
        ("TOKEN_URL", "https://id.example/token"),
        ("CLIENT_ID", id.as_str()),
        ("STRIPE_PUBLIC_KEY", id.as_str()),
        ("JIRA_PROJECT_KEY", "CORE"),
        ("GOOGLE_APPLICATION_CREDENTIALS", "/home/me/sa.json"),
        ("PWD", "/srv/app"),
        ("AUTH", "oauth"),
        ("USE_TOKEN", "true"),
        ("--no-password", "notes-server"),
        ("--user", "1000:1000"),
        ("-v", "secrets:/run/secrets"),
        ("run", "vault-secret:v1.2.3-alpine"),
        ("uvx", "acme-token==1.2.3"),
        ("url", "https://h.example:8443/@acme/notes"),
        ("url", "postgres://user:password@db.example/app"),
        ("url", "postgres://postgres:postgres@localhost:5432/app"),
        ("url", "postgres://${env:USER}:${env:PASS}@db.example/app"),
        ("url", "git+ssh://git@forge.example/a/b"),
        ("description", "Bearer authentication with a token: see the manual"),
    ] {
        assert!(!kinds(value, Some(name)).iter().any(|kind| kind.is_secret()), "{name}={value}");
    }
}

#[test]
fn the_masker_covers_known_secrets_but_not_common_words() {
    let masker = Masker::new(&[random(20), "postgres".into()]).unwrap();
    assert_eq!(masker.mask(&format!("server-postgres {}", random(20).to_lowercase())), "server-postgres ****");
}
