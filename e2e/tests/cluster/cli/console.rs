//! `fissile console`, in a real browser. The steps are in `console/tests/browser`.

use std::process::Command;

use fissile_e2e::{Namespace, cluster, patience, run};

use super::Desk;

/// Runs one file of steps in a namespace of its own, which has the Environment `python`.
/// The working directory has `visitor.kubeconfig`, of a user who has no rights and is named after the namespace.
fn in_a_browser(file: &str) {
    let namespace = Namespace::new(&format!("console-{file}"));
    namespace.environment(1);
    let desk = Desk::new(&namespace);
    desk.write("visitor.kubeconfig", cluster::kubeconfig_of(&namespace.name));
    let mut node = Command::new("node");
    node.arg(cluster::repository().join(format!("console/tests/browser/{file}.test.ts"))).current_dir(&desk.folder);
    node.env("FISSILE", &desk.program).env("FISSION_DEFAULT_NAMESPACE", &namespace.name);
    println!("{}", run(node.env("FISSILE_PATIENCE", patience().as_secs().to_string())).ok());
}

#[test]
fn a_function_is_created_edited_deployed_and_rolled_back_and_no_other_edit_is_lost() {
    in_a_browser("editing");
}

#[test]
fn a_failure_is_traced_from_the_overview_to_its_log_and_all_of_it_stays_text() {
    in_a_browser("debugging");
}

#[test]
fn only_the_page_with_the_link_gets_in_and_a_user_is_told_which_right_is_missing() {
    in_a_browser("access");
}

#[test]
#[ignore = "builds a Node.js and a Go function"]
fn every_template_runs_and_code_is_edited_or_explained_wherever_it_is_kept() {
    in_a_browser("sources");
}

#[test]
#[ignore = "creates two thousand objects"]
fn a_thousand_functions_are_paged_filtered_and_kept_current() {
    in_a_browser("scale");
}
