//! As much of `reflect` as a wrapper needs to call a typed handler. A `reflect.Value` is the value itself.

use crate::engine::Machine;
use crate::engine::heap::Kind;
use crate::engine::value::{Arguments, Atom, Value};

impl<'p> Machine<'_, 'p> {
    pub(super) fn reflect_call(&mut self, name: &str, arguments: Arguments<'p>) -> Option<Value<'p>> {
        let first = arguments.get(0);
        Some(match name {
            "ValueOf" | "Indirect" => first,
            // A function stands for its own type.
            "TypeOf" if self.is_function(first) => first,
            "TypeOf" => self.each(first, |this, atom| match atom {
                Atom::Object(id) if let Kind::Instance { class, .. } = this.heap.kind(id) => this.object(class),
                _ => Value::UNKNOWN,
            }),
            "TypeFor" => arguments.keyword(super::TYPE_ARGUMENTS[0]),
            "New" if first.objects().next().is_some() => self.new_value(first, arguments.at),
            _ => return None,
        })
    }

    /// A method of `reflect`'s on one of the package's own objects, which has none of that name.
    pub(super) fn reflected_method(
        &mut self,
        receiver: Value<'p>,
        name: &str,
        arguments: Arguments<'p>,
    ) -> Option<Value<'p>> {
        let is_reflected = |id| match self.heap.kind(id) {
            Kind::Instance { class, .. } => self.heap.get(class, name).is_none(),
            kind => matches!(kind, Kind::Class { .. } | Kind::Function { .. }),
        };
        if !self.is_function(receiver) && !receiver.objects().any(is_reflected) {
            return None;
        }
        match (name, arguments.positional) {
            ("Interface" | "Elem" | "Addr", []) => Some(receiver),
            ("Type", []) if self.is_function(receiver) => Some(receiver),
            ("In", [Value([Atom::Number(at)])]) if at.is_finite() => {
                self.parameter_types(receiver).get(*at as usize).copied()
            }
            ("Call", [given]) if self.is_function(receiver) => {
                let (given, _) = self.items(*given);
                let result = self.call(receiver, Value::NONE, self.arguments(&given, arguments.at));
                Some(self.unpacked(result, Value(&[Atom::Number(2.0)])))
            }
            _ => None,
        }
    }
}
