//! The little that the router keeps of a Function, or of one of its versions.

use std::{
    sync::{
        Arc, OnceLock,
        atomic::{AtomicU64, Ordering},
    },
    time::Duration,
};

use fissile_crds::{Executor, FunctionVersion, Invocation, lists_caller};
use fissile_wire::{PodSetId, access::CallingPod, headers::function_path};
use kube::ResourceExt;

use crate::{
    Settings,
    dispatch::{CallQueue, Dispatcher},
    history::Page,
    queue::Policy,
    upstream::TimeLimit,
};

pub struct Function {
    pub namespace: Box<str>,
    pub name: Box<str>,
    /// Empty for the Function's own spec.
    pub version: Box<str>,
    /// The `path` label of calls on the internal port.
    pub internal_path: Arc<str>,
    /// The `X-Fission-Function-*` headers, ready to send.
    pub header_lines: Box<str>,
    pub time_limit: TimeLimit,
    pub(super) invocation: Option<Box<Invocation>>,
    pub(super) capacity: Option<u32>,
    allowed_callers: Box<[String]>,
    refused_callers: AtomicU64,
    pod_set: PodSetId,
    timeout: Duration,
    pooled: bool,
    once: bool,
    call_queue: OnceLock<Arc<CallQueue>>,
    page: OnceLock<Arc<Page>>,
}

impl Function {
    /// With a `version`, `object` is the Function as it was then.
    pub fn new(object: &fissile_crds::Function, version: Option<&FunctionVersion>, previous: Option<&Self>) -> Self {
        let (namespace, name) = (object.namespace().unwrap_or_default(), object.name_any());
        let uid = object.uid().unwrap_or_default();
        let resource_version =
            version.map_or(object.resource_version(), |it| it.resource_version()).unwrap_or_default();
        let (timeout, pooled) = (object.function_timeout(), object.executor() == Executor::PoolManager);
        let header_lines = format!(
            "X-Fission-Function-Name: {name}\r\nX-Fission-Function-Namespace: {namespace}\r\n\
             X-Fission-Function-Uid: {uid}\r\nX-Fission-Function-Resourceversion: {resource_version}\r\n"
        );
        let pod_set = version
            .map_or_else(|| PodSetId::of_function(&uid), |it| PodSetId::of_version(&it.uid().unwrap_or_default()));
        Self {
            internal_path: function_path(&namespace, &name).into(),
            header_lines: header_lines.into(),
            time_limit: object.spec.streaming.as_ref().map_or(TimeLimit::Call(timeout), |streaming| {
                TimeLimit::Stream { idle: streaming.idle_timeout(), max: streaming.max_duration() }
            }),
            call_queue: previous
                .filter(|previous| previous.pod_set == pod_set)
                .map(|it| it.call_queue.clone())
                .unwrap_or_default(),
            page: previous.map(|it| it.page.clone()).unwrap_or_default(),
            namespace: namespace.into(),
            name: name.into(),
            version: version.map(|it| it.name_any()).unwrap_or_default().into(),
            invocation: object.spec.invocation.clone(),
            capacity: object.capacity(),
            allowed_callers: object.spec.allow_callers.as_slice().into(),
            refused_callers: previous.map_or(0, Self::refused_callers).into(),
            pod_set,
            timeout,
            pooled,
            once: pooled && object.spec.once_only,
        }
    }

    pub fn call_queue(&self, dispatcher: &Dispatcher) -> &Arc<CallQueue> {
        self.call_queue.get_or_init(|| dispatcher.call_queue(&self.pod_set))
    }

    pub fn page(&self) -> &Arc<Page> {
        self.page.get_or_init(|| Arc::new(Page::new(&self.namespace, &self.name)))
    }

    /// `None` until this router has had a call for the function.
    pub fn used_call_queue(&self) -> Option<&Arc<CallQueue>> {
        self.call_queue.get()
    }

    pub fn allows(&self, caller: &CallingPod) -> bool {
        let caller = (&*caller.namespace, &*caller.function);
        self.allowed_callers.iter().any(|entry| lists_caller(entry, &self.namespace, caller))
    }

    pub fn count_refused_caller(&self) {
        self.refused_callers.fetch_add(1, Ordering::Relaxed);
    }

    pub fn refused_callers(&self) -> u64 {
        self.refused_callers.load(Ordering::Relaxed)
    }

    pub fn policy(&self, settings: &Settings) -> Policy {
        Policy {
            capacity: settings.queue_limit.get(),
            // In a cycle of calls, the one that waits must fail before the one that holds the slot.
            // Otherwise it would start on the pod's replacement, and the cycle would never end.
            slot_deadline: settings.queue_deadline.min(self.timeout - self.timeout / 4),
            pod_deadline: settings.queue_deadline.max(self.timeout),
            spread: !self.pooled,
            once: self.once,
        }
    }
}
