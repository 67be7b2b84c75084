use fissile_e2e::{cluster, kubectl, platform};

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

fn render_with(component: &str) -> String {
    let overlay = tempfile::tempdir().unwrap();
    std::os::unix::fs::symlink(cluster::repository().join("config"), overlay.path().join("config")).unwrap();
    let text = format!("resources: [config/default]\ncomponents: [config/components/{component}]\n");
    std::fs::write(overlay.path().join("kustomization.yaml"), text).unwrap();
    kubectl(&["kustomize", overlay.path().to_str().unwrap()]).ok()
}

#[test]
fn a_component_moves_the_state_service_to_postgres_or_leaves_it_out() {
    let (postgres, without) = (render_with("state-postgres"), render_with("no-state"));
    for rendered in [&postgres, &without] {
        assert_eq!(rendered.matches("kind: PersistentVolumeClaim").count(), 1);
        assert!(!rendered.contains("claimName: state") && !rendered.contains("type: Recreate"));
    }
    assert!(postgres.contains("FISSILE_STATE_DATABASE_URL"));
    assert!(without.matches("FISSILE_STATE_ENABLED").count() == 2 && !without.contains("component: state"));
}
