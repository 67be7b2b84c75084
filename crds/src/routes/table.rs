//! Finds the route for a request in time that depends on the path, not on the number of routes.
//!
//! Routes are numbered by precedence and filed in a tree of path segments, one tree per host. A lookup
//! follows the literal branch and the variable branch at each level, and keeps the lowest number that matches.

use std::collections::HashMap;
use std::fmt;
use std::sync::Arc;

use super::template::{Segment, next_segment};
use super::{Methods, Route};

/// Routes, each with a value of the caller's. Give it only the triggers that are served.
#[derive(Debug)]
pub struct RouteTable<T> {
    /// In order of precedence.
    routes: Vec<(Arc<Route>, T)>,
    by_host: HashMap<String, Node>,
    any_host: Node,
}

#[derive(Debug)]
pub enum Lookup<'t, T> {
    Found(&'t Route, &'t T),
    /// The path matches, but only with these methods.
    WrongMethod(Methods),
    NotFound,
}

/// Another trigger takes calls that a route names.
#[derive(Clone, Debug)]
pub struct Conflict {
    pub winner: Arc<Route>,
    pub lost: Methods,
}

#[derive(Debug, Default)]
struct Node {
    literal: HashMap<Box<str>, Node>,
    variable: Option<Box<Node>>,
    /// Routes that match only if the path ends here.
    ending: Vec<usize>,
    /// Routes that may match whatever follows.
    open: Vec<usize>,
}

impl<T> RouteTable<T> {
    pub fn new(routes: impl IntoIterator<Item = (Arc<Route>, T)>) -> Self {
        let mut routes: Vec<_> = routes.into_iter().collect();
        routes.sort_unstable_by(|(a, _), (b, _)| a.precedence().cmp(&b.precedence()));
        let (mut by_host, mut any_host) = (HashMap::<String, Node>::new(), Node::default());
        for (rank, (route, _)) in routes.iter().enumerate() {
            let root = route.host.as_ref().map_or(&mut any_host, |host| by_host.entry(host.clone()).or_default());
            let ranks = root.place_for(route);
            // A route that has lost every method is left out, so that copies cannot lengthen a lookup.
            let earlier = ranks.iter().map(|rank| &routes[*rank].0);
            let twins = earlier.filter(|other| other.template.shape() == route.template.shape());
            if !twins.fold(route.accepted, |left, twin| left - twin.accepted).is_empty() {
                ranks.push(rank);
            }
        }
        Self { routes, by_host, any_host }
    }

    /// `host` is the Host header, port included. `path` is decoded, and has no query.
    pub fn find(&self, host: &str, method: &str, path: &str) -> Lookup<'_, T> {
        let mut search = Search::new(&self.routes, Methods::named(method), path);
        if let Some(root) = self.tree_of(host) {
            search.visit(root, path);
        }
        search.visit(&self.any_host, path);
        match self.routes.get(search.best) {
            Some((route, value)) => Lookup::Found(route, value),
            None if search.other_methods.is_empty() => Lookup::NotFound,
            None => Lookup::WrongMethod(search.other_methods),
        }
    }

    /// The trigger that takes every call of one or more of `route`'s methods, because it has the same
    /// template or matches `route`'s literal path. `route` need not be in the table.
    pub fn conflict(&self, route: &Route) -> Option<Conflict> {
        let rival = if route.is_prefix || route.template.has_variables() {
            self.twins(route).find(|twin| twin.accepted.overlaps(route.methods))
        } else {
            let mut search = Search::new(&self.routes, route.methods, &route.path);
            search.except = Some(route);
            search.visit(self.tree_for(route)?, &route.path);
            self.routes.get(search.best).map(|(rival, _)| rival)
        };
        let winner = rival.filter(|rival| rival.precedence() < route.precedence())?;
        Some(Conflict { winner: winner.clone(), lost: winner.accepted & route.methods })
    }

    /// A trigger with the same template that would lose calls if `route` joined the table.
    pub fn displaced_by(&self, route: &Route) -> Option<&Arc<Route>> {
        self.twins(route).find(|twin| route.precedence() < twin.precedence() && route.accepted.overlaps(twin.methods))
    }

    /// Other triggers with `route`'s host and template, in order of precedence.
    fn twins(&self, route: &Route) -> impl Iterator<Item = &Arc<Route>> {
        let ranks = self.tree_for(route).and_then(|root| root.place_of(route)).unwrap_or_default();
        let neighbours = ranks.iter().map(|rank| &self.routes[*rank].0);
        neighbours.filter(|other| other.template.shape() == route.template.shape() && !other.is_same_trigger(route))
    }

    fn tree_for(&self, route: &Route) -> Option<&Node> {
        route.host.as_ref().map_or(Some(&self.any_host), |host| self.by_host.get(host))
    }

    /// In order of precedence.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (&Arc<Route>, &T)> {
        self.routes.iter().map(|(route, value)| (route, value))
    }

    fn tree_of(&self, host: &str) -> Option<&Node> {
        if self.by_host.is_empty() {
            None
        } else if host.bytes().any(|byte| byte.is_ascii_uppercase()) {
            self.by_host.get(&host.to_ascii_lowercase())
        } else {
            self.by_host.get(host)
        }
    }
}

