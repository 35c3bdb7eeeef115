//! What a library's call carries, apart from what steers it: a file's contents in a request, a query in a request's body, and a
//! caller's text in a script that is written.

use mcpassay_model::guards::Guards;

use super::Machine;
use super::observed::{Circumstances, Use};
use super::value::{Arguments, Doubt, DoubtKind, HOLES, Library, Origin, Taint, Value, View};
use crate::models::Known;
use crate::package::roles;
use crate::tables::listed;

/// These take the path and then the contents.
const WRITERS: &str = "writeFile writeFileSync appendFile appendFileSync outputFile write_text write_bytes WriteFile";
/// These add to a form or a body that is sent later.
const COLLECTORS: &str = "append attach add_attachment add_field set_payload Blob File";

impl<'p> Machine<'_, 'p> {
    /// Gives the call's result, marked if it is what a file of the caller's choice holds.
    pub fn note_contents(
        &mut self,
        known: &Known<'p>,
        callee: &'p Library<'p>,
        arguments: &Arguments<'p>,
        result: Value<'p>,
    ) -> Value<'p> {
        let Some(call) = &mut self.call else { return result };
        let opens_read_only = |text: &str| text.len() < 80 && text.to_ascii_uppercase().contains(" READ ONLY");
        call.is_in_read_only_transaction |= arguments.get(0).literals().any(opens_read_only);
        let is_outward = call.asked.contains_key(&arguments.at) || self.is_request(arguments.at);
        if is_outward || listed(COLLECTORS, callee.name) {
            self.note_carried(callee, arguments, is_outward);
        }
        self.note_script(callee, arguments);
        let Some((reader, _)) = known.sinks.iter().find(|(sink, _)| sink.gives_contents) else { return result };
        let paths = self.in_slots(arguments, &reader.arguments);
        let files = paths.chosen().map(|path| Taint { view: View::Text, ..Taint::new(Origin::File, path.name) });
        files.fold(result, |all, file| self.join(all, self.taint(file)))
    }

    fn note_carried(&mut self, callee: &'p Library<'p>, arguments: &Arguments<'p>, is_outward: bool) {
        let mut taints = Vec::new();
        arguments.values().for_each(|value| self.taints_within(value, &mut taints));
        let is_request = self.is_request(arguments.at);
        let Some(call) = &mut self.call else { return };
        if is_request || listed(COLLECTORS, callee.name) {
            call.collected_files.extend(taints.iter().filter(|it| it.origin == Origin::File).map(|it| it.name));
        }
        if is_request {
            for hit in self.seen.hits.iter_mut().rev().take_while(|hit| hit.handler == call.index) {
                hit.circumstances.is_sent_away |=
                    hit.used_as == Use::Read && call.collected_files.contains(&hit.taint.name);
            }
        }
        let is_known_query =
            call.hits.iter().any(|way| way.sink == arguments.at && matches!(way.used_as, Use::Query { .. }));
        for query in taints.iter().filter_map(|taint| taint.in_query).filter(|_| is_outward && !is_known_query) {
            let used_as = Use::Query { is_single_statement: false, backslash_escapes: None };
            let circumstances = Circumstances { is_posted: true, ..Circumstances::default() };
            self.record_hit(self.taint(*query), used_as, circumstances, callee, arguments);
        }
    }

    /// A text that is written into a script is spliced into that script.
    fn note_script(&mut self, callee: &'p Library<'p>, arguments: &Arguments<'p>) {
        let (path, contents) = match callee.chain().find_map(|link| link.arguments) {
            Some(opened) if listed("write writelines", callee.name) => (opened.get(0), arguments.get(0)),
            _ if listed(WRITERS, callee.name) => (arguments.get(0), arguments.get(1)),
            _ => return,
        };
        let contents = if self.is_list(contents) { self.any_item(contents) } else { contents };
        if contents.chosen().next().is_none() {
            return;
        }
        for path in path.texts() {
            let name = path.rsplit(['/', HOLES[0]]).next().unwrap_or_default();
            if self.program.is_sourced(name) {
                self.hit(contents, Use::Shell, callee, arguments);
                continue;
            }
            let used_as = match roles::extension(&format!("a{name}")) {
                "sh" | "bash" | "bat" | "cmd" | "ps1" | "bashrc" | "zshrc" | "profile" => Use::Shell,
                "py" | "js" | "mjs" | "cjs" | "applescript" | "scpt" | "rb" | "R" => Use::Code,
                _ => continue,
            };
            let doubt = Some(self.keep(Doubt { kind: DoubtKind::Script, subject: name, at: arguments.at }));
            let doubted =
                self.retaint(contents, |taint| Taint { guards: taint.guards | Guards::DOUBT, doubt, ..taint });
            self.hit(doubted, used_as, callee, arguments);
        }
    }
}
