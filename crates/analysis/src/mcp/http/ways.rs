//! The ways from a listener to MCP, where handlers wrap each other. A listener is guarded only as well as its weakest way.

use mcpassay_model::guards::Guards;

use super::attachments::Running;
use super::checks::{is_marked, kind_of_test};
use super::requests::REQUEST_LINE;
use crate::doubts::Question;
use crate::engine::Machine;
use crate::engine::marks::Mark;
use crate::engine::observed::{Check, CheckKind, Listener, Settings, Strength};
use crate::engine::value::{Facts, both, guards_in};
use crate::ir::At;

/// Handlers that settings choose multiply the ways, and the later ones only repeat the first.
const MAX_WAYS: usize = 256;

pub struct Way {
    /// Absent where the package leaves the listening to something else.
    listener: Option<At>,
    /// The innermost route on it.
    route: Option<At>,
    /// Where the SDK's handler at its end was made.
    handler: At,
    /// Those without which it is not there.
    settings: Settings,
    /// The attachments that it passes.
    steps: Vec<usize>,
}

impl<'p> Machine<'_, 'p> {
    /// Gives whether `body` found a way.
    pub fn ways_from(&mut self, listener: Option<At>, body: impl FnOnce(&mut Self)) -> bool {
        let first = self.layer.http.ways.len();
        self.as_step(self.facts, listener.unwrap_or_default(), body);
        self.layer.http.ways[first..].iter_mut().for_each(|way| way.listener = way.listener.or(listener));
        self.layer.http.ways.len() > first
    }

    /// What held where the handler that is being followed was attached.
    pub fn facts_of_step(&self) -> Facts<'p> {
        let http = &self.layer.http;
        http.running.and_then(|it| http.attachments.get(it.index)).map_or(&[], |it| it.facts)
    }

    /// Follows a handler. What it checks stands on each way that leads through it.
    pub fn as_step(&mut self, facts: Facts<'p>, at: At, body: impl FnOnce(&mut Self)) {
        let index = self.add_step(both(self.arena, self.facts_of_step(), facts), at);
        let (first, outer) =
            (self.layer.http.ways.len(), self.layer.http.running.replace(Running { index, function: at }));
        let facts = std::mem::take(&mut self.facts);
        if self.layer.http.ways.len() >= MAX_WAYS {
            let last = self.layer.http.ways.iter().rev().find_map(|way| way.listener.or(way.route));
            self.seen.doubt(Question::ManyWays, "", last.unwrap_or(at));
        } else if self.step() {
            body(self);
        }
        if self.layer.http.passed_on.remove(&index) {
            let own = self
                .layer
                .http
                .checks
                .iter_mut()
                .filter(|(it, step)| *step == Some(index) && it.kind == CheckKind::Authentication);
            own.for_each(|(check, _)| check.strength = check.strength.max(Strength::Unclear));
        }
        (self.layer.http.running, self.facts) = (outer, facts);
        let http = &mut self.layer.http;
        http.ways[first..].iter_mut().for_each(|way| way.steps.push(index));
        http.last_steps.insert(index, http.attachments.len() - 1);
    }

    /// Follows a route's middleware and its handler. The steps that lead nowhere themselves stand before those that do.
    pub fn as_route(&mut self, at: At, body: impl FnOnce(&mut Self)) {
        let (first_way, first_step) = (self.layer.http.ways.len(), self.layer.http.attachments.len());
        body(self);
        let http = &mut self.layer.http;
        let ways = &mut http.ways[first_way..];
        // A route to another router is followed by that router's own routes, which stand before nothing.
        let first_taken = ways.iter().flat_map(|way| &way.steps).min().copied().unwrap_or(first_step);
        let after_taken = http.last_steps.get(&first_taken).map_or(usize::MAX, |last| last + 1);
        for way in ways {
            way.route.get_or_insert(at);
            way.steps.extend((first_step..first_taken).chain(after_taken..http.attachments.len()));
        }
    }

    /// The current handler passes its request on. If it may do so without a look at the credential, and not because of the
    /// request's path or method or of a setting that was changed, then its authentication is not certain.
    pub fn note_passing_on(&mut self) {
        let is_exempt = |part| guards_in(self.facts, part).minus(Guards::DENY_LIST) != Guards::NONE;
        let is_explained = is_marked(self.facts, CheckKind::Authentication, Mark::Tested)
            || Mark::Tested.subjects(self.facts).any(|it| it.contains('.') && kind_of_test(it).is_none())
            || Mark::Changed.subjects(self.facts).next().is_some()
            || REQUEST_LINE.into_iter().any(is_exempt);
        let http = &mut self.layer.http;
        http.passed_on.extend(http.running.filter(|_| !is_explained).map(|it| it.index));
    }

    pub fn note_way(&mut self, handler: At) {
        self.progress += 1;
        let settings = self.settings_needed();
        self.layer.http.ways.push(Way { listener: None, route: None, handler, settings, steps: Vec::new() });
    }

    /// The checks that stand on all of a listener's ways, or on those of no listener if it was not seen to have any.
    pub(super) fn checks_on_ways(&self, at: Option<At>, listener: &Listener) -> Option<Vec<Check>> {
        let ways = &self.layer.http.ways;
        let at = at.filter(|at| ways.iter().any(|way| way.listener == Some(*at)));
        let ways: Vec<_> = ways.iter().filter(|way| way.listener == at).collect();
        let all: Vec<_> = ways.iter().map(|way| self.checks_on(way, listener)).collect();
        let weakest = |kind| {
            let strongest = || all.iter().map(move |checks| strongest(checks, kind));
            let weakest = strongest().flatten().max_by_key(|check| check.strength)?;
            let has_twin =
                |way: &Way| ways.iter().zip(strongest()).any(|(it, check)| it.route == way.route && check.is_some());
            let mut lacking = ways.iter().zip(strongest()).filter(|(_, check)| check.is_none()).peekable();
            let strength = if lacking.peek().is_some() { Strength::Configured } else { weakest.strength };
            lacking.all(|(way, _)| has_twin(way)).then(|| Check { strength, ..weakest.clone() })
        };
        let kinds = [CheckKind::Authentication, CheckKind::Host, CheckKind::Origin];
        (!ways.is_empty()).then(|| kinds.into_iter().filter_map(weakest).collect())
    }

    fn checks_on(&self, way: &Way, listener: &Listener) -> Vec<Check> {
        let on_way = Listener {
            hosts: listener.hosts.clone(),
            settings: &listener.settings | &way.settings,
            ..Listener::default()
        };
        self.checks_where(&on_way, |index| index.is_some_and(|it| way.steps.contains(&it)))
    }

    /// The routes that lead to an SDK's handler without the authentication that another route to it demands.
    pub(super) fn open_routes(&self) -> Vec<(At, Check)> {
        let ways = &self.layer.http.ways;
        let demanded = |way| strongest(&self.checks_on(way, &Listener::default()), CheckKind::Authentication).cloned();
        let all: Vec<_> = ways.iter().map(|way| (way, demanded(way))).collect();
        let beside = |way: &Way, is_same_route| {
            let is_beside = |it: &Way| {
                (it.listener, it.handler) == (way.listener, way.handler) && (it.route == way.route) == is_same_route
            };
            all.iter().filter(|(it, _)| is_beside(it)).find_map(|(_, check)| check.clone())
        };
        let open = ways.iter().filter(|way| beside(way, true).is_none());
        let mut open: Vec<_> = open.filter_map(|way| way.route.zip(beside(way, false))).collect();
        open.retain(|(_, check)| check.strength != Strength::Unclear);
        open.dedup_by_key(|(at, _)| *at);
        open
    }
}

fn strongest(checks: &[Check], kind: CheckKind) -> Option<&Check> {
    checks.iter().filter(|check| check.kind == kind).min_by_key(|check| check.strength)
}
