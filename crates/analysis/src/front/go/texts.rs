//! Go's literals of texts.

use std::borrow::Cow;

/// The text of a literal that still has its quotes.
pub fn unquoted(literal: &str) -> Cow<'_, str> {
    let inside = literal.get(1..literal.len().saturating_sub(1)).unwrap_or_default();
    match literal.starts_with('`') {
        true if inside.contains('\r') => inside.replace('\r', "").into(),
        false if inside.contains('\\') => String::from_utf8_lossy(&unescaped(inside)).into_owned().into(),
        _ => inside.into(),
    }
}

fn unescaped(mut rest: &str) -> Vec<u8> {
    let mut bytes = Vec::new();
    while let Some((plain, escape)) = rest.split_once('\\') {
        bytes.extend(plain.bytes());
        let Some(kind) = escape.chars().next() else { return bytes };
        let (digits, radix) = match kind {
            'x' => (1..3, 16),
            'u' => (1..5, 16),
            'U' => (1..9, 16),
            '0'..='7' => (0..3, 8),
            _ => (0..0, 10),
        };
        let number = escape.get(digits.clone()).and_then(|it| u32::from_str_radix(it, radix).ok());
        rest = &escape[if number.is_some() { digits.end } else { kind.len_utf8() }..];
        match (kind, number) {
            ('u' | 'U', Some(number)) => bytes.extend(char::from_u32(number).unwrap_or('\u{fffd}').to_string().bytes()),
            (_, Some(byte)) => bytes.push(byte as u8),
            (_, None) => match "abtnvfr".find(kind) {
                Some(offset) => bytes.push(7 + offset as u8),
                None => bytes.extend(kind.to_string().bytes()),
            },
        }
    }
    bytes.extend(rest.bytes());
    bytes
}

#[test]
fn every_escape_is_read() {
    assert_eq!(unquoted(r#""a\n\t\"\\\x41\101\u00e9\xc3\xa9\U0001F600""#), "a\n\t\"\\AAéé😀");
    assert_eq!(unquoted("`a\\n\r\nb`"), "a\\n\nb");
    assert_eq!(unquoted(r#""\uZZ\""#), "uZZ");
}
