use super::*;

/// Counts its calls, and publishes each count.
const COUNTER: &str = r#"import json, os, urllib.error, urllib.request
def ask(method, path, body=None):
    with open(os.environ["FISSION_STATE_TOKEN_PATH"]) as file:
        access = json.load(file)
    headers = {"Authorization": "Bearer " + access["token"], "X-Fission-State-Namespace": access["namespace"],
               "X-Fission-State-Keyspace": access["keyspace"]}
    return urllib.request.urlopen(urllib.request.Request(os.environ["FISSION_STATE_URL"] + path, body, headers, method=method)).read()
def main():
    try:
        count = int(ask("GET", "/v1/state/count")) + 1
    except urllib.error.HTTPError as error:
        assert error.code == 404, error.read()
        count = 1
    ask("PUT", "/v1/state/count", b"%d" % count)
    ask("POST", "/v1/topics/counts", b"%d" % count)
    return str(count)
"#;

/// Serves what it reads from the key `count` at its start.
const READER: &str = r#"token=$(sed 's/.*"token":"\([^"]*\)".*/\1/' "$FISSION_STATE_TOKEN_PATH")
wget -O /dev/shm/index.html --header "Authorization: Bearer $token" --header "X-Fission-State-Namespace: NAMESPACE" \
  --header "X-Fission-State-Keyspace: shared" "$FISSION_STATE_URL/v1/state/count" || exit
trap exit TERM; httpd -f -p 8080 -h /dev/shm & wait"#;

#[test]
fn functions_of_every_executor_share_a_keyspace_until_the_last_is_deleted() {
    let namespace = Namespace::new("keys");
    namespace.environment(1);
    let state = json!({"keyspace": "shared"});
    let pooled = namespace.serve_with("pooled", COUNTER, json!({"state": state}));
    assert_eq!([pooled.get().ok(), pooled.get().ok()], ["1", "2"]);
    let strategy = json!({"ExecutionStrategy": {"ExecutorType": "newdeploy", "MaxScale": 1}});
    assert_eq!(
        namespace.serve_with("deployed", COUNTER, json!({"state": state, "InvokeStrategy": strategy})).get().ok(),
        "3"
    );
    let mut container = manifest::container_function("box", "");
    container["spec"]["state"] = state.clone();
    container["spec"]["podspec"]["containers"][0]["command"][2] = json!(READER.replace("NAMESPACE", &namespace.name));
    namespace.apply(json!([container, manifest::route("box", &namespace.path("box"))]));
    namespace.wait_routed("box").wait_answer("3");

    let peek = platform::internal("GET", &format!("/v1/eventing/topic/peek?namespace={}&topic=counts", namespace.name));
    assert_eq!(peek.send().json()["head"], 3);
    assert_eq!(namespace.serve("stateless", COUNTER).get().status, 500, "it gets no token");

    ["deployed", "box"].into_iter().for_each(|name| namespace.delete("Function", name));
    assert_eq!(pooled.get().ok(), "4");
    namespace.delete("Function", "pooled");
    let keys = || platform::metric("state", "fissile_state_items", &[&format!("\"{}\"", namespace.name), "\"keys\""]);
    namespace.wait_pods("functionName=pooled", 0);
    eventually("the keys to go", || if keys() == 0.0 { Ok(()) } else { Err(keys().to_string()) });
    assert_eq!(namespace.serve_with("next", COUNTER, json!({"state": state})).get().ok(), "1");
}
