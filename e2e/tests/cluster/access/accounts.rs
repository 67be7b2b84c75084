//! A function's own ServiceAccount.

use fissile_e2e::{Namespace, Value, eventually, json, manifest};

use super::wait_status;

/// Answers with the user that the API server takes it for.
const WHO_AM_I: &str = r#"
import json, os, ssl, urllib.request
def main():
    folder = '/var/run/secrets/kubernetes.io/serviceaccount'
    headers = {'Authorization': 'Bearer ' + open(f'{folder}/token').read(), 'Content-Type': 'application/json'}
    url = f"https://{os.environ['KUBERNETES_SERVICE_HOST']}/apis/authentication.k8s.io/v1/selfsubjectreviews"
    review = urllib.request.Request(url, b'{"apiVersion": "authentication.k8s.io/v1", "kind": "SelfSubjectReview"}', headers)
    answer = urllib.request.urlopen(review, context=ssl.create_default_context(cafile=f'{folder}/ca.crt'))
    return json.load(answer)['status']['userInfo']['username']
"#;

fn holders_of_a_token(pod: &Value) -> Vec<&str> {
    let containers = pod["spec"]["containers"].as_array().unwrap().iter();
    let holders = containers.filter(|container| container["volumeMounts"].to_string().contains("serviceaccount"));
    holders.map(|container| container["name"].as_str().unwrap()).collect()
}

#[test]
fn an_account_needs_its_label_and_its_pods_end_without_it() {
    let namespace = Namespace::new("account");
    let label = |change: &str| namespace.kubectl(&["label", "serviceaccount", "own", change]).ok();
    let with_account = || {
        Vec::from_iter(namespace.list("pods", "").into_iter().filter(|pod| pod["spec"]["serviceAccountName"] == "own"))
    };
    namespace.kubectl(&["create", "serviceaccount", "own"]).ok();
    let mut container = manifest::container_function("box", "box");
    container["spec"]["podspec"]["serviceAccountName"] = json!("own");
    assert!(namespace.try_apply(&container).refused().contains("fission.io/functions=allowed"));

    label("fission.io/functions=allowed");
    let mut environment = manifest::environment(0);
    environment["metadata"]["name"] = json!("with-account");
    environment["spec"]["runtime"]["podspec"] = json!({"serviceAccountName": "own", "containers": []});
    namespace.apply(json!([manifest::environment(0), environment, container]));
    let deployed = json!({
        "environment": {"name": "with-account"},
        "InvokeStrategy": {"ExecutionStrategy": {"ExecutorType": "newdeploy", "MinScale": 1, "MaxScale": 1}},
    });
    let routes = [("pooled", json!({"serviceAccountName": "own"})), ("deployed", deployed)]
        .map(|(name, spec)| namespace.serve_with(name, WHO_AM_I, spec));
    let user = format!("system:serviceaccount:{}:own", namespace.name);
    routes.iter().for_each(|route| route.wait_answer(&user));
    for (function, container) in [("pooled", "python"), ("deployed", "with-account"), ("box", "box")] {
        assert_eq!(holders_of_a_token(&namespace.wait_pods(&format!("functionName={function}"), 1)[0]), [container]);
    }

    label("fission.io/functions-");
    eventually("its pods to end", || with_account().first().map_or(Ok(()), |pod| Err(pod["metadata"].to_string())));
    namespace.wait_reason("Function", "pooled", "ServiceAccountNotAllowed");
    routes.iter().for_each(|route| drop(wait_status(&route.request("GET"), 500)));
    assert_eq!(with_account(), Vec::<Value>::new());

    label("fission.io/functions=allowed");
    routes.iter().for_each(|route| route.wait_answer(&user));
}
