//! What the model of `path/filepath` cannot say.

use mcpassay_model::guards::Guards;

use crate::engine::Machine;
use crate::engine::text::Joining;
use crate::engine::value::{Arguments, Atom, Taint, Value};

impl<'p> Machine<'_, 'p> {
    pub(super) fn filepath_call(&mut self, name: &str, arguments: Arguments<'p>) -> Option<Value<'p>> {
        let path = arguments.get(0);
        let part = |this: &mut Self, of: fn(&Self, &Taint<'p>) -> Value<'p>| {
            this.each(path, |this, atom| if let Atom::Taint(it) = atom { of(this, it) } else { Value::UNKNOWN })
        };
        let unclimbing = |it: Taint<'p>| Taint { guards: it.guards | Guards::NO_CLIMBING, ..it };
        Some(match name {
            // Cleaning a path that starts at the top leaves no `..` in it.
            "Clean" if path.chosen().any(|it| it.before == "/") => {
                self.retaint(path, |it| if it.before == "/" { unclimbing(it) } else { it })
            }
            "Join" if path.literal() == Some("/") && arguments.positional.len() == 2 => {
                let joining = Joining { normalizes: true, drops_root: false };
                let joined = self.join_paths(&[Value(&[Atom::Text("")]), arguments.get(1)], joining, arguments.at);
                self.retaint(joined, unclimbing)
            }
            "Split" => {
                let parts = [part(self, |this, it| this.taint(it.parent())), part(self, Self::last_part)];
                self.results(&parts)
            }
            "Ext" => part(self, |this, it| {
                let guards = it.guards | Guards::without("/.") | Guards::NO_LEADING_DASH | Guards::NO_CLIMBING;
                this.taint(Taint { before: ".", guards, ..this.part_of(it, "extension") })
            }),
            _ => return None,
        })
    }
}
