//! How Go's SDKs define a tool, a prompt or a resource, and how they register it.

use crate::engine::Machine;
use crate::engine::heap::{Id, Kind};
use crate::engine::observed::Offering;
use crate::engine::value::{Arguments, Atom, Library, Value};
use crate::ir::At;
use crate::languages::go::TYPE_ARGUMENTS;
use crate::mcp::registry::Registration;
use crate::schemas::REFLECTED;
use crate::tables::listed;

/// mcp-go's options that add an argument, each with its type.
const ARGUMENTS: [(&str, &str); 7] = [
    ("WithString", "string"),
    ("WithNumber", "number"),
    ("WithInteger", "integer"),
    ("WithBoolean", "boolean"),
    ("WithObject", "object"),
    ("WithArray", "array"),
    ("WithAny", ""),
];

/// The options that set one member to their argument.
const SETTERS: [(&str, &str); 11] = [
    ("WithDescription WithPromptDescription WithResourceDescription WithTemplateDescription", "Description"),
    ("WithToolTitle WithPromptTitle WithResourceTitle WithTemplateTitle", "Title"),
    ("WithToolAnnotation", "Annotations"),
    ("WithRawInputSchema", "RawInputSchema"),
    ("Description ArgumentDescription", "description"),
    ("Title ArgumentTitle", "title"),
    ("DefaultString DefaultNumber DefaultBool DefaultArray", "default"),
    ("Pattern", "pattern"),
    ("Items", "items"),
    ("Properties", "properties"),
    ("AdditionalProperties", "additionalProperties"),
];

fn offering_of(method: &str) -> Option<Offering> {
    let noun = ["AddSession", "AddTask", "Add", "Set", "Register"].iter().find_map(|verb| method.strip_prefix(verb))?;
    match noun.trim_end_matches('s') {
        "Tool" => Some(Offering::Tool),
        "Prompt" => Some(Offering::Prompt),
        "Resource" | "ResourceTemplate" => Some(Offering::Resource),
        _ => None,
    }
}

