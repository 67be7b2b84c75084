//! Chooses the route of one request: the first by precedence that matches, and that takes no older route's call.
//!
//! Regular expressions run on the router's one thread, so each namespace has a budget for them in each request.

use std::sync::Arc;

use super::{Methods, Route, RouteTable};

/// In the units of [`Template::cost`](super::template::Template::cost). This much takes a few milliseconds at worst.
const NAMESPACE_BUDGET: usize = 400_000;
const REQUEST_BUDGET: usize = 4 * NAMESPACE_BUDGET;

#[derive(Debug)]
pub enum Lookup<'t, T> {
    Found(&'t Route, &'t T),
    /// The path matches, but only with these methods.
    WrongMethod(Methods),
    NotFound,
    /// The path is too long for the expressions of the namespace that it may belong to.
    TooCostly,
}

impl<T> RouteTable<T> {
    /// `host` is the Host header, port included. `path` is decoded, and has no query.
    pub fn find(&self, host: &str, method: &str, path: &str) -> Lookup<'_, T> {
        let mut search = Search::new(self, host, Methods::of_request(method), path);
        match search.winner(|_| true) {
            // A route that was passed over may have been the right one. That must not cost a neighbour its call.
            Some((route, _)) if search.was_cut_short(&route.namespace) => Lookup::TooCostly,
            Some((route, value)) => Lookup::Found(route, value),
            None if search.budgets.iter().any(|budget| budget.is_exceeded) => Lookup::TooCostly,
            None if search.other_methods.is_empty() => Lookup::NotFound,
            None => Lookup::WrongMethod(search.other_methods),
        }
    }
}

pub(super) struct Search<'t, 'p, T> {
    methods: Methods,
    path: &'p str,
    /// The routes that may still match.
    candidates: Vec<Option<&'t (Arc<Route>, T)>>,
    /// Those that match the path, but none of `methods`.
    other_methods: Methods,
    budgets: Vec<Budget<'t>>,
    spent: usize,
}

struct Budget<'t> {
    namespace: &'t str,
    spent: usize,
    is_exceeded: bool,
}

impl<'t, 'p, T> Search<'t, 'p, T> {
    pub fn new(table: &'t RouteTable<T>, host: &str, methods: Methods, path: &'p str) -> Self {
        Self {
            methods,
            path,
            candidates: table.candidates(host, path).into_iter().map(Some).collect(),
            other_methods: Methods::default(),
            budgets: Vec::new(),
            spent: 0,
        }
    }

    pub fn winner(&mut self, is_eligible: impl Fn(&Route) -> bool) -> Option<&'t (Arc<Route>, T)> {
        let mut seniors: Vec<&Route> = Vec::new();
        for place in 0..self.candidates.len() {
            let Some(entry @ (route, _)) = self.candidates[place] else { continue };
            let is_barred = seniors.iter().any(|senior| senior.is_protected_from(route));
            if is_barred || !is_eligible(route) || !self.matches(place) {
                continue;
            }
            match self.protected_from(route) {
                Some(senior) => seniors.push(senior),
                None => return Some(entry),
            }
        }
        None
    }

    /// A matching route whose calls `newcomer` may not take.
    pub fn protected_from(&mut self, newcomer: &Route) -> Option<&'t Arc<Route>> {
        (0..self.candidates.len()).find_map(|place| {
            let (route, _) = self.candidates[place]?;
            (route.is_protected_from(newcomer) && self.matches(place)).then_some(route)
        })
    }

    /// A candidate that does not match is struck off.
    fn matches(&mut self, place: usize) -> bool {
        let Some((route, _)) = self.candidates[place] else { return false };
        if self.afford(route) && route.template.matches(self.path) {
            if route.accepted.overlaps(self.methods) {
                return true;
            }
            self.other_methods = self.other_methods | route.accepted;
        }
        self.candidates[place] = None;
        false
    }

    fn afford(&mut self, route: &'t Route) -> bool {
        let cost = route.template.cost(self.path.len());
        if cost == 0 {
            return true;
        }
        let known = self.budgets.iter().position(|budget| budget.namespace == route.namespace);
        let place = known.unwrap_or_else(|| {
            self.budgets.push(Budget { namespace: &route.namespace, spent: 0, is_exceeded: false });
            self.budgets.len() - 1
        });
        let budget = &mut self.budgets[place];
        if budget.spent + cost > NAMESPACE_BUDGET || self.spent + cost > REQUEST_BUDGET {
            budget.is_exceeded = true;
            return false;
        }
        budget.spent += cost;
        self.spent += cost;
        true
    }

    fn was_cut_short(&self, namespace: &str) -> bool {
        self.budgets.iter().any(|budget| budget.is_exceeded && budget.namespace == namespace)
    }
}
