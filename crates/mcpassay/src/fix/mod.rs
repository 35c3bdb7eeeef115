//! `fix`: the remedies that are safe to apply by machine.

mod pins;
mod report;
mod saving;

use std::collections::HashMap;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use mcpassay_checks::remedies::variable_for;
use mcpassay_configs::clients::UNKNOWN_CLIENT;
use mcpassay_configs::edit::{Edit, Editor, Literal, Refusal, replaced};
use mcpassay_configs::{Gatherer, Inventory, MASK, Machine, Origin, mask_opaque, without_secrets};
use mcpassay_model::{ConfigFile, FileStatus, Region, Server};
use serde::Serialize;

use crate::cli::{FixArguments, Format};
use crate::gate::Exit;
use crate::report::short_path;
use crate::settings::Settings;
use pins::{Pin, Pins};

#[derive(Default, Serialize)]
struct Plan {
    written: bool,
    changes: Vec<Change>,
    left: Vec<Left>,
    backups: Vec<String>,
    incomplete: Vec<String>,
}

#[derive(Serialize)]
struct Change {
    /// `pin`, `update` or `secret`.
    kind: &'static str,
    server: String,
    file: String,
    line: u32,
    /// The string as it is and as it will be, with its secrets masked.
    before: String,
    after: String,
    variable: Option<String>,
    /// What a review of the new release found.
    review: Vec<String>,
}

/// What needs a person.
#[derive(Serialize)]
struct Left {
    server: String,
    file: String,
    line: u32,
    reason: String,
}

/// The plan for one file.
struct Planner<'p> {
    file: &'p ConfigFile,
    origin: &'p Origin,
    shown: String,
    is_shared: bool,
    inventory: &'p Inventory,
    editor: Editor<'p>,
    edits: Vec<Edit>,
    changes: Vec<Change>,
    left: Vec<Left>,
}

/// The secret that each variable stands for, so that two secrets never share one.
type Variables<'p> = HashMap<String, &'p str>;

pub fn run(arguments: &FixArguments) -> Result<Exit> {
    let (common, machine) = (&arguments.common, Machine::current().context("cannot find the current folder")?);
    ensure!(matches!(common.output.format(), Format::Text | Format::Json), "`fix` writes text or JSON");
    ensure!(
        common.paths.iter().all(|path| path.as_os_str() != "-"),
        "`fix` changes files, and cannot take standard input"
    );
    let settings = Settings::of_network(&machine, &arguments.network)?;
    let mut inventory = crate::audit::gather(&machine, common, false)?;
    crate::audit::protect_inputs(&inventory, &[common.output.output.as_deref()])?;
    // The report names the variables and the backups, so nothing changes unless it can be written.
    crate::output::deliver(common.output.output.as_deref().filter(|_| arguments.write), |_, _| Ok(()))?;
    mcpassay_collect::registries::add_project_choices(&mut inventory.servers, &machine);
    let (pins, mut variables) = (Pins::look_up(&inventory, &settings, arguments)?, Variables::new());
    let empty =
        inventory.empty_paths.iter().filter(|_| !common.allow_empty).map(|path| format!("no MCP config in {path}"));
    let mut plan = Plan { written: arguments.write, incomplete: empty.collect(), ..Plan::default() };
    plan.incomplete.extend(
        (pins.failures > 0).then(|| format!("{} failed", mcpassay_model::text::counted(pins.failures, "look-up"))),
    );

    for (at, (file, origin)) in inventory.files.iter().zip(&inventory.origins).enumerate() {
        let shown = short_path(file.path.as_ref(), &machine);
        let editable = origin.path.as_deref().filter(|_| file.status == FileStatus::Read);
        let Some((path, editor)) = editable.and_then(|path| Some((path, Editor::new(path, origin.source.raw_text())?)))
        else {
            plan.incomplete.push(format!("{shown} could not be read; `mcpassay audit` says why"));
            continue;
        };
        let mut planner = Planner {
            file,
            origin,
            shown,
            is_shared: !origin.literals.is_empty() && is_another_clients(path, file, &inventory, &machine),
            inventory: &inventory,
            editor,
            edits: Vec::new(),
            changes: Vec::new(),
            left: Vec::new(),
        };
        for server in inventory.servers.iter().filter(|server| server.file == at) {
            planner.pin(server, &pins);
            planner.take_secrets(server, &mut variables);
        }
        plan.left.append(&mut planner.left);
        if planner.edits.is_empty() {
            continue;
        }
        let saved = planner.editor.apply(&planner.edits).map_err(anyhow::Error::msg).and_then(|text| {
            saving::save(path, [origin.source.raw_text(), &text], arguments.write.then_some(&machine))
        });
        match saved {
            Ok(backup) => {
                plan.changes.append(&mut planner.changes);
                plan.backups.extend(backup.map(|it| short_path(&it, &machine)));
            }
            Err(error) => plan.incomplete.push(format!("{} is left as it is: {error:#}", planner.shown)),
        }
    }
    report::show(&plan, &common.output)?;
    Ok(if plan.incomplete.is_empty() { Exit::Done } else { Exit::Incomplete })
}

/// Whether a link makes the file another client's too, which would not understand this one's references.
fn is_another_clients(path: &Path, file: &ConfigFile, inventory: &Inventory, machine: &Machine) -> bool {
    let Ok(real) = path.canonicalize() else { return false };
    let is_other = |other: &ConfigFile| other.client != file.client && other.client != UNKNOWN_CLIENT.name;
    let mut found = inventory.files.iter().zip(&inventory.origins).filter(|(other, _)| is_other(other));
    let by_its_real_name = || {
        let mut gatherer = Gatherer::new(machine);
        gatherer.add_path(&real).and_then(|()| gatherer.finish()).is_ok_and(|it| it.files.first().is_some_and(is_other))
    };
    found.any(|(_, origin)| origin.path.as_ref().is_some_and(|it| it.canonicalize().is_ok_and(|it| it == real)))
        || (real != path && by_its_real_name())
}

