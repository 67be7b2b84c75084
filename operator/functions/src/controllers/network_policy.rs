//! The NetworkPolicies that keep others away from our pods, and that let our pods reach the store, keyed state and each other.
//!
//! A pod that any policy of egress selects may call only what some policy admits. So Fissile writes one only beside
//! another party's, for the pods that this has restricted already.

use std::{
    collections::BTreeMap,
    net::IpAddr,
    sync::{Arc, LazyLock},
};

use fissile_controller::{Key, Next};
use fissile_crds::{Executor, labels};
use fissile_pods::parts::push;
use fissile_wire::ports;
use k8s_openapi::{
    api::networking::v1::{
        IPBlock, NetworkPolicy, NetworkPolicyEgressRule, NetworkPolicyIngressRule, NetworkPolicyPeer,
        NetworkPolicyPort, NetworkPolicySpec,
    },
    apimachinery::pkg::{
        apis::meta::v1::{LabelSelector, LabelSelectorRequirement},
        util::intstr::IntOrString,
    },
};
use kube::api::ObjectMeta;

use super::{Controllers, owned};

const NAME_LABEL: &str = "app.kubernetes.io/name";
const COMPONENT_LABEL: &str = "app.kubernetes.io/component";
const NAMESPACE_LABEL: &str = "kubernetes.io/metadata.name";
/// In Istio's ambient mode, the kubelet's probes come from these, and calls travel through one port.
const AMBIENT_PROBES: [&str; 2] = ["169.254.7.127/32", "fd16:9254:7127:1337:ffff:ffff:ffff:ffff/128"];
const AMBIENT_TUNNEL: u16 = 15008;
const DNS_NAMESPACES: [&str; 2] = ["kube-system", "openshift-dns"];
/// OpenShift's name servers listen on the second.
const DNS_PORTS: [u16; 2] = [53, 5353];

/// Ours are every pod's. A cache on the node, such as NodeLocal DNS, is in no namespace.
static NAME_SERVERS: LazyLock<Vec<IpAddr>> = LazyLock::new(|| {
    let settings = std::fs::read_to_string("/etc/resolv.conf").unwrap_or_default();
    settings.lines().filter_map(|line| line.strip_prefix("nameserver")?.trim().parse().ok()).collect()
});

impl Controllers {
    pub(super) async fn ensure_policy(&self, key: &Key, wanted: Option<NetworkPolicy>) -> kube::Result<()> {
        let wanted = wanted.filter(|_| self.settings.network_policies);
        owned::ensure(&self.context.cluster, &self.policies, key, wanted).await
    }

    /// Calls must pass the router's login, and a runtime takes load requests from whoever reaches its port.
    pub(super) fn ingress_policy(&self, pod_labels: BTreeMap<String, String>) -> NetworkPolicySpec {
        let platform = self.platform_pods(labels::map([(NAME_LABEL, labels::FISSILE)]));
        let probes = AMBIENT_PROBES.map(|cidr| addresses(cidr.into()));
        let admit = |peers| NetworkPolicyIngressRule { from: Some(peers), ports: None };
        NetworkPolicySpec {
            pod_selector: Some(selector(pod_labels)),
            policy_types: Some(vec!["Ingress".into()]),
            ingress: Some(vec![admit(vec![platform]), admit(probes.into())]),
            egress: None,
        }
    }

    /// `key` names another party's policy. Ours goes with it, as its dependent.
    pub(super) async fn reconcile_egress(self: Arc<Self>, key: Key) -> anyhow::Result<Next> {
        let caches = &self.context.caches;
        let Some(theirs) = caches.network_policies.get(&key) else { return Ok(Next::OnChange) };
        if caches.namespace(&key.namespace).terminating {
            return Ok(Next::OnChange);
        }
        let metadata = ObjectMeta {
            name: Some(theirs.name.clone()),
            namespace: Some(key.namespace.to_string()),
            uid: Some(theirs.uid.clone()),
            ..ObjectMeta::default()
        };
        let owner = NetworkPolicy { metadata, spec: None };
        let own_key = owned::key_for("fissile", &owner);
        let has_pods = !caches.environments.in_namespace(&key.namespace).is_empty()
            || caches.functions.in_namespace(&key.namespace).iter().any(|it| it.executor() == Executor::Container);
        let wanted = theirs.restricts.as_ref().filter(|_| has_pods).map(|selector| {
            let spec = self.egress_policy(selector.clone());
            NetworkPolicy { metadata: owned::metadata(&own_key, &owner, BTreeMap::new(), &spec), spec: Some(spec) }
        });
        self.ensure_policy(&own_key, wanted).await?;
        Ok(Next::OnChange)
    }

    fn egress_policy(&self, mut pods: LabelSelector) -> NetworkPolicySpec {
        push(&mut pods.match_expressions, is_one_of(labels::MANAGED_BY, &[labels::FISSILE]));
        let to = |component, number| NetworkPolicyEgressRule {
            to: Some(vec![
                self.platform_pods(labels::map([(NAME_LABEL, labels::FISSILE), (COMPONENT_LABEL, component)])),
            ]),
            ports: Some(vec![port("TCP", number), port("TCP", AMBIENT_TUNNEL)]),
        };
        NetworkPolicySpec {
            pod_selector: Some(pods),
            policy_types: Some(vec!["Egress".into()]),
            ingress: None,
            egress: Some(vec![
                to("store", ports::STORE),
                to("state", ports::STATE_API),
                to("router", ports::PRIVATE_CALLS),
                to_name_servers(),
            ]),
        }
    }

    fn platform_pods(&self, pod_labels: BTreeMap<String, String>) -> NetworkPolicyPeer {
        NetworkPolicyPeer {
            namespace_selector: Some(selector(labels::map([(NAMESPACE_LABEL, &self.context.settings.namespace)]))),
            pod_selector: Some(selector(pod_labels)),
            ip_block: None,
        }
    }
}

fn to_name_servers() -> NetworkPolicyEgressRule {
    let single = |address: &IpAddr| addresses(format!("{address}/{}", if address.is_ipv4() { 32 } else { 128 }));
    let mut peers: Vec<_> = NAME_SERVERS.iter().map(single).collect();
    let namespaces = LabelSelector {
        match_expressions: Some(vec![is_one_of(NAMESPACE_LABEL, &DNS_NAMESPACES)]),
        match_labels: None,
    };
    peers.push(NetworkPolicyPeer { namespace_selector: Some(namespaces), ..NetworkPolicyPeer::default() });
    let ports = DNS_PORTS.into_iter().flat_map(|number| [port("UDP", number), port("TCP", number)]);
    NetworkPolicyEgressRule { to: Some(peers), ports: Some(ports.collect()) }
}

fn addresses(cidr: String) -> NetworkPolicyPeer {
    NetworkPolicyPeer { ip_block: Some(IPBlock { cidr, except: None }), ..NetworkPolicyPeer::default() }
}

fn port(protocol: &str, number: u16) -> NetworkPolicyPort {
    NetworkPolicyPort { protocol: Some(protocol.into()), port: Some(IntOrString::Int(number.into())), end_port: None }
}

fn selector(labels: BTreeMap<String, String>) -> LabelSelector {
    LabelSelector { match_labels: Some(labels), match_expressions: None }
}

fn is_one_of(label: &str, values: &[&str]) -> LabelSelectorRequirement {
    let values = values.iter().map(|value| (*value).to_owned()).collect();
    LabelSelectorRequirement { key: label.into(), operator: "In".into(), values: Some(values) }
}
