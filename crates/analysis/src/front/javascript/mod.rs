//! JavaScript and TypeScript, parsed by oxc. This file lowers statements and modules.

mod expressions;
mod functions;

use oxc_allocator::Allocator;
use oxc_ast::ast::{self, Declaration, Statement};
use oxc_parser::{ParseOptions, Parser};
use oxc_span::{GetSpan, SourceType, Span};

use super::{Builder, bundles};
use crate::ir::{At, Body, Each, Expr, Module, Operator, Stmt, Target};

struct Lowering<'p> {
    build: Builder<'p>,
    /// The `var` names of the function being lowered.
    hoisted: Vec<&'p str>,
    /// Inside a function other than a constructor, where an assignment may change a value later.
    runs_later: bool,
    /// Where each section of a bundle starts, with the library that it holds.
    sections: Vec<(u32, Option<&'p str>)>,
}

pub fn lower<'p>(build: Builder<'p>, path: &str) -> Result<Module<'p>, String> {
    let (allocator, text) = (Allocator::default(), build.text);
    let kind = SourceType::from_path(path).unwrap_or_default().with_unambiguous(true);
    let options = ParseOptions { allow_return_outside_function: true, preserve_parens: false, ..Default::default() };
    let parse = |kind| Parser::new(&allocator, text, kind).with_options(options).parse();
    let parsed = Some(parse(kind)).filter(|it| !it.panicked).unwrap_or_else(|| parse(kind.with_jsx(true)));
    let mut lowering = Lowering { build, hoisted: Vec::new(), runs_later: false, sections: Vec::new() };
    // The errors that the parser recovers from leave the tree whole.
    if parsed.panicked {
        let error = parsed.diagnostics.iter().next();
        let offset = error.and_then(|error| error.labels.first()).map_or(0, |label| label.offset() as usize);
        lowering.build.lose(error.map_or("it cannot be parsed", |error| &error.message), offset);
        return Err(lowering.build.module.loss.unwrap_or_default());
    }
    let comments = parsed.program.comments.iter().filter(|comment| comment.is_line());
    lowering.sections = comments
        .filter_map(|it| {
            Some((it.span.start, bundles::section(text.get(it.span.start as usize..it.span.end as usize)?)?))
        })
        .collect();
    let body = lowering.statements(&parsed.program.body);
    let hoisted = lowering.build.all(&lowering.hoisted);
    Ok(Module { body, hoisted, ..lowering.build.module })
}

impl<'p> Lowering<'p> {
    fn at(&self, span: Span) -> At {
        self.build.at(span.start, span.end)
    }

