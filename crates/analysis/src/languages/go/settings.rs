//! Flags, settings and contexts. A setting is a member of its library's call, beside its default.

use super::types::Field;
use crate::engine::Machine;
use crate::engine::heap::{Id, Kind};
use crate::engine::library::option_key;
use crate::engine::value::{Arguments, Atom, Library, Value};
use crate::ir::At;
use crate::tables::listed;

const FLAG_TYPES: &str = "String Bool Int Int32 Int64 Uint Uint16 Uint64 Float64 Duration StringSlice StringArray \
    IntSlice StringToString";

impl<'p> Machine<'_, 'p> {
    fn setting_value(&self, name: &'p str, callee: &Library<'p>, at: At) -> Value<'p> {
        let setting = self.library_value(callee.root, name, Some(self.called(callee, Arguments::none(at))));
        self.join(setting, self.option_default(name))
    }

    fn declare_default(&mut self, name: &str, default: Value<'p>) {
        let key = self.string(&option_key(name));
        self.start.options.insert(key, self.join(self.option_default(name), default));
    }

    /// A call of `flag`, of pflag, cobra or viper, or of urfave's `cli`.
    pub(super) fn flag_call(&mut self, callee: &'p Library<'p>, arguments: Arguments<'p>) -> Option<Value<'p>> {
        // The forms that end in `P` also take a short name.
        let (short, has_short) = callee.name.strip_suffix('P').map_or((callee.name, false), |it| (it, true));
        let (kind, has_pointer) = short.strip_suffix("Var").map_or((short, false), |it| (it, true));
        let (position, at) = (usize::from(has_pointer), arguments.at);
        let name = arguments.get(position).literal()?;
        let default = arguments.get(position + 1 + usize::from(has_short));
        match kind.strip_prefix("Get") {
            _ if kind == "SetDefault" => self.declare_default(name, default),
            Some(read) if read.is_empty() || listed(FLAG_TYPES, read) => {}
            None if listed(FLAG_TYPES, kind) => self.declare_default(name, default),
            _ => return None,
        }
        let setting = self.setting_value(name, callee, at);
        self.write_through(arguments.get(0), |_, _| setting);
        Some(setting)
    }

    /// `cli.StringFlag{Name: …, Value: …}`.
    pub(super) fn declare_flag_struct(&mut self, id: Id, kind: &Library<'p>) {
        if let Some(name) = self.heap.get(id, "Name").literal().filter(|_| kind.name.ends_with("Flag")) {
            self.declare_default(name, self.heap.get(id, "Value"));
        }
    }

    /// A field that its library fills from a variable, a flag or a default in its tag.
    pub(super) fn tagged_setting(&mut self, field: &Field<'p>) -> Option<Value<'p>> {
        let default = ["default", "envDefault", "env-default"].into_iter().find_map(|key| field.tag(key));
        let variable = ["env", "envconfig"].into_iter().find_map(|key| field.tag(key));
        let set = match variable.as_deref().and_then(|it| it.split(',').next()) {
            Some(name) => {
                let name = self.string(name);
                self.environment(name, field.at)
            }
            None => default.as_ref().map(|_| Value::UNKNOWN)?,
        };
        let default = default.map_or(Value::NONE, |text| match text.parse() {
            Ok(switch) => self.one(Atom::Bool(switch)),
            Err(_) => self.text(&text),
        });
        Some(self.join(set, default))
    }

    /// The cell of a context's key. All contexts are taken as one, so what a route puts in is there for every tool.
    fn context_cell(&mut self, key: Value<'p>) -> &'p str {
        match key.atoms().next() {
            Some(Atom::Object(id)) if let Kind::Instance { class, .. } = self.heap.kind(id) => {
                self.string(&class.to_string())
            }
            Some(Atom::Text(name)) => name,
            _ => "other",
        }
    }

    pub(super) fn put_in_context(&mut self, key: Value<'p>, value: Value<'p>) {
        let (cell, value) = (self.context_cell(key), self.loaded(value, Value::UNKNOWN));
        self.go
            .context
            .into_iter()
            .for_each(|all| self.heap.set(all, cell, self.join(self.heap.get(all, cell), value)));
    }

    pub(super) fn taken_from_context(&mut self, key: Value<'p>) -> Value<'p> {
        let cell = self.context_cell(key);
        let held = self.go.context.map_or(Value::NONE, |all| self.heap.get(all, cell));
        let held = self.loaded(held, Value::UNKNOWN);
        self.join_all([held.or(Value::UNKNOWN), Value::NULL])
    }
}
