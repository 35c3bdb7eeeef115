//! Frameworks that take all their tools at once, as a map from each tool's name to its definition.

use super::registry::{Registration, is_mcp};
use crate::engine::Machine;
use crate::engine::heap::Kind;
use crate::engine::observed::Offering;
use crate::engine::value::{Arguments, Atom, Library, Value};
use crate::ir::At;

impl<'p> Machine<'_, 'p> {
    /// Registers the `tools` that a framework's server is made with. They may come from a function.
    pub(super) fn register_tool_map(&mut self, callee: &'p Library<'p>, arguments: &Arguments<'p>) {
        let is_framework = is_mcp(callee.root) || callee.name.to_ascii_lowercase().contains("mcp");
        if !is_framework || self.call.is_some() {
            return;
        }
        let mut tools = self.option(arguments, "tools");
        if self.is_function(tools) {
            let function = tools;
            tools = self.perhaps(|this| this.call(function, Value::NONE, Arguments::unknown(arguments.at)));
        }
        let before = self.progress;
        for id in tools.objects() {
            let entries: Vec<(Option<&'p str>, Value<'p>)> = match self.heap.kind(id) {
                Kind::List if self.is_python(arguments.at) => continue,
                Kind::List => self.items(self.object(id)).0.into_iter().map(|item| (None, item)).collect(),
                _ => self.heap.members(id).into_iter().map(|(key, member)| (Some(key), member)).collect(),
            };
            for (key, entry) in entries {
                let entry = self.loaded(entry, Value::UNKNOWN);
                entry.atoms().for_each(|definition| self.register_entry(key, definition, arguments.at));
            }
        }
        if self.progress > before {
            self.note_served_through(callee, arguments);
        }
    }

    fn register_entry(&mut self, key: Option<&'p str>, definition: Atom<'p>, at: At) {
        // A framework's `tool({…})` gives back what it is given.
        let definition = match definition {
            Atom::Library(Library { arguments: Some(given), .. }) if given.positional.len() == 1 => given.get(0),
            other => self.one(other),
        };
        let registration = self.registration_of(Offering::Tool, definition, at);
        let handler = if self.is_function(definition) { definition } else { registration.handler };
        if self.is_function(handler) {
            let name = key.map_or(registration.name, |key| self.one(Atom::Text(key)));
            self.add(Registration { name, handler, ..registration });
        }
    }
}
