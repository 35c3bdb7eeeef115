//! The front ends: each parses one language and lowers it to the shared form.

mod bundles;
pub mod go;
pub mod javascript;
pub mod python;

use bumpalo::Bump;

use crate::ir::{At, Binary, Body, Call, CallForm, Expr, Member, Module, Operator, Stmt, Target};
use crate::languages::{self, Language};

/// The deepest nesting that is lowered. What lies deeper is unknown, and the file is only partly read.
pub const MAX_NESTING: usize = 400;

/// Gives the reason if nothing of the file could be parsed.
pub fn lower<'p>(
    arena: &'p Bump,
    language: &dyn Language,
    file: u32,
    path: &str,
    text: &'p str,
) -> Result<Module<'p>, String> {
    let builder = Builder { arena, file, text, depth: 0, module: Module::default() };
    language.lower(builder, path)
}

/// What the front ends share: the arena, the limit on nesting, and the facts that need no evaluation.
pub struct Builder<'p> {
    arena: &'p Bump,
    file: u32,
    text: &'p str,
    depth: usize,
    module: Module<'p>,
}

impl<'p> Builder<'p> {
    fn at(&self, start: u32, end: u32) -> At {
        At { file: self.file, start, end }
    }

    fn keep<T: Copy>(&self, value: T) -> &'p T {
        self.arena.alloc(value)
    }

    fn all<T: Copy>(&self, items: &[T]) -> &'p [T] {
        self.arena.alloc_slice_copy(items)
    }

    fn name(&self, name: &str) -> &'p str {
        self.arena.alloc_str(name)
    }

    /// Goes one level down, if the limit allows. The caller then calls [`Self::leave`].
    fn enter(&mut self) -> bool {
        if self.depth == MAX_NESTING {
            self.module.loss.get_or_insert_with(|| format!("it nests deeper than {MAX_NESTING} levels"));
            return false;
        }
        self.depth += 1;
        true
    }

    fn leave(&mut self) {
        self.depth -= 1;
    }

    fn lose(&mut self, error: &str, offset: usize) {
        self.module.loss = Some(format!("a syntax error on line {}: {error}", line_of(self.text, offset)));
    }

    fn literal(&mut self, text: &str, at: At) -> Expr<'p> {
        self.written_literal(self.name(text), at)
    }

    fn written_literal(&mut self, text: &'p str, at: At) -> Expr<'p> {
        if ["https://", "http://", "wss://", "ws://"].iter().any(|scheme| text.starts_with(scheme)) {
            self.module.urls.push((text, at));
        } else if text.starts_with("./") || text.starts_with("../") || languages::of_path(text).is_some() {
            self.module.possible_imports.push(text);
        }
        Expr::Text(text)
    }

    fn import(&mut self, name: &str, at: At) -> Expr<'p> {
        let named = (self.name(name), at);
        self.module.imports.push(named);
        Expr::Import(self.keep(named))
    }

    fn member(&mut self, object: Expr<'p>, name: &str, at: At) -> Expr<'p> {
        let name = self.name(name);
        if matches!(object, Expr::Member(Member { name: "env", object: Expr::Name("process"), .. })) {
            self.module.variables.push((name, at));
        }
        Expr::Member(self.keep(Member { object, name, at }))
    }

    fn binary(&mut self, operator: Operator, left: Expr<'p>, right: Expr<'p>, at: At) -> Expr<'p> {
        if let (Operator::Index, Expr::Text(name), true) = (operator, right, is_environment(left)) {
            self.module.variables.push((name, at));
        }
        Expr::Binary(self.keep(Binary { operator, left, right, at }))
    }

    fn call(
        &mut self,
        callee: Expr<'p>,
        arguments: &[Expr<'p>],
        keywords: &[(&'p str, Expr<'p>)],
        form: CallForm,
        at: At,
    ) -> Expr<'p> {
        let reads_variable = match callee {
            Expr::Name("getenv") | Expr::Member(Member { name: "getenv", .. }) => true,
            Expr::Member(Member { name: "get", object, .. }) => is_environment(*object),
            _ => false,
        };
        if let (true, Some(Expr::Text(name))) = (reads_variable, arguments.first()) {
            self.module.variables.push((name, at));
        }
        match arguments.first() {
            _ if !loads_module(callee) => {}
            Some(Expr::Text(name)) if arguments.len() == 1 => self.module.possible_imports.push(name),
            _ => self.module.has_computed_import = true,
        }
        let (arguments, keywords) = (self.all(arguments), self.all(keywords));
        Expr::Call(self.keep(Call { callee, arguments, keywords, form, is_awaited: false, at }))
    }

    /// A promise is kept as its value, so `await` only marks a call.
    fn awaited(&self, operand: Expr<'p>) -> Expr<'p> {
        match operand {
            Expr::Call(call) => Expr::Call(self.keep(Call { is_awaited: true, ..*call })),
            other => other,
        }
    }

    fn not(&self, operand: Expr<'p>) -> Expr<'p> {
        Expr::Not(self.keep(operand))
    }

    fn assign(&self, target: Target<'p>, value: Expr<'p>) -> Stmt<'p> {
        Stmt::Expr(Expr::Assign(self.keep((target, value))))
    }

    fn splice(&self, parts: &[Expr<'p>], at: At) -> Expr<'p> {
        Expr::Splice(self.keep((self.all(parts), at)))
    }

    /// `if … else if … else`, from its arms in order.
    fn chain(&self, arms: Vec<(Expr<'p>, Body<'p>)>, otherwise: Body<'p>) -> Body<'p> {
        arms.into_iter().rfold(otherwise, |rest, (test, body)| self.all(&[Stmt::If(self.keep((test, body, rest)))]))
    }
}

/// Whether a call loads a module by its argument, or changes where Python looks for modules.
fn loads_module(callee: Expr<'_>) -> bool {
    let name = match callee {
        Expr::Member(Member {
            object: Expr::Member(Member { name: "path", object: Expr::Name("sys"), .. }), ..
        }) => return true,
        Expr::Name(name) | Expr::Member(&Member { name, .. }) => name,
        _ => return false,
    };
    matches!(name, "require" | "__import__" | "import_module" | "spec_from_file_location" | "run_path" | "run_module")
}

fn is_environment(object: Expr<'_>) -> bool {
    matches!(
        object,
        Expr::Name("environ")
            | Expr::Member(Member { name: "environ", .. } | Member { name: "env", object: Expr::Name("process"), .. })
    )
}

fn line_of(text: &str, offset: usize) -> usize {
    1 + text.bytes().take(offset).filter(|byte| *byte == b'\n').count()
}
