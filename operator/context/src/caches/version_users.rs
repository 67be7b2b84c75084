//! Keeps [`Caches::version_users`] in step with the objects that name versions.

use std::sync::Arc;

use fissile_controller::Cache;
use fissile_crds::{
    Kind,
    retention::{UsesVersions, VersionUser},
};
use parking_lot::Mutex;

use super::Caches;

pub(super) fn follow(caches: &Caches) {
    // Each kind's watch runs on a task of its own.
    let index = Arc::new(Mutex::new(caches.version_users.clone()));
    for kind in Kind::ALL {
        match kind {
            Kind::Environment | Kind::Package | Kind::Function | Kind::FunctionVersion => {}
            Kind::FunctionAlias => follow_kind(&caches.aliases, &index),
            Kind::HttpTrigger => follow_kind(&caches.http_triggers, &index),
            Kind::KubernetesWatchTrigger => follow_kind(&caches.watch_triggers, &index),
            Kind::TimeTrigger => follow_kind(&caches.time_triggers, &index),
            Kind::MessageQueueTrigger => follow_kind(&caches.queue_triggers, &index),
            Kind::CanaryConfig => follow_kind(&caches.canaries, &index),
        }
    }
}

fn follow_kind<K: UsesVersions + 'static>(objects: &Cache<K>, index: &Arc<Mutex<Cache<Vec<VersionUser>>>>) {
    let index = index.clone();
    objects.on_change(move |change| {
        let [old, new] = [change.old, change.new].map(|object| object.map(|it| it.as_users()).unwrap_or_default());
        if old == new {
            return;
        }
        let index = index.lock();
        for version in old.iter().chain(&new).map(|user| &user.version) {
            let key = change.key.sibling(version);
            let mut users = index.get(&key).as_deref().cloned().unwrap_or_default();
            users.retain(|user| !old.contains(user) && !new.contains(user));
            users.extend(new.iter().filter(|user| user.version == *version).cloned());
            index.set(key, Some(users).filter(|users| !users.is_empty()));
        }
    });
}

#[cfg(test)]
mod tests {
    use fissile_controller::Key;
    use fissile_crds::FunctionAlias;
    use serde_json::json;

    use super::*;

    #[test]
    fn a_version_has_exactly_the_users_that_name_it_now() {
        let (aliases, index) = (Cache::<FunctionAlias>::default(), Cache::default());
        follow_kind(&aliases, &Arc::new(Mutex::new(index.clone())));
        let point = |name: &str, version: Option<&str>| {
            let alias = |version| json!({ "metadata": { "name": name }, "spec": { "version": version } });
            aliases.set(Key::new("n", name), version.map(|it| serde_json::from_value(alias(it)).unwrap()));
        };
        let users = |version| {
            Vec::from_iter(index.find("n", version).iter().flat_map(|it| it.iter()).map(|it| it.name.clone()))
        };
        point("a", Some("f-v1"));
        point("b", Some("f-v1"));
        point("a", Some("f-v2"));
        assert_eq!((users("f-v1"), users("f-v2")), (vec!["b".into()], vec!["a".into()]));
        point("b", None);
        assert!(index.find("n", "f-v1").is_none());
    }
}
