//! Files routes so that a lookup takes time that depends on the path, not on their number.
//!
//! Routes are ranked by precedence and filed in a tree of path segments, one tree per host. A lookup follows the
//! literal branch and the variable branch at each level, and [`search`](super::search) chooses among what it finds.

use std::collections::HashMap;
use std::sync::Arc;

use super::template::{Segment, next_segment};
use super::{PATH_LIMIT, Route};

/// Routes, each with a value of the caller's. Give it only the triggers that are served.
#[derive(Debug)]
pub struct RouteTable<T> {
    /// In order of precedence. A route's index is its rank.
    routes: Vec<(Arc<Route>, T)>,
    /// Further routes, which were filed earlier.
    base: Option<Arc<Self>>,
    by_host: HashMap<String, Node>,
    any_host: Node,
}

#[derive(Debug, Default)]
struct Node {
    literal: HashMap<Box<str>, Node>,
    variable: Option<Box<Node>>,
    /// Routes that match only if the path ends here.
    ending: Vec<usize>,
    /// Routes that may match whatever follows.
    open: Vec<usize>,
    /// Routes that may match only if some later segment is this one, such as `edit` for `/{page:.+}/edit`.
    open_by_segment: HashMap<Box<str>, Vec<usize>>,
}

impl<T> RouteTable<T> {
    pub fn new(routes: impl IntoIterator<Item = (Arc<Route>, T)>) -> Self {
        let mut routes: Vec<_> = routes.into_iter().collect();
        routes.sort_unstable_by(|(a, _), (b, _)| a.precedence().cmp(&b.precedence()));
        let (mut by_host, mut any_host) = (HashMap::<String, Node>::new(), Node::default());
        for (rank, (route, _)) in routes.iter().enumerate() {
            let root = route.host.as_ref().map_or(&mut any_host, |host| by_host.entry(host.clone()).or_default());
            let ranks = root.place_for(route);
            // A route that has lost every method to its own namespace is left out, so that copies cannot lengthen a lookup.
            let earlier = ranks.iter().map(|rank| &routes[*rank].0).filter(|other| other.namespace == route.namespace);
            let twins = earlier.filter(|other| other.template.shape() == route.template.shape());
            if !twins.fold(route.accepted, |left, twin| left - twin.accepted).is_empty() {
                ranks.push(rank);
            }
        }
        Self { routes, base: None, by_host, any_host }
    }

    /// A table of all that is in `base` and of `additions`, which takes time only for the latter.
    pub fn on_top_of(base: Arc<Self>, additions: impl IntoIterator<Item = (Arc<Route>, T)>) -> Self {
        Self { base: Some(base), ..Self::new(additions) }
    }

    /// In no order.
    pub fn iter(&self) -> impl Iterator<Item = (&Arc<Route>, &T)> {
        self.layers().flat_map(|table| &table.routes).map(|(route, value)| (route, value))
    }

    fn layers(&self) -> impl Iterator<Item = &Self> {
        std::iter::successors(Some(self), |table| table.base.as_deref())
    }

    /// The routes that may match, in order of precedence.
    pub(super) fn candidates(&self, host: &str, path: &str) -> Vec<&(Arc<Route>, T)> {
        let mut all: Vec<_> = self.ranks(host, path).into_iter().map(|rank| &self.routes[rank]).collect();
        match self.base.as_ref().map(|base| base.candidates(host, path)) {
            Some(of_base) if all.is_empty() => return of_base,
            Some(of_base) => {
                all.extend(of_base);
                all.sort_by(|(a, _), (b, _)| a.precedence().cmp(&b.precedence()));
            }
            None => {}
        }
        all
    }

    fn ranks(&self, host: &str, path: &str) -> Vec<usize> {
        let mut ranks = Vec::new();
        if !self.by_host.is_empty() {
            let host = host.to_ascii_lowercase();
            let without_port = host.rsplit_once(':').map(|(name, _)| name);
            for root in [Some(&*host), without_port].into_iter().filter_map(|host| self.by_host.get(host?)) {
                root.collect(path, &mut ranks);
            }
        }
        self.any_host.collect(path, &mut ranks);
        ranks.sort_unstable();
        ranks
    }

    /// Other triggers with `route`'s host and template, in order of precedence.
    pub(super) fn twins(&self, route: &Route) -> impl Iterator<Item = &Arc<Route>> {
        let neighbours = self.layers().flat_map(|table| {
            let root = route.host.as_ref().map_or(Some(&table.any_host), |host| table.by_host.get(host));
            root.and_then(|root| root.place_of(route)).into_iter().flatten().map(|rank| &table.routes[*rank].0)
        });
        let is_twin =
            |other: &&Arc<Route>| other.template.shape() == route.template.shape() && !other.is_same_trigger(route);
        let mut twins = Vec::from_iter(neighbours.filter(is_twin));
        twins.sort_by(|a, b| a.precedence().cmp(&b.precedence()));
        twins.into_iter()
    }
}

impl<T> Default for RouteTable<T> {
    fn default() -> Self {
        Self::new([])
    }
}

impl Node {
    fn place_for(&mut self, route: &Route) -> &mut Vec<usize> {
        let shape = route.template.shape();
        let node = shape.segments.iter().fold(self, |node, segment| match segment {
            Segment::Literal(text) => node.literal.entry(text.clone()).or_default(),
            _ => node.variable.get_or_insert_default(),
        });
        match &shape.later_segment {
            Some(segment) => node.open_by_segment.entry(segment.clone()).or_default(),
            None if route.template.ends_with_its_segments() => &mut node.ending,
            None => &mut node.open,
        }
    }

    fn place_of(&self, route: &Route) -> Option<&Vec<usize>> {
        let shape = route.template.shape();
        let node = shape.segments.iter().try_fold(self, |node, segment| match segment {
            Segment::Literal(text) => node.literal.get(text),
            _ => node.variable.as_deref(),
        })?;
        match &shape.later_segment {
            Some(segment) => node.open_by_segment.get(segment),
            None if route.template.ends_with_its_segments() => Some(&node.ending),
            None => Some(&node.open),
        }
    }

    fn collect(&self, rest: &str, ranks: &mut Vec<usize>) {
        ranks.extend(&self.open);
        if !self.open_by_segment.is_empty() {
            self.collect_by_segment(rest, ranks);
        }
        let Some((segment, rest)) = next_segment(rest) else { return ranks.extend(&self.ending) };
        let literal = Some(segment).filter(|segment| segment.len() <= PATH_LIMIT).and_then(|it| self.literal.get(it));
        for child in [literal, self.variable.as_deref()].into_iter().flatten() {
            child.collect(rest, ranks);
        }
    }

    fn collect_by_segment(&self, rest: &str, ranks: &mut Vec<usize>) {
        // Looking up thousands of segments would cost more than trying a few routes.
        let lookups = 8 * self.open_by_segment.len();
        let mut segments: Vec<_> = rest.split('/').take(lookups + 1).collect();
        if segments.len() > lookups {
            return ranks.extend(self.open_by_segment.values().flatten());
        }
        segments.sort_unstable();
        segments.dedup();
        ranks.extend(segments.into_iter().filter_map(|segment| self.open_by_segment.get(segment)).flatten());
    }
}
