//! Reads the keys of routes for the routers, which may read no Secret. Every replica does, since routers follow any.

use std::{
    collections::{BTreeSet, HashMap},
    sync::Arc,
    time::Duration,
};

use fissile_context::Context;
use fissile_controller::{Key, Queue, explain};
use fissile_crds::{HttpTrigger, Verdict, reasons::ReferenceReason};
use fissile_download::Client;
use fissile_wire::access::{KeySource, Keys};
use k8s_openapi::api::core::v1::Secret;
use parking_lot::Mutex;
use tokio::{
    sync::{Notify, Semaphore},
    task::AbortHandle,
    time::{Instant, sleep, timeout},
};

/// How long a source outlives its last route, for routers that have not seen the edit yet.
const LINGER: Duration = Duration::from_secs(10);
const REVIEW_PAUSE: Duration = Duration::from_millis(20);
/// However many tokens name keys that nobody knows, a provider is asked no more often than this.
const PROVIDER_PAUSE: Duration = Duration::from_secs(1);
const SECRET_DEADLINE: Duration = Duration::from_secs(10);
const SECRET_RETRY: Duration = Duration::from_secs(1);
const SECRETS_AT_ONCE: usize = 8;

pub(crate) struct RouteKeys {
    context: Arc<Context>,
    web: Client,
    refresh_interval: Duration,
    secret_reads: Semaphore,
    /// Triggers whose status may be out of date.
    changed: Queue,
    sources: Mutex<HashMap<KeySource, Source>>,
}

struct Source {
    reader: AbortHandle,
    triggers: BTreeSet<Key>,
    used_at: Instant,
    /// `None` until the first read has ended.
    verdict: Option<Verdict>,
}

fn sources_of(trigger: &HttpTrigger) -> impl Iterator<Item = KeySource> {
    let (auth, namespace) = (trigger.spec.auth.as_ref(), trigger.metadata.namespace.as_deref().unwrap_or_default());
    let secret = auth.and_then(|it| it.api_keys.as_ref()).map(|keys| KeySource::of_secret(namespace, &keys.secret));
    let provider = auth.and_then(|it| it.jwt.as_ref()).map(|jwt| KeySource::of_provider(&jwt.issuer, &jwt.jwks_url));
    secret.into_iter().chain(provider)
}

impl RouteKeys {
    pub fn new(context: Arc<Context>, web: Client, refresh_interval: Duration, changed: Queue) -> Arc<Self> {
        let secret_reads = Semaphore::new(SECRETS_AT_ONCE);
        Arc::new(Self { context, web, refresh_interval, secret_reads, changed, sources: Mutex::default() })
    }

    /// Why some of a trigger's callers cannot be let in, if that is so.
    pub fn obstacle(&self, trigger: &HttpTrigger) -> Option<Verdict> {
        let (sources, pending) = (self.sources.lock(), || Verdict::no("KeysPending", "its keys are being read"));
        let verdict = |source| sources.get(&source).and_then(|it| it.verdict.clone()).unwrap_or_else(pending);
        sources_of(trigger).map(verdict).find(|verdict| !verdict.holds)
    }

    pub async fn run(self: Arc<Self>) -> anyhow::Result<()> {
        let (caches, stale) = (&self.context.caches, Arc::new(Notify::new()));
        let notified = stale.clone();
        caches.http_triggers.on_change(move |change| {
            let [old, new] = [change.old, change.new].map(|trigger| trigger?.spec.auth.as_ref());
            if old != new {
                notified.notify_one();
            }
        });
        let context = self.context.clone();
        caches.secrets.on_change(move |change| {
            context.routers.refresh_keys(&KeySource::of_secret(&change.key.namespace, &change.key.name));
        });
        loop {
            let has_unused = self.review_sources();
            sleep(REVIEW_PAUSE).await;
            tokio::select! {
                () = stale.notified() => {}
                () = sleep(LINGER), if has_unused => {}
            }
        }
    }

    /// Gives each source a reader, and says whether one is about to lose it.
    fn review_sources(self: &Arc<Self>) -> bool {
        let (now, routers, mut sources) = (Instant::now(), &self.context.routers, self.sources.lock());
        let mut users = HashMap::<_, BTreeSet<_>>::new();
        for trigger in self.context.caches.http_triggers.list() {
            for source in sources_of(&trigger) {
                users.entry(source).or_default().insert(Key::of(&*trigger));
            }
        }
        for source in users.keys() {
            sources.entry(source.clone()).or_insert_with(|| self.start(source));
        }
        for (source, known) in sources.iter_mut() {
            let triggers = users.remove(source).unwrap_or_default();
            // Its status may be from before the source's first read.
            triggers.difference(&known.triggers).for_each(|newcomer| self.changed.add(newcomer.clone()));
            if !std::mem::replace(&mut known.triggers, triggers).is_empty() {
                known.used_at = now;
            }
        }
        for (unused, source) in sources.extract_if(|_, it| it.triggers.is_empty() && now - it.used_at >= LINGER) {
            source.reader.abort();
            routers.key_readers.lock().remove(&unused);
            routers.keys.send_modify(|table| drop(table.remove(&unused)));
        }
        sources.values().any(|source| source.triggers.is_empty())
    }

