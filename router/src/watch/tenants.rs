//! In a limited install, follows each namespace for as long as it is named and exists.

use std::collections::{BTreeSet, HashMap, HashSet};

use fissile_crds::FissionTenant;
use futures::{StreamExt, stream::FuturesUnordered};
use k8s_openapi::api::core::v1::Namespace;
use kube::{Api, Client, core::PartialObjectMeta};
use tokio::sync::watch;
use tokio_util::{sync::CancellationToken, task::TaskTracker};

use super::{Hosts, Sink, config, follow, follow_objects, forget_objects};
use crate::catalog::{Catalog, Key};

#[derive(Default)]
struct Known {
    /// The namespace of each tenant, by the tenant's name.
    tenants: HashMap<Key, String>,
    namespaces: HashSet<Key>,
}

impl Known {
    fn served(&self, listed: &BTreeSet<&str>) -> HashSet<String> {
        let named = self.tenants.values().map(String::as_str).chain(listed.iter().copied());
        named.filter(|name| self.namespaces.contains(*name)).map(String::from).collect()
    }
}

/// Holds tokens of `listings` until the namespaces that are served at the start are listed.
pub fn follow_served<'a>(
    catalog: &'a Catalog,
    client: &'a Client,
    listed: BTreeSet<&'a str>,
    listings: &'a TaskTracker,
) -> impl Future<Output = ()> {
    let mut starting = Some(listings.token());
    async move {
        let (known, mut changes) = watch::channel(Known::default());
        let first_lists = TaskTracker::new();
        let tenants = follow(Api::all(client.clone()), config(), None, Tenants(&known), first_lists.token());
        let namespaces = Namespaces(&known, Hosts(catalog));
        let namespaces = follow(Api::all(client.clone()), config(), None, namespaces, first_lists.token());
        first_lists.close();

        let objects = async {
            first_lists.wait().await;
            let (mut followed, mut watches) = (HashMap::<String, CancellationToken>::new(), FuturesUnordered::new());
            loop {
                let served = changes.borrow_and_update().served(&listed);
                for (namespace, end) in followed.extract_if(|namespace, _| !served.contains(namespace)) {
                    end.cancel();
                    forget_objects(catalog, &namespace);
                }
                for namespace in served {
                    followed.entry(namespace).or_insert_with_key(|namespace| {
                        let (end, objects) =
                            (CancellationToken::new(), follow_objects(catalog, client, Some(namespace), listings));
                        // The end comes first, so that nothing is put back after the namespace was forgotten.
                        let ended = end.clone();
                        watches.push(async move {
                            tokio::select! {
                                biased;
                                () = ended.cancelled() => {}
                                () = objects => {}
                            }
                        });
                        end
                    });
                }
                starting.take();
                tokio::select! {
                    _ = changes.changed() => {}
                    Some(()) = watches.next() => {}
                }
            }
        };
        tokio::join!(tenants, namespaces, objects).2
    }
}

struct Tenants<'a>(&'a watch::Sender<Known>);

impl Sink<FissionTenant> for Tenants<'_> {
    fn put(&mut self, name: Key, tenant: FissionTenant) {
        match tenant.enrolled_namespace() {
            Some(namespace) => self.0.send_modify(|known| drop(known.tenants.insert(name, namespace.to_owned()))),
            None => self.remove(&name),
        }
    }

    fn remove(&mut self, name: &str) {
        self.0.send_if_modified(|known| known.tenants.remove(name).is_some());
    }

    fn keys(&self) -> Vec<Key> {
        self.0.borrow().tenants.keys().cloned().collect()
    }
}

struct Namespaces<'a>(&'a watch::Sender<Known>, Hosts<'a>);

impl Sink<PartialObjectMeta<Namespace>> for Namespaces<'_> {
    fn put(&mut self, name: Key, namespace: PartialObjectMeta<Namespace>) {
        self.1.put(name.clone(), namespace);
        self.0.send_if_modified(|known| known.namespaces.insert(name));
    }

    fn remove(&mut self, name: &str) {
        self.1.remove(name);
        self.0.send_if_modified(|known| known.namespaces.remove(name));
    }

    fn keys(&self) -> Vec<Key> {
        self.0.borrow().namespaces.iter().cloned().collect()
    }
}
