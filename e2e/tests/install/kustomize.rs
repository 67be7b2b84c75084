use fissile_e2e::{kubectl, platform};

use crate::tenant::Tenant;

fn install() {
    kubectl(&["apply", "-k", "config/default"]).ok();
    platform::objects().kubectl(&["wait", "--for=condition=Available", "deployment", "--all", "--timeout=5m"]).ok();
}

#[test]
fn config_default_serves_once_available_and_deleting_config_platform_loses_nothing() {
    let tenant = Tenant::new("kustomize-user");
    install();
    tenant.use_the_platform();

    kubectl(&["delete", "-k", "config/platform", "--timeout=2m"]).ok();
    tenant.outlive_the_platform();
    install();
    tenant.resume();
}