    fn start(self: &Arc<Self>, source: &KeySource) -> Source {
        let (routers, wake) = (&self.context.routers, Arc::new(Notify::new()));
        routers.key_readers.lock().insert(source.clone(), wake.clone());
        routers.keys.send_modify(|table| drop(table.insert(source.clone(), Keys::Pending.into())));
        let reader = match source {
            KeySource::Secret { namespace, name } => {
                tokio::spawn(self.clone().follow_secret(Key::new(namespace, name), wake))
            }
            provider => tokio::spawn(self.clone().follow_provider(provider.clone(), wake)),
        };
        Source { reader: reader.abort_handle(), triggers: BTreeSet::new(), used_at: Instant::now(), verdict: None }
    }

    async fn follow_secret(self: Arc<Self>, key: Key, changed: Arc<Notify>) {
        let source = KeySource::of_secret(&key.namespace, &key.name);
        let closed =
            |reason, why: &str| Verdict::no(reason, format!("spec.auth.apiKeys.secret: Secret {} {why}", key.name));
        loop {
            match self.read_secret(&key).await {
                Ok(Some(secret)) => {
                    let keys = Keys::of_secret(secret.data.into_iter().flatten().map(|(name, value)| (name, value.0)));
                    self.publish(&source, Some(keys), closed("NoKeys", "holds no key; add a value"), false);
                }
                Ok(None) => {
                    let why = "does not exist in this namespace; create it, or correct the name";
                    self.publish(
                        &source,
                        Some(Keys::Api(Vec::new())),
                        closed(ReferenceReason::SecretNotFound.into(), why),
                        false,
                    );
                }
                Err(cause) => {
                    self.publish(&source, None, closed("KeysUnavailable", &format!("cannot be read: {cause}")), false);
                    sleep(SECRET_RETRY).await;
                    continue;
                }
            }
            changed.notified().await;
        }
    }

    async fn read_secret(&self, key: &Key) -> Result<Option<Secret>, String> {
        if self.context.caches.secrets.get(key).is_none() {
            return Ok(None);
        }
        let (_turn, api) = (self.secret_reads.acquire().await, self.context.cluster.api(&key.namespace));
        let answer = timeout(SECRET_DEADLINE, api.get_opt(&key.name)).await;
        answer.map_err(|_| "the API server does not answer")?.map_err(|error| explain(&error))
    }

    async fn follow_provider(self: Arc<Self>, source: KeySource, asked: Arc<Notify>) {
        let mut is_awaited = false;
        loop {
            let (keys, closed) = match self.web.signing_keys(&source).await {
                Ok(keys) => {
                    let why = "spec.auth.jwt: the provider publishes no RSA, EC or Ed25519 key for signatures";
                    (Some(Keys::Signing(keys)), Verdict::no("NoKeys", why))
                }
                Err(cause) => (None, Verdict::no("KeysUnavailable", format!("spec.auth.jwt: {cause}"))),
            };
            self.publish(&source, keys, closed, is_awaited);
            sleep(PROVIDER_PAUSE).await;
            is_awaited = timeout(self.refresh_interval.saturating_sub(PROVIDER_PAUSE), asked.notified()).await.is_ok();
        }
    }

    /// Without `keys` the read has failed, and those of the last good one stay. `closed` applies if that leaves none.
    fn publish(&self, source: &KeySource, keys: Option<Keys>, closed: Verdict, is_awaited: bool) {
        let mut sources = self.sources.lock();
        let Some(Source { triggers, verdict, .. }) = sources.get_mut(source) else { return };
        let mut is_open = false;
        self.context.routers.keys.send_if_modified(|table| {
            let Some(known) = table.get_mut(source) else { return false };
            let kept = || if **known == Keys::Pending { Keys::Unavailable } else { Keys::clone(known) };
            let keys = keys.unwrap_or_else(kept);
            is_open = !keys.is_empty();
            let is_news = is_awaited || keys != **known;
            if is_news {
                *known = keys.into();
            }
            is_news
        });
        let now = Some(if is_open { Verdict::yes("KeysKnown", "") } else { closed });
        if *verdict != now {
            *verdict = now;
            triggers.iter().for_each(|trigger| self.changed.add(trigger.clone()));
        }
    }
}
