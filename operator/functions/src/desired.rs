//! What users' objects ask for, resolved into the terms that the fleet works in.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use fissile_controller::Key;
use fissile_crds::{Function, Verdict};
use fissile_pods::Template;
use fissile_wire::{Revision, agent::Load, link::HEARTBEAT};

use crate::candidate::Candidate;

/// A keyed hash of a pool's pod template, so pods of one pool are interchangeable.
pub type PoolId = Arc<str>;

#[derive(Clone, Debug, PartialEq)]
pub struct PoolSpec {
    pub id: PoolId,
    pub environment: Key,
    pub size: u32,
    /// Each pod loads many functions.
    pub shared: bool,
    /// A whole Pod but for its name.
    pub template: Template,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Desired {
    /// The Function whose pods these are.
    pub key: Key,
    /// The FunctionVersion that they run. Without one, they run the Function's own spec.
    pub version: Option<Key>,
    pub observed: Observed,
    /// What to run, or why nothing new can be started.
    pub target: Result<Arc<Target>, Verdict>,
    pub scale: Scale,
    pub history: ReleaseHistory,
}

/// Which state of the users' objects has been resolved.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Observed {
    pub generation: i64,
    pub environment_generation: i64,
    /// The resourceVersion of each.
    pub config_maps: BTreeMap<String, String>,
}

/// How the target stands to the last release that loaded. A version has no history.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ReleaseHistory {
    /// The name of that release's record, and its revision.
    pub last_good: Option<(String, Revision)>,
    /// What to record once the target has loaded, unless it is that release.
    pub candidate: Option<Arc<Candidate>>,
    pub fallback: Option<Arc<Fallback>>,
}

/// The last release that loaded, with today's Secrets and ConfigMaps.
#[derive(Debug, PartialEq)]
pub struct Fallback {
    pub function: Function,
    pub target: Arc<Target>,
    pub scale: Scale,
}

/// One revision, and where its pods come from.
#[derive(Debug, PartialEq)]
pub struct Target {
    pub revision: Revision,
    /// `None` for a container function.
    pub load: Option<Arc<Load>>,
    pub supply: Supply,
}

#[derive(Debug, PartialEq)]
pub enum Supply {
    /// The Environment's pool.
    Pool(PoolId),
    /// A pool that lasts as long as a target names it: that of a function with variables or resources, or that of an
    /// Environment as it once was.
    OwnPool(Arc<PoolSpec>),
    /// A Deployment with this pod template.
    Deployment(Box<Template>),
}

impl Desired {
    /// The newest revision's, and then the fallback's.
    pub fn targets(&self) -> impl DoubleEndedIterator<Item = &Arc<Target>> {
        self.target.iter().chain(self.history.fallback.as_ref().map(|fallback| &fallback.target))
    }
}

impl Target {
    pub fn pool(&self) -> Option<&PoolId> {
        match &self.supply {
            Supply::Pool(id) => Some(id),
            Supply::OwnPool(spec) => Some(&spec.id),
            Supply::Deployment(_) => None,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Scale {
    /// Pods kept loaded ahead of any call.
    pub least: u32,
    pub most: u32,
    /// Pods that are kept even when idle.
    pub retained: u32,
    pub slots_per_pod: u32,
    pub once: bool,
    pub idle_timeout: Duration,
}

impl Scale {
    /// Use is reported once a heartbeat, so a shorter timeout than two would take a running call for idleness.
    pub fn is_idle_after(&self, unused: Duration) -> bool {
        unused >= self.idle_timeout.max(HEARTBEAT * 2)
    }
}
