//! Statements that do not run in the order in which they stand: `defer`, `go` and `goto`.

use tree_sitter::Node;

use super::{Lowering, children};
use crate::ir::{Body, Stmt};

impl<'p> Lowering<'p> {
    pub(super) fn sequence(&mut self, mut nodes: &[Node<'_>], out: &mut Vec<Stmt<'p>>) {
        while let [node, rest @ ..] = nodes {
            let start = out.len();
            self.statement(*node, out);
            nodes = rest;
            if let Some(label) = self.jump_target(*node, rest) {
                // What a jump passes over may stop anywhere, as a `try` may.
                let passed = self.nested(&rest[..label]);
                out.push(Stmt::Try(self.build.keep((passed, self.build.all(&[&[][..]]), &[][..]))));
                nodes = &rest[label..];
            } else if self.runs_after(*node, rest) {
                let last = self.build.all(&out[start..]);
                // A goroutine also runs where it stands.
                if node.kind() == "defer_statement" {
                    out.truncate(start);
                }
                let rest = self.nested(rest);
                return out.push(Stmt::Try(self.build.keep((rest, &[][..], last))));
            }
        }
    }

    /// The next label, if the statement holds a `goto`.
    fn jump_target(&self, node: Node<'_>, rest: &[Node<'_>]) -> Option<usize> {
        self.text(node).contains("goto ").then(|| rest.iter().position(|it| it.kind() == "labeled_statement"))?
    }

    /// A deferred closure sees the variables as the statements after it leave them, and a goroutine what those send.
    fn runs_after(&self, node: Node<'_>, rest: &[Node<'_>]) -> bool {
        match node.kind() {
            "defer_statement" => {
                children(node).iter().any(|it| self.text_in_field(*it, "function").starts_with("func"))
            }
            "go_statement" => rest.iter().any(|it| self.text(*it).contains(" <- ")),
            _ => false,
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