impl<'p> Machine<'_, 'p> {
    /// A call that makes a definition, applies an option to one, or sets the server up.
    pub(super) fn define_in_go(&mut self, callee: &'p Library<'p>, arguments: Arguments<'p>) -> Option<Value<'p>> {
        let (first, at) = (arguments.get(0), arguments.at);
        if let Some(given) = callee.arguments {
            let targets: Vec<_> = first.objects().filter(|_| arguments.positional.len() == 1).collect();
            let applied = targets.into_iter().filter_map(|id| self.apply_option(callee, given, id));
            return applied.last().map(|()| Value::NULL);
        }
        let members: &[&'static str] = match callee.name {
            "NewTool" if arguments.get(1).texts().next().is_none() => &["Name"],
            "NewTool" | "NewToolWithRawSchema" => &["Name", "Description", "RawInputSchema"],
            "NewServerTool" => &["Name", "Description", "Handler"],
            "NewPrompt" => &["Name"],
            "NewResource" => &["URI", "Name"],
            "NewResourceTemplate" => &["URITemplate", "Name"],
            "Tool" => return Some(self.note_tool(first, at)),
            // Their handlers are followed with a caller's arguments, and not as callbacks.
            "ServerTool" => return Some(self.note_tool(first, at)),
            "ServerPrompt" | "ServerResource" | "ServerResourceTemplate" => return Some(first),
            "WithInstructions" | "ServerOptions" => {
                let instructions =
                    if callee.name == "ServerOptions" { self.option(&arguments, "Instructions") } else { first };
                self.note_instructions(instructions, at);
                return None;
            }
            "WithInputSchemaValidation" => {
                self.layer.registry.enforces_all = true;
                return None;
            }
            _ => return None,
        };
        let id = self.library_struct(callee, at);
        members.iter().zip(arguments.positional).for_each(|(name, value)| self.heap.set(id, name, *value));
        let made = self.object(id);
        if callee.name.contains("Tool") && members.len() == 1 {
            let (properties, required) = (self.record(&[], at), self.list(&[], true));
            let schema = [("Type", self.one(Atom::Text("object"))), ("Properties", properties), ("Required", required)];
            for (name, members) in [("InputSchema", &schema[..]), ("Annotations", &[])] {
                let part = self.library_struct(&Library { name, ..*callee }, at);
                members.iter().for_each(|(name, value)| self.heap.set(part, name, *value));
                self.heap.set(id, name, self.object(part));
            }
        }
        self.apply_options(arguments.positional.get(members.len()..).unwrap_or_default(), made, at);
        Some(if callee.name.contains("Tool") { self.note_tool(made, at) } else { made })
    }

    /// Code that defines tools is worth following each time, even where other code registers them.
    fn note_tool(&mut self, tool: Value<'p>, at: At) -> Value<'p> {
        if self.call.is_none() {
            self.progress += 1;
            self.layer.registry.look_alikes.push((tool, at));
        }
        tool
    }

    fn apply_options(&mut self, options: &[Value<'p>], target: Value<'p>, at: At) {
        options.iter().for_each(|option| _ = self.call(*option, Value::NONE, self.arguments(&[target], at)));
    }

    fn apply_option(&mut self, option: &Library<'p>, given: &Arguments<'p>, target: Id) -> Option<()> {
        let (first, rest, at) = (given.get(0), given.positional.get(1..).unwrap_or_default(), given.at);
        let (name, value) = match option.name {
            name if let Some((_, member)) = SETTERS.iter().find(|(names, _)| listed(names, name)) => (*member, first),
            name if let Some((_, kind)) = ARGUMENTS.iter().find(|(known, _)| *known == name) => {
                self.add_argument(target, kind, given);
                return Some(());
            }
            name if let Some(hint) = name.strip_prefix("With").and_then(|it| it.strip_suffix("Annotation")) => {
                let annotations = self.heap.get(target, "Annotations");
                self.store(annotations, self.one(Atom::Text(hint)), first);
                return Some(());
            }
            "WithInputSchema" => ("RawInputSchema", given.keyword(TYPE_ARGUMENTS[0])),
            "Required" | "RequiredArgument" => ("required", self.one(Atom::Bool(true))),
            "Enum" if given.more.is_none() => ("enum", self.list(given.positional, true)),
            "WithStringItems" | "WithStringEnumItems" => {
                let items = self.record(&[("type", self.one(Atom::Text("string")))], at);
                self.apply_options(if self.is_list(first) { &[] } else { given.positional }, items, at);
                ("items", items)
            }
            "WithArgument" => {
                let argument = self.record(&[("name", first)], at);
                self.apply_options(rest, argument, at);
                let added = self.list(&[argument], true);
                ("Arguments", self.concatenated(&[self.heap.get(target, "Arguments").or(Value::NULL), added]))
            }
            _ => return None,
        };
        self.heap.set(target, name, value);
        Some(())
    }

    fn add_argument(&mut self, tool: Id, kind: &'static str, given: &Arguments<'p>) {
        let (name, at) = (given.get(0), given.at);
        let property = self.record(&[("type", self.one(Atom::Text(kind)))][..usize::from(!kind.is_empty())], at);
        self.apply_options(given.positional.get(1..).unwrap_or_default(), property, at);
        let is_required = property.objects().any(|id| self.heap.get(id, "required").is_set());
        property.objects().for_each(|id| self.heap.set(id, "required", Value::NONE));
        for schema in self.heap.get(tool, "InputSchema").objects() {
            self.store(self.heap.get(schema, "Properties"), name, property);
            let required = self.heap.get(schema, "Required").objects().filter(|_| is_required);
            required.for_each(|id| self.push(id, &[name], true, false));
        }
    }

    /// `jsonschema.For[T]()`, and a reflector's methods.
    pub(super) fn reflected_schema(&mut self, callee: &'p Library<'p>, arguments: Arguments<'p>) -> Option<Value<'p>> {
        let kind = match callee.name {
            "For" => arguments.keyword(TYPE_ARGUMENTS[0]),
            "ForType" | "Reflect" | "ReflectFromType" => arguments.get(0),
            _ => return None,
        };
        let schema = self.library_struct(&Library { name: "Schema", ..*callee }, arguments.at);
        self.heap.set(schema, REFLECTED, kind);
        Some(self.object(schema))
    }

    pub(super) fn register_in_go(&mut self, callee: &'p Library<'p>, arguments: Arguments<'p>) -> Option<Value<'p>> {
        let (kind, at) = (offering_of(callee.name).filter(|_| callee.arguments.is_none())?, arguments.at);
        if self.call.is_some() {
            if kind == Offering::Tool {
                self.seen.naming_gap("a call of one tool may add others".into(), at);
            }
            return Some(Value::NULL);
        }
        // Only the official SDK's generic function checks arguments against the schema.
        let is_generic = callee.owner() == callee.root && !callee.root.is_empty();
        let given = arguments.positional.get(usize::from(is_generic || callee.name.contains("Session"))..)?;
        let mut found = Vec::new();
        match *given {
            _ if callee.name.ends_with('s') => given.iter().for_each(|it| self.definitions(kind, *it, at, &mut found)),
            [first, second, ref rest @ .., handler] if first.texts().next().is_some() => {
                let uri = Some(first).filter(|_| kind == Offering::Resource);
                let (name, description) =
                    uri.map_or((first, second), |_| (second, rest.first().copied().unwrap_or_default()));
                let blank = self.registration_of(kind, Value::NONE, at);
                found.push(Registration { name, description, uri: uri.unwrap_or_default(), handler, ..blank });
            }
            [definition, handler, ..] => {
                self.definitions(kind, definition, at, &mut found);
                found.iter_mut().for_each(|it| it.handler = handler);
            }
            _ => return None,
        }
        for registration in found {
            // A wrapper makes all its tools at one place, and their names tell them apart.
            let named_at = registration.name.texts().next().and_then(|name| self.program.place_of(name));
            let is_inside = |name: &At| {
                name.file == registration.at.file
                    && name.start < registration.at.end
                    && name.end > registration.at.start
            };
            let is_constant = self.program.source(registration.at).lines().count() > 8;
            let at = named_at.filter(|it| !is_inside(it) && !is_constant).unwrap_or(registration.at);
            self.layer.registry.enforced.extend(is_generic.then_some(at));
            let handler = self.unwrapped(registration.handler);
            self.add(Registration { handler, at, ..registration });
        }
        Some(Value::NULL)
    }

    /// What a value defines, by itself or beside its handler.
    fn definitions(&mut self, kind: Offering, value: Value<'p>, at: At, found: &mut Vec<Registration<'p>>) {
        let has_struct = value.objects().next().is_some();
        for atom in
            value.atoms().filter(|it| matches!(it, Atom::Object(_)) || (!has_struct && !matches!(it, Atom::Null)))
        {
            if matches!(atom, Atom::Object(id) if matches!(self.heap.kind(id), Kind::List)) {
                continue;
            }
            let (whole, inner) =
                (self.one(atom), self.part(self.one(atom), "tool prompt resource template resourceTemplate"));
            if inner.is_none() {
                let registration = self.registration_of(kind, whole, at);
                let schema = self.part(whole, "rawInputSchema").or(registration.schema);
                found.push(Registration { schema, ..registration });
                continue;
            }
            let (first, handler) = (found.len(), self.part(whole, "handler"));
            self.deeper(|this| {
                this.definitions(kind, inner, at, found);
                Value::NONE
            });
            found[first..].iter_mut().for_each(|it| it.handler = handler);
        }
    }
}