impl<T> Default for RouteTable<T> {
    fn default() -> Self {
        Self::new([])
    }
}

impl Node {
    fn place_for(&mut self, route: &Route) -> &mut Vec<usize> {
        let node = route.template.shape().segments.iter().fold(self, |node, segment| match segment {
            Segment::Literal(text) => node.literal.entry(text.clone()).or_default(),
            _ => node.variable.get_or_insert_default(),
        });
        if route.template.ends_with_its_segments() { &mut node.ending } else { &mut node.open }
    }

    fn place_of(&self, route: &Route) -> Option<&[usize]> {
        let node = route.template.shape().segments.iter().try_fold(self, |node, segment| match segment {
            Segment::Literal(text) => node.literal.get(text),
            _ => node.variable.as_deref(),
        })?;
        Some(if route.template.ends_with_its_segments() { &node.ending } else { &node.open })
    }
}

struct Search<'a, T> {
    routes: &'a [(Arc<Route>, T)],
    methods: Methods,
    path: &'a str,
    except: Option<&'a Route>,
    /// The lowest rank that matched so far.
    best: usize,
    other_methods: Methods,
}

impl<'a, T> Search<'a, T> {
    fn new(routes: &'a [(Arc<Route>, T)], methods: Methods, path: &'a str) -> Self {
        Self { routes, methods, path, except: None, best: usize::MAX, other_methods: Methods::default() }
    }

    fn visit(&mut self, node: &Node, rest: &str) {
        match next_segment(rest) {
            None => self.consider(&node.ending),
            Some((segment, rest)) => {
                for child in [node.literal.get(segment), node.variable.as_deref()].into_iter().flatten() {
                    self.visit(child, rest);
                }
            }
        }
        self.consider(&node.open);
    }

    fn consider(&mut self, ranks: &[usize]) {
        for &rank in ranks {
            if rank >= self.best {
                return;
            }
            let route = &self.routes[rank].0;
            if self.except.is_some_and(|except| except.is_same_trigger(route))
                || route.template.matched_len(self.path).is_none()
            {
                continue;
            }
            if route.accepted.overlaps(self.methods) {
                self.best = rank;
            } else {
                self.other_methods = self.other_methods | route.accepted;
            }
        }
    }
}

impl fmt::Display for Conflict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Route { namespace, name, .. } = &*self.winner;
        write!(
            f,
            "HTTPTrigger {namespace}/{name} ({}) takes precedence and gets this route's {} calls; \
             change the path, host or methods, or delete one of the two",
            self.winner, self.lost
        )
    }
}
