//! TOML. A duplicate key is an error, as it is in the clients.

use toml::de::{DeTable, DeValue};

use super::{MAX_DEPTH, Member, Node, Span, SyntaxError, Value};

pub fn parse(text: &str) -> Result<Node, SyntaxError> {
    let table = DeTable::parse(text).map_err(|error| SyntaxError {
        message: error.message().to_owned(),
        offset: error.span().map_or(0, |span| span.start),
    })?;
    convert(DeValue::Table(table.into_inner()), 0..text.len(), 0)
}

fn convert(value: DeValue<'_>, span: Span, depth: usize) -> Result<Node, SyntaxError> {
    if depth > MAX_DEPTH {
        return Err(SyntaxError::too_deep(span.start));
    }
    let inner = |value: toml::Spanned<DeValue<'_>>| {
        let span = value.span();
        convert(value.into_inner(), span, depth + 1)
    };
    let value = match value {
        DeValue::String(text) => Value::Text(text.into_owned()),
        DeValue::Boolean(value) => Value::Bool(value),
        DeValue::Integer(number) => Value::Number(number.to_string()),
        DeValue::Float(number) => Value::Number(number.to_string()),
        DeValue::Datetime(time) => Value::Number(time.to_string()),
        DeValue::Array(items) => Value::List(items.into_iter().map(inner).collect::<Result<_, _>>()?),
        DeValue::Table(table) => {
            let members = table.into_iter().map(|(key, value)| {
                let key_span = key.span();
                Ok(Member::new(key.into_inner().into_owned(), key_span, inner(value)?))
            });
            return Ok(Node::map(members.collect::<Result<_, _>>()?, span));
        }
    };
    Ok(Node { value, span })
}
