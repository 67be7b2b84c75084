use fissile_e2e::platform;

use super::*;

/// The store is away until this is dropped.
struct StoreOutage;

impl StoreOutage {
    fn begin() -> Self {
        platform::objects().kubectl(&["scale", "deployment/store", "--replicas=0"]).ok();
        let outage = Self;
        platform::objects()
            .kubectl(&["wait", "--for=delete", "--timeout=120s", "pod", "-l", "app.kubernetes.io/component=store"])
            .ok();
        outage
    }
}

impl Drop for StoreOutage {
    fn drop(&mut self) {
        let _ = platform::objects().kubectl(&["scale", "deployment/store", "--replicas=1"]);
    }
}

#[test]
fn without_the_store_loaded_and_literal_code_goes_on_and_the_rest_heals() {
    let namespace = Namespace::alone("store-away");
    let code = script_answering("built");
    namespace.apply(json!([manifest::environment(1), scripted("loaded", &code), scripted("unloaded", &code)]));
    let [loaded, unloaded] = ["loaded", "unloaded"].map(|name| expose(&namespace, name));
    namespace.wait_ready("Package", "unloaded");
    loaded.wait_answer("built");

    let outage = StoreOutage::begin();
    namespace.apply(scripted("new", &code));
    assert_eq!(loaded.get().ok(), "built");
    assert_eq!(namespace.serve("literal", answering("literal")).get().ok(), "literal");
    assert!(unloaded.get().status >= 500);
    namespace.wait_not_ready("Function", "unloaded", "archive store");
    namespace.wait_reason("Package", "new", "StoreUnavailable");

    drop(outage);
    unloaded.wait_answer("built");
    namespace.wait_ready("Package", "new");
}

#[test]
#[ignore = "deletes every platform pod"]
fn built_code_survives_the_deletion_of_every_platform_pod() {
    let namespace = Namespace::alone("survives");
    namespace.apply(json!([manifest::environment(0), scripted("app", &script_answering("kept"))]));
    let built = namespace.wait_ready("Package", "app")["status"].take();

    platform::objects().kubectl(&["delete", "pods", "--all"]).ok();
    platform::wait_available();
    expose(&namespace, "app").wait_answer("kept");
    assert_eq!(status(&namespace, "app"), built);
}
