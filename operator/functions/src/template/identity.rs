//! Who a function's pod is: to other functions, and to Kubernetes.

use fissile_crds::{Function, service_account_of};
use fissile_pods::{Template, parts::variable};
use fissile_wire::access::CALL_URL_VARIABLE;
use k8s_openapi::api::core::v1::PodSpec;

use super::{ACCOUNT_ANNOTATION, AGENT_CONTAINER, RUNTIME_ANNOTATION, SHARED_ANNOTATION, runtime::pod_uid_variable};

const POD_UID_VARIABLE: &str = "FISSILE_POD_UID";

/// The URL names the pod and not the function, so it is right before a pool's pod is loaded.
pub fn with_call_url(mut pod: Template, router_url: &str) -> Template {
    // The functions of a shared pod could not be told apart.
    if pod.annotation(SHARED_ANNOTATION).is_none() {
        let main = pod.annotation(RUNTIME_ANNOTATION).unwrap_or_default().to_owned();
        let ours = [
            pod_uid_variable(POD_UID_VARIABLE),
            variable(CALL_URL_VARIABLE, format!("{router_url}/$({POD_UID_VARIABLE})")),
        ];
        let variables = pod.container(&main).env.get_or_insert_default();
        variables.retain(|given| ours.iter().all(|ours| ours.name != given.name));
        // First, so that the user's own can refer to it.
        variables.splice(..0, ours);
    }
    pod
}

/// `podspec` is the user's, which has been laid over the pod.
pub fn apply_account(pod: &mut Template, main: &str, function: Option<&Function>, podspec: Option<&PodSpec>) {
    let of_podspec = podspec.and_then(service_account_of);
    let Some(account) = function.and_then(Function::service_account).or(of_podspec) else { return };
    pod.set_account(account);
    pod.set_annotation(ACCOUNT_ANNOTATION, account);
    // An account that is only there for a cloud's role needs no token for Kubernetes.
    let declines_token = podspec.is_some_and(|podspec| podspec.automount_service_account_token == Some(false));
    if !(declines_token && of_podspec == Some(account)) {
        pod.mount_token(main);
    }
    if main != AGENT_CONTAINER && pod.spec.containers.iter().any(|container| container.name == AGENT_CONTAINER) {
        pod.withhold_cloud_tokens(AGENT_CONTAINER);
    }
}
