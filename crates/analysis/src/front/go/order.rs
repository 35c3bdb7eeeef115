//! Statements that do not run in the order in which they stand: `defer`, `go` and `goto`.

use tree_sitter::Node;

use super::{Lowering, children};
use crate::ir::{Body, Stmt};

impl<'p> Lowering<'p> {
    pub(super) fn sequence(&mut self, mut nodes: &[Node<'_>], out: &mut Vec<Stmt<'p>>) {
        while let [node, rest @ ..] = nodes {
            let has = |this: &Self, node: &Node<'_>, text| this.text(*node).contains(text);
            let is_closure =
                || children(*node).iter().any(|it| self.text_in_field(*it, "function").starts_with("func"));
            let label = has(self, node, "goto ").then(|| rest.iter().position(|it| it.kind() == "labeled_statement"));
            let start = out.len();
            match (node.kind(), label.flatten()) {
                // What a jump passes over may stop anywhere, as a `try` may.
                (_, Some(label)) => {
                    self.statement(*node, out);
                    let passed = self.nested(&rest[..label]);
                    out.push(Stmt::Try(self.build.keep((passed, self.build.all(&[&[][..]]), &[][..]))));
                    nodes = &rest[label..];
                    continue;
                }
                // A deferred closure sees the variables as the statements after it leave them.
                ("defer_statement", _) if is_closure() => self.statement(*node, out),
                // So does a goroutine see what they send.
                ("go_statement", _) if rest.iter().any(|it| has(self, it, " <- ")) => self.statement(*node, out),
                _ => {
                    self.statement(*node, out);
                    nodes = rest;
                    continue;
                }
            }
            let (later, rest) = (self.build.all(&out[start..]), self.nested(rest));
            out.truncate(if node.kind() == "go_statement" { out.len() } else { start });
            return out.push(Stmt::Try(self.build.keep((rest, &[][..], later))));
        }
    }

    fn nested(&mut self, nodes: &[Node<'_>]) -> Body<'p> {
        let mut body = Vec::new();
        if self.build.enter() {
            self.sequence(nodes, &mut body);
            self.build.leave();
        }
        self.build.all(&body)
    }
}
