//! Recording the caller's texts that reach a sink, with what else bears on that sink.

use mcpassay_model::guards::Guards;

use super::Machine;
use super::heap::Kind;
use super::observed::{Circumstances, Hit, Use};
use super::sinks::program_name;
use super::traces::Way;
use super::value::{Arguments, Atom, Library, Taint, Value};

/// The options by which a client takes code that sees each request or connection.
const HOOKS: &str = "event_hooks transport mounts connector resolver trace_configs dispatcher agent httpAgent httpsAgent lookup dnsLookup beforeRedirect hooks Transport CheckRedirect";

impl<'p> Machine<'_, 'p> {
    pub fn hit(&mut self, value: Value<'p>, used_as: Use<'p>, callee: &Library<'p>, arguments: &Arguments<'p>) {
        let value = self.with_derived(value);
        if self.call.is_none() || value.chosen().next().is_none() {
            return;
        }
        // A client's own options count for each of its calls.
        let links = std::iter::successors(Some(callee), |link| link.parent);
        let all: Vec<Arguments<'p>> =
            std::iter::once(*arguments).chain(links.filter_map(|link| link.arguments.copied())).collect();
        let mut circumstances = Circumstances::default();
        match used_as {
            Use::Request { .. } => circumstances.has_hook = all.iter().any(|given| self.has_hook(given)),
            Use::Query { .. } => {
                circumstances.is_in_read_only_transaction =
                    self.call.as_ref().is_some_and(|call| call.is_in_read_only_transaction);
                circumstances.has_read_only_option = all.iter().any(|given| self.mentions_read_only(given));
            }
            Use::Code => circumstances.is_confined = self.known(callee).sinks.iter().any(|(sink, _)| sink.is_confined),
            _ => {}
        }
        self.record_hit(value, used_as, circumstances, callee, arguments);
        if used_as == Use::Shell {
            self.hit_quoted_words(value, callee, arguments);
        }
    }

    /// A word that a shell cannot misread is still an argument of the program.
    fn hit_quoted_words(&mut self, line: Value<'p>, callee: &Library<'p>, arguments: &Arguments<'p>) {
        for taint in line.chosen() {
            let is_quoted = taint.guards.has(Guards::SHELL_QUOTED)
                || (taint.guards.has(Guards::REQUOTED) && taint.before.ends_with('\''));
            let is_quoted = is_quoted || taint.guards.has(Guards::backslashed(";|&$`\n"));
            let earlier = taint.before.trim_end_matches('\'').strip_suffix(' ');
            let Some(earlier) = earlier.filter(|_| is_quoted && taint.guards != Guards::HARMLESS) else { continue };
            let command = earlier.rsplit([';', '|', '&', '\n']).next().unwrap_or(earlier);
            let used_as = Use::Argument {
                program: program_name(command),
                previous: command.split_whitespace().next_back(),
                is_after_options: command.split_whitespace().any(|word| word == "--"),
            };
            self.record_hit(
                self.taint(Taint { before: "", after: "", ..*taint }),
                used_as,
                Circumstances::default(),
                callee,
                arguments,
            );
        }
    }

    pub fn record_hit(
        &mut self,
        value: Value<'p>,
        used_as: Use<'p>,
        circumstances: Circumstances,
        callee: &Library<'p>,
        arguments: &Arguments<'p>,
    ) {
        let Some(call) = &mut self.call else { return };
        for taint in value.chosen().filter(|taint| !taint.name.is_empty()) {
            let taint = taint.under(self.facts);
            let Taint { name: argument, guards, before, after, .. } = taint;
            let way =
                Way { sink: arguments.at, used_as, argument, guards, before, next_character: after.chars().next() };
            if call.hits.insert(way) {
                let frames = self.frames.iter().skip(call.first_frame + 1).filter(|frame| frame.function.is_some());
                let calls = frames.map(|frame| (frame.name, frame.called_at, frame.clock)).collect();
                let (handler, sink, at) = (call.index, callee.label(), arguments.at);
                self.seen.hits.push(Hit { handler, used_as, taint, circumstances, sink, at, calls });
            }
        }
    }

    pub fn has_hook(&mut self, options: &Arguments<'p>) -> bool {
        HOOKS.split(' ').any(|name| {
            let hook = self.option(options, name);
            self.holds(hook, 0, &|this, _, value| {
                this.is_function(value) || value.objects().any(|id| matches!(this.heap.kind(id), Kind::Instance { .. }))
            })
        })
    }

    fn mentions_read_only(&self, options: &Arguments<'p>) -> bool {
        let is_meant = |_: &Self, name: &str, value: Value<'p>| {
            let name = name.to_ascii_lowercase();
            let is_named = name.replace('_', "").contains("readonly") && !matches!(value.0, [Atom::Bool(false)]);
            is_named
                || value.texts().any(|text| text.contains("mode=ro"))
                || value.libraries().any(|it| it.name.contains("READ"))
        };
        let mut named = options.keywords.iter().copied().chain(options.positional.iter().map(|value| ("", *value)));
        named.any(|(name, value)| is_meant(self, name, value) || self.holds(value, 0, &is_meant))
    }

    /// Whether a value, or a named part of the options and lists inside it, is as sought.
    fn holds(&self, value: Value<'p>, depth: u8, is_sought: &dyn Fn(&Self, &str, Value<'p>) -> bool) -> bool {
        const DEEPEST: u8 = 4;
        const MOST_PARTS: usize = 16;
        let parts = |atom| match atom {
            Atom::Object(id) if matches!(self.heap.kind(id), Kind::Record { .. }) => self.heap.cells(id).to_vec(),
            Atom::Object(id) => self.own_items(id).0.iter().map(|item| ("", *item)).collect(),
            Atom::Library(Library { arguments: Some(given), .. }) => given.values().map(|value| ("", value)).collect(),
            _ => Vec::new(),
        };
        let mut inside = value.atoms().flat_map(parts).take(if depth < DEEPEST { MOST_PARTS } else { 0 });
        is_sought(self, "", value)
            || inside.any(|(name, part)| is_sought(self, name, part) || self.holds(part, depth + 1, is_sought))
    }
}