    /// Imports, exports and function declarations come first, as they are hoisted.
    fn statements(&mut self, statements: &[Statement<'_>]) -> Body<'p> {
        let (mut early, mut rest) = (Vec::new(), Vec::with_capacity(statements.len()));
        for statement in statements {
            match self.library_around(statement) {
                Some(library) => self.inlined(statement, library, &mut early),
                None if self.build.enter() => {
                    self.statement(statement, &mut early, &mut rest);
                    self.build.leave();
                }
                None => {}
            }
        }
        early.append(&mut rest);
        self.build.all(&early)
    }

    /// The library whose section holds a statement that starts a line. Imports are the bundle's own wherever they stand.
    fn library_around(&self, statement: &Statement<'_>) -> Option<&'p str> {
        let start = statement.span().start;
        let (_, library) = self.sections[..self.sections.partition_point(|(at, _)| *at < start)].last()?;
        library.filter(|_| self.build.depth == 0 && !statement.is_module_declaration())
    }

    /// Binds the names that a library's statement declares to that library, and leaves its code out.
    fn inlined(&mut self, statement: &Statement<'_>, library: &'p str, out: &mut Vec<Stmt<'p>>) {
        let at = self.at(statement.span());
        match self.build.module.inlined.last_mut() {
            Some((last, span)) if *last == library => span.end = at.end,
            _ => self.build.module.inlined.push((library, at)),
        }
        for name in statement.as_declaration().map(declared_names).unwrap_or_default() {
            let name = self.build.name(&name);
            let value = Expr::Inlined(self.build.keep((library, bundles::member_named(name))));
            out.push(self.build.assign(Target::Local(name), value));
        }
    }

    fn block(&mut self, statements: &[Statement<'_>]) -> Body<'p> {
        let body = self.statements(statements);
        let declares = |statement: &Statement<'_>| match statement {
            Statement::VariableDeclaration(it) => !it.kind.is_var(),
            other => other.is_declaration(),
        };
        if statements.iter().any(declares) { self.build.all(&[Stmt::Block(body)]) } else { body }
    }

    fn nested(&mut self, statement: &Statement<'_>) -> Body<'p> {
        self.statements(std::slice::from_ref(statement))
    }

    fn statement(&mut self, statement: &Statement<'_>, early: &mut Vec<Stmt<'p>>, out: &mut Vec<Stmt<'p>>) {
        match statement {
            Statement::ExpressionStatement(it) => out.push(Stmt::Expr(self.expression(&it.expression))),
            Statement::BlockStatement(it) => out.extend(self.block(&it.body)),
            Statement::IfStatement(it) => {
                // A long `else if` chain is not deep nesting.
                let (mut arms, mut next) =
                    (vec![(self.expression(&it.test), self.nested(&it.consequent))], &it.alternate);
                while let Some(Statement::IfStatement(it)) = next {
                    arms.push((self.expression(&it.test), self.nested(&it.consequent)));
                    next = &it.alternate;
                }
                let otherwise = next.as_ref().map_or(&[][..], |it| self.nested(it));
                out.extend(self.build.chain(arms, otherwise));
            }
            Statement::ReturnStatement(it) => {
                out.push(Stmt::Return(it.argument.as_ref().map_or(Expr::Null, |it| self.expression(it))))
            }
            Statement::ThrowStatement(it) => out.push(Stmt::Throw(self.expression(&it.argument))),
            Statement::BreakStatement(_) => out.push(Stmt::Break),
            Statement::ContinueStatement(_) => out.push(Stmt::Continue),
            Statement::LabeledStatement(it) => out.push(Stmt::Breakable(self.nested(&it.body))),
            Statement::WithStatement(it) => out.extend(self.nested(&it.body)),
            Statement::WhileStatement(it) => out.push(self.repeated(Some(&it.test), &it.body)),
            Statement::DoWhileStatement(it) => out.push(self.repeated(None, &it.body)),
            Statement::ForStatement(it) => out.push(self.counted(it)),
            Statement::ForOfStatement(it) => out.push(self.each(&it.left, &it.right, &it.body, false)),
            Statement::ForInStatement(it) => out.push(self.each(&it.left, &it.right, &it.body, true)),
            Statement::SwitchStatement(it) => out.push(self.switch(it)),
            Statement::TryStatement(it) => out.push(self.attempt(it)),
            other => match (other.as_declaration(), other.as_module_declaration()) {
                (Some(declaration), _) => self.declaration(declaration, early, out),
                (_, Some(declaration)) => self.module_declaration(declaration, early, out),
                _ => {}
            },
        }
    }

    fn repeated(&mut self, test: Option<&ast::Expression<'_>>, body: &Statement<'_>) -> Stmt<'p> {
        let parts = (test.map_or(Expr::Unknown, |it| self.expression(it)), self.nested(body));
        Stmt::Loop(self.build.keep(parts))
    }

    /// A `for (;;)`. Its counter is any number, so that an index by it reaches every item.
    fn counted(&mut self, it: &ast::ForStatement<'_>) -> Stmt<'p> {
        let mut body = Vec::new();
        match &it.init {
            Some(ast::ForStatementInit::VariableDeclaration(it)) => self.variables(it, &mut body),
            Some(other) => body.extend(other.as_expression().map(|it| Stmt::Expr(self.expression(it)))),
            None => {}
        }
        body.extend(it.update.as_ref().map(|it| Stmt::Expr(self.expression(it))));
        body.push(self.repeated(it.test.as_ref(), &it.body));
        Stmt::Block(self.build.all(&body))
    }

    fn each(
        &mut self,
        left: &ast::ForStatementLeft<'_>,
        source: &ast::Expression<'_>,
        body: &Statement<'_>,
        is_over_keys: bool,
    ) -> Stmt<'p> {
        let target = match left {
            ast::ForStatementLeft::VariableDeclaration(it) => {
                it.declarations.first().map(|first| self.binding(&first.id, false))
            }
            other => other.as_assignment_target().map(|it| self.target(it)),
        };
        let (source, body) = (self.expression(source), self.nested(body));
        Stmt::Each(self.build.keep(Each {
            target: target.unwrap_or(Target::Ignored),
            source,
            is_over_keys,
            body,
            otherwise: &[],
        }))
    }

    fn switch(&mut self, it: &ast::SwitchStatement<'_>) -> Stmt<'p> {
        /// How many further cases a case that does not end is followed into.
        const FALL_THROUGH: usize = 3;
        const SUBJECT: &str = "<subject>";
        fn ends(body: Body<'_>) -> bool {
            match body.last() {
                Some(Stmt::Block(inner)) => ends(inner),
                last => matches!(last, Some(Stmt::Break | Stmt::Continue | Stmt::Return(_) | Stmt::Throw(_))),
            }
        }
        let subject = self.expression(&it.discriminant);
        let bodies: Vec<Body<'p>> = it.cases.iter().map(|case| self.statements(&case.consequent)).collect();
        let (mut arms, mut otherwise, mut pending, mut is_default) = (Vec::new(), &[][..], None, false);
        for (index, case) in it.cases.iter().enumerate() {
            let at = self.at(case.span);
            is_default |= case.test.is_none();
            if let Some(test) = case.test.as_ref().map(|it| self.expression(it)) {
                let equal = self.build.binary(Operator::Equal, Expr::Name(SUBJECT), test, at);
                pending = Some(pending.map_or(equal, |earlier| self.build.binary(Operator::Or, earlier, equal, at)));
            }
            if bodies[index].is_empty() {
                continue;
            }
            let following = bodies[index..].iter().filter(|body| !body.is_empty()).take(FALL_THROUGH + 1);
            let mut body = Vec::new();
            for next in following {
                body.extend_from_slice(next);
                if ends(next) {
                    break;
                }
            }
            let body = self.build.all(&[Stmt::Breakable(self.build.all(&body))]);
            match (pending.take(), std::mem::take(&mut is_default)) {
                (Some(test), false) => arms.push((test, body)),
                _ => otherwise = body,
            }
        }
        let chain = self.build.chain(arms, otherwise);
        Stmt::Block(self.build.all(&[&[self.build.assign(Target::Local(SUBJECT), subject)], chain].concat()))
    }

    fn attempt(&mut self, it: &ast::TryStatement<'_>) -> Stmt<'p> {
        let body = self.block(&it.block.body);
        let handler = it.handler.as_ref().map(|handler| {
            let target = handler.param.as_ref().map_or(Target::Ignored, |it| self.binding(&it.pattern, false));
            let body = [&[self.build.assign(target, Expr::Unknown)], self.statements(&handler.body.body)].concat();
            self.build.all(&[Stmt::Block(self.build.all(&body))])
        });
        let finally = it.finalizer.as_ref().map_or(&[][..], |it| self.block(&it.body));
        Stmt::Try(self.build.keep((body, self.build.all(handler.as_slice()), finally)))
    }

    fn variables(&mut self, it: &ast::VariableDeclaration<'_>, out: &mut Vec<Stmt<'p>>) {
        for declarator in &it.declarations {
            let target = self.binding(&declarator.id, it.kind.is_var());
            let name = declarator.id.get_identifier_name();
            match &declarator.init {
                Some(value) => {
                    let value = self.named(value, name.as_ref().map_or("", |it| it.as_str()));
                    out.push(self.build.assign(target, value));
                }
                None if it.kind.is_var() => {}
                None => out.push(self.build.assign(target, Expr::Null)),
            }
        }
    }

    fn declaration(&mut self, it: &Declaration<'_>, early: &mut Vec<Stmt<'p>>, out: &mut Vec<Stmt<'p>>) {
        let local = |build: &Builder<'p>, name: &str, value| build.assign(Target::Local(build.name(name)), value);
        match it {
            Declaration::VariableDeclaration(it) if !it.declare => self.variables(it, out),
            Declaration::FunctionDeclaration(it) if it.body.is_some() => {
                let name = it.id.as_ref().map_or("", |id| id.name.as_str());
                let value = self.function(it, name, None);
                early.push(local(&self.build, name, value));
            }
            Declaration::ClassDeclaration(it) => {
                let name = it.id.as_ref().map_or("", |id| id.name.as_str());
                let value = self.class(it, name);
                out.push(local(&self.build, name, value));
            }
            Declaration::TSEnumDeclaration(it) => {
                let members = it.body.members.iter().map(|member| {
                    let value = member.initializer.as_ref().map_or(Expr::Unknown, |it| self.expression(it));
                    (Expr::Text(self.build.name(&member.id.static_name())), value)
                });
                let members: Vec<_> = members.collect();
                let value = Expr::Object(self.build.keep((self.build.all(&members), self.at(it.span))));
                out.push(local(&self.build, &it.id.name, value));
            }
            Declaration::TSNamespaceDeclaration(it) if !it.declare => {
                if let ast::TSNamespaceDeclarationBody::TSModuleBlock(block) = &it.body {
                    out.extend(self.statements(&block.body));
                    out.push(local(&self.build, &it.id.name, Expr::Name("<exports>")));
                }
            }
            Declaration::TSImportEqualsDeclaration(it) => {
                if let ast::TSModuleReference::ExternalModuleReference(module) = &it.module_reference {
                    let value = self.build.import(&module.expression.value, self.at(it.span));
                    out.push(local(&self.build, &it.id.name, value));
                }
            }
            _ => {}
        }
    }

    fn module_declaration(
        &mut self,
        it: &ast::ModuleDeclaration<'_>,
        early: &mut Vec<Stmt<'p>>,
        out: &mut Vec<Stmt<'p>>,
    ) {
        use ast::{ImportDeclarationSpecifier as Specifier, ModuleDeclaration as Kind};
        let at = self.at(it.span());
        let export = |build: &Builder<'p>, local: &str, name: &str| {
            Stmt::Export(build.keep((build.name(local), build.name(name))))
        };
        let link = |build: &Builder<'p>, local: &str, module, name: &str| {
            Stmt::Import(build.keep((build.name(local), module, build.name(name))))
        };
        self.build.module.is_es_module |= !matches!(it, Kind::TSExportAssignment(_));
        match it {
            Kind::ImportDeclaration(it) if it.import_kind.is_value() => {
                let module = self.build.import(&it.source.value, at);
                out.push(Stmt::Expr(module));
                for specifier in it.specifiers.iter().flatten() {
                    let (build, local) = (&self.build, specifier.local().name.as_str());
                    out.push(match specifier {
                        Specifier::ImportSpecifier(it) => link(build, local, module, &it.imported.name()),
                        Specifier::ImportDefaultSpecifier(_) => link(build, local, module, "default"),
                        Specifier::ImportNamespaceSpecifier(_) => {
                            build.assign(Target::Local(build.name(local)), module)
                        }
                    });
                }
            }
            Kind::ExportDeclaration(it) => {
                self.declaration(&it.declaration, early, out);
                early.extend(declared_names(&it.declaration).iter().map(|name| export(&self.build, name, name)));
            }
            Kind::ExportNamedDeclaration(it) => {
                early.extend(it.specifiers.iter().map(|it| export(&self.build, &it.local.name(), &it.exported.name())))
            }
            Kind::ExportFromDeclaration(it) if it.export_kind.is_value() => {
                let module = self.build.import(&it.source.value, at);
                for specifier in &it.specifiers {
                    let (name, build) = (specifier.exported.name(), &self.build);
                    let local = format!("<{name}>");
                    out.extend([link(build, &local, module, &specifier.local.name()), export(build, &local, &name)]);
                }
            }
            Kind::ExportAllDeclaration(it) if it.export_kind.is_value() => {
                let module = self.build.import(&it.source.value, at);
                match &it.exported {
                    Some(name) => out.push(self.exported(&name.name(), module)),
                    None => out.push(Stmt::ImportAll(module)),
                }
            }
            Kind::ExportDefaultDeclaration(it) => {
                let (id, value) = match &it.declaration {
                    ast::ExportDefaultDeclarationKind::FunctionDeclaration(it) => {
                        (it.id.as_ref(), self.function(it, it.id.as_ref().map_or("", |id| &id.name), None))
                    }
                    ast::ExportDefaultDeclarationKind::ClassDeclaration(it) => (it.id.as_ref(), self.class(it, "")),
                    other => (None, other.as_expression().map_or(Expr::Unknown, |it| self.expression(it))),
                };
                let local = id.map_or("<default>", |id| self.build.name(&id.name));
                early.push(export(&self.build, local, "default"));
                let is_hoisted = matches!(value, Expr::Function(_));
                if is_hoisted { early } else { out }.push(self.build.assign(Target::Local(local), value));
            }
            Kind::TSExportAssignment(it) => {
                let (target, value) = ((Expr::Name("module"), Expr::Text("exports")), self.expression(&it.expression));
                out.push(self.build.assign(Target::Key(self.build.keep(target)), value));
            }
            _ => {}
        }
    }

    fn exported(&self, name: &str, value: Expr<'p>) -> Stmt<'p> {
        let key = (Expr::Name("<exports>"), Expr::Text(self.build.name(name)));
        self.build.assign(Target::Key(self.build.keep(key)), value)
    }
}

fn declared_names(declaration: &Declaration<'_>) -> Vec<String> {
    match declaration {
        Declaration::VariableDeclaration(it) => it
            .declarations
            .iter()
            .flat_map(|it| it.id.get_binding_identifiers())
            .map(|id| id.name.to_string())
            .collect(),
        other => other.id().map(|id| id.name.to_string()).into_iter().collect(),
    }
}
