//! The gate of `spec apply --wait`, and `fn rollback`.

use fissile_e2e::{Namespace, Traffic, json, manifest};

use super::{Desk, assert_has};

#[test]
fn the_gate_refuses_code_settings_and_config_maps_that_do_not_load() {
    let namespace = Namespace::new("cli-gate");
    namespace.environment(1);
    let desk = Desk::new(&namespace);
    let good =
        format!("number = int(open('/configs/{}/limits/n').read())\ndef main(): return str(number)", namespace.name);
    let limits = |number: &str| {
        desk.write("specs/limits.yaml", manifest::config_map("limits", json!({"n": number})).to_string())
    };
    desk.write("main.py", &good);
    desk.run("spec init").ok();
    limits("1");
    desk.spec("fn create --name f --env python --code main.py --configmap limits");
    assert_has(&desk.run("spec apply --wait").ok(), &["1 ConfigMap created: limits", "1 function loaded: f"]);
    assert_eq!(desk.run("spec apply --wait").ok(), "Everything up to date.\n");

    desk.write("main.py", format!("import stripe\n{good}"));
    for _ in 0..2 {
        assert_has(
            &desk.run("spec apply --wait").refused(),
            &["function 'f' does not load", "No module named 'stripe'"],
        );
    }
    let call = desk.run("fn test --name f");
    assert_has(&call.stderr, &["this is not the answer of the newest code"]);
    assert_eq!(call.ok(), "1");

    desk.write("main.py", &good);
    limits("many");
    assert_has(&desk.run("spec apply --wait").refused(), &["invalid literal for int()"]);
    limits("2");
    desk.run("spec apply --wait").ok();
    assert_eq!(namespace.internal("f").send().ok(), "2");
}

#[test]
fn each_rollback_goes_further_back_and_builds_nothing() {
    let namespace = Namespace::new("cli-rollback");
    namespace.environment(1);
    let desk = Desk::new(&namespace);
    desk.answer_with("built");
    let path = namespace.path("f");
    desk.run(&format!("fn create --name f --env python --src main.py --entrypoint main.main --url {path} --check"))
        .ok();
    assert_has(&desk.run("fn rollback --name f").refused(), &["has served no earlier release"]);
    let route = fissile_e2e::platform::route(&path);
    route.wait_answer("built");
    let traffic = Traffic::start(&route, 2);
    for (text, timeout) in [("second", 20), ("third", 30)] {
        desk.answer_with(text);
        desk.run(&format!("fn update --name f --code main.py --fntimeout {timeout} --check")).ok();
    }
    namespace.patch("Environment", "python", json!({"spec": {"builder": null}}));

    for (text, timeout) in [("second", 20), ("built", 60)] {
        assert_has(&desk.run("fn rollback --name f").ok(), &["rolled back to release"]);
        assert_eq!(route.get().ok(), text);
        assert_eq!(namespace.get("Function", "f")["spec"]["functionTimeout"], timeout);
    }
    assert_has(&desk.run("fn rollback --name f").refused(), &["has served no earlier release"]);
    traffic.stop().assert_clean();
}

#[test]
fn inline_code_and_a_container_are_rolled_back_too() {
    let namespace = Namespace::new("cli-rollback-2017");
    namespace.environment(1);
    let desk = Desk::new(&namespace);
    let inline = |text: &str| {
        let code = manifest::literal(format!("def main(): return {text:?}"));
        manifest::object("Function", "inline", json!({"environmentName": "python", "deployment": code}))
    };
    for text in ["one", "two"] {
        namespace.apply(json!([inline(text), manifest::container_function("box", text)]));
        for function in ["inline", "box"] {
            fissile_e2e::eventually(text, || match desk.run(&format!("fn test --name {function}")).stdout {
                answer if answer == text => Ok(()),
                other => Err(other),
            });
        }
    }
    for function in ["inline", "box"] {
        desk.run(&format!("fn rollback --name {function}")).ok();
        assert_eq!(desk.run(&format!("fn test --name {function}")).ok(), "one");
    }
    namespace.apply(inline("three"));
    assert_eq!(desk.run("fn test --name inline").ok(), "three");
}