impl<'p> Planner<'p> {
    fn masked(&self, text: &str) -> String {
        mask_opaque(&without_secrets(&self.inventory.masker.mask(text))).into_owned()
    }

    /// The string at a place, after an edit, with its secrets masked.
    fn string(&self, region: Region, edit: Option<&Edit>) -> String {
        let own = match edit {
            Some(Edit::Forward(forward)) => return forward.line(),
            Some(Edit::Replace(span, new)) => Some((span.clone(), new.as_str())),
            None => None,
        };
        let literals = self.literals(region);
        if literals.iter().any(|it| it.span.is_none()) {
            return own.map_or(MASK, |(_, new)| new).to_owned();
        }
        let secrets = literals.iter().filter_map(|it| Some((it.span.clone()?, MASK)));
        self.masked(&replaced(self.origin.source.raw_text(), self.editor.span(region), own.into_iter().chain(secrets)))
    }

    fn literals(&self, region: Region) -> Vec<&'p Literal> {
        self.origin.literals.iter().filter(|it| it.region == region).collect()
    }

    fn add(&mut self, kind: &'static str, server: &Server, region: Region, edit: Edit) -> &mut Change {
        let (before, after) = (self.string(region, None), self.string(region, Some(&edit)));
        let (server, file) = (self.masked(&server.name), self.shown.clone());
        self.edits.push(edit);
        self.changes.push_mut(Change {
            kind,
            server,
            file,
            line: region.line,
            before,
            after,
            variable: None,
            review: Vec::new(),
        })
    }

    fn leave(&mut self, server: &Server, region: Region, reason: &str) {
        self.left.push(Left {
            server: self.masked(&server.name),
            file: self.shown.clone(),
            line: region.line,
            reason: self.masked(reason),
        });
    }

    fn pin(&mut self, server: &Server, pins: &Pins) {
        let packages = server.launch.packages().filter_map(|it| {
            let pin = pins.of_package(it)?;
            Some((it.region, it.to_string(), pin, pin.to.clone().and_then(|to| Ok(self.editor.pin(it, &to)?))))
        });
        let images = server.launch.containers().filter_map(|it| it.image.as_ref()).filter_map(|it| {
            let pin = pins.of_image(it)?;
            Some((
                it.region,
                it.written.clone(),
                pin,
                pin.to.clone().and_then(|to| Ok(self.editor.pin_image(it, &to)?)),
            ))
        });
        for (region, what, Pin { is_update, review, .. }, edit) in packages.chain(images).collect::<Vec<_>>() {
            match edit {
                Ok(edit) => {
                    self.add(if *is_update { "update" } else { "pin" }, server, region, edit).review.clone_from(review)
                }
                Err(why) => self.leave(
                    server,
                    region,
                    &format!("{what} is not {}: {why}", if *is_update { "updated" } else { "pinned" }),
                ),
            }
        }
    }

    fn take_secrets(&mut self, server: &Server, variables: &mut Variables<'p>) {
        let mut secrets: Vec<_> = server.credentials.iter().filter(|it| it.kind.is_secret()).collect();
        secrets.dedup_by_key(|it| it.region);
        for credential in secrets {
            let literals = self.literals(credential.region);
            if literals.is_empty() {
                self.leave(
                    server,
                    credential.region,
                    "a secret stands in a comment or an unused setting; delete it, and rotate it",
                );
            }
            for literal in literals {
                match self.reference(server, literal, variables) {
                    Ok((edit, variable)) => self.add("secret", server, literal.region, edit).variable = Some(variable),
                    Err(why) => self.leave(
                        server,
                        literal.region,
                        &format!("the secret in `{}` stays, since {why}; move it, and rotate it", literal.holder),
                    ),
                }
            }
        }
    }

    fn reference(
        &self,
        server: &Server,
        literal: &Literal,
        variables: &mut Variables<'p>,
    ) -> Result<(Edit, String), Refusal> {
        if self.is_shared {
            return Err("another client reads the same file through a link");
        }
        let (secret, fixed_name) = self.editor.secret(self.file, literal)?;
        let usual = variable_for(&self.masked(&server.name), &literal.holder);
        let usual = if usual.starts_with(|c: char| c.is_ascii_alphabetic()) { usual } else { format!("MCP_{usual}") };
        let others = (1..).map(|number| if number == 1 { usual.clone() } else { format!("{usual}_{number}") });
        // A variable that a config refers to already may hold something else.
        let is_in_use = |name: &String| {
            let references = [format!("{{{name}}}"), format!(":{name}}}"), format!(".{name} }}")];
            self.inventory
                .origins
                .iter()
                .any(|origin| references.iter().any(|it| origin.source.raw_text().contains(it)))
        };
        let is_free = |name: &String| variables.get(name).map_or_else(|| !is_in_use(name), |held| *held == secret);
        let variable = match fixed_name {
            Some(name) => Some(name).filter(|name| variables.get(name).is_none_or(|held| *held == secret)),
            None => others.take(10_000).find(is_free),
        };
        let variable = variable.ok_or("another secret has the same name")?;
        let edit = self.editor.refer(self.file, literal, &variable)?;
        variables.insert(variable.clone(), secret);
        Ok((edit, variable))
    }
}
