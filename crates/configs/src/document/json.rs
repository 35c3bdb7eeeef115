//! JSON, with comments and trailing commas.

use jsonc_parser::ast::{self, ObjectPropName};
use jsonc_parser::common::Ranged;
use jsonc_parser::{CollectOptions, ParseOptions};

use super::{MAX_DEPTH, Member, Node, SyntaxError, Value};

/// No client accepts the rest of JSON5, so neither do we.
const DIALECT: ParseOptions = ParseOptions {
    allow_comments: true,
    allow_trailing_commas: true,
    allow_loose_object_property_names: false,
    allow_missing_commas: false,
    allow_single_quoted_strings: false,
    allow_hexadecimal_numbers: false,
    allow_unary_plus_numbers: false,
    allow_bare_decimal_point_numbers: false,
    allow_non_finite_numbers: false,
    allow_extended_string_escapes: false,
};

pub fn parse(text: &str) -> Result<Node, SyntaxError> {
    let parsed = jsonc_parser::parse_to_ast(text, &CollectOptions::default(), &DIALECT)
        .map_err(|error| SyntaxError { message: error.kind().to_string(), offset: error.range().start })?;
    parsed.value.map_or(Ok(Node { value: Value::Null, span: 0..0 }), |value| convert(value, 0))
}

fn convert(value: ast::Value<'_>, depth: usize) -> Result<Node, SyntaxError> {
    let span = value.start()..value.end();
    if depth > MAX_DEPTH {
        return Err(SyntaxError::too_deep(span.start));
    }
    let value = match value {
        ast::Value::NullKeyword(_) => Value::Null,
        ast::Value::BooleanLit(literal) => Value::Bool(literal.value),
        ast::Value::NumberLit(literal) => Value::Number(literal.value.to_owned()),
        ast::Value::StringLit(literal) => Value::Text(literal.value.into_owned()),
        ast::Value::Array(array) => {
            Value::List(array.elements.into_iter().map(|item| convert(item, depth + 1)).collect::<Result<_, _>>()?)
        }
        ast::Value::Object(object) => {
            let mut members = Vec::with_capacity(object.properties.len());
            for property in object.properties {
                let key_span = property.name.start()..property.name.end();
                let key = match property.name {
                    ObjectPropName::String(literal) => literal.value.into_owned(),
                    ObjectPropName::Word(word) => word.value.to_owned(),
                };
                members.push(Member::new(key, key_span, convert(property.value, depth + 1)?));
            }
            return Ok(Node::map(members, span));
        }
    };
    Ok(Node { value, span })
}
