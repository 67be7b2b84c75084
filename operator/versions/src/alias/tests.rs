use std::{sync::Arc, time::Duration};

use fissile_crds::{AliasCanary, FunctionAlias, FunctionVersion, Object, Verdict, conditions};
use k8s_openapi::jiff::Timestamp;
use serde_json::{Value, json};

use super::plan::{Seen, plan};

struct World {
    alias: FunctionAlias,
    versions: Vec<Arc<FunctionVersion>>,
    is_canary_running: bool,
    now: Timestamp,
}

fn digest(sequence: usize) -> String {
    format!("sha256:{}", (sequence % 2).to_string().repeat(64))
}

impl World {
    /// An alias that serves the first of three versions.
    fn new() -> Self {
        let version = |sequence| {
            let spec = json!({ "functionName": "f", "sequence": sequence, "packageDigest": digest(sequence) });
            let object = json!({ "metadata": { "name": format!("f-v{sequence}") }, "spec": spec, "status": {} });
            serde_json::from_value(object).unwrap()
        };
        let mut world = Self {
            alias: FunctionAlias::new("prod", Default::default()),
            versions: (1..=3).map(version).collect(),
            is_canary_running: false,
            now: Timestamp::UNIX_EPOCH,
        };
        assert_eq!(world.edit(json!({ "version": "f-v1" })), ("Resolved".into(), "f-v1:100".into()));
        world
    }

    fn edit(&mut self, mut spec: Value) -> (String, String) {
        spec["functionName"] = "f".into();
        self.alias.spec = serde_json::from_value(spec).unwrap();
        *self.alias.metadata.generation.get_or_insert(0) += 1;
        self.pass()
    }

    fn set_pods(&mut self, sequence: usize, pods: u32) -> (String, String) {
        Arc::make_mut(&mut self.versions[sequence - 1]).status.as_mut().unwrap().pods = pods;
        self.pass()
    }

    /// The reason of `Ready`, and where calls go.
    fn pass(&mut self) -> (String, String) {
        let Self { versions, is_canary_running, .. } = self;
        let seen = Seen { has_function: true, versions, environments: &[], is_canary_running: *is_canary_running };
        self.alias.status = Some(plan(&self.alias, &seen, self.now).status);
        assert_eq!(Some(plan(&self.alias, &seen, self.now).status), self.alias.status, "a second pass writes");
        let served = self.alias.served().unwrap();
        let shares: Vec<_> = served.shares().map(|(name, share)| format!("{name}:{share}")).collect();
        (conditions::find(self.alias.conditions(), "Ready").unwrap().reason.clone(), shares.join(" "))
    }

    fn set_canary(&mut self, weight: i32) -> String {
        let (old_version, new_version, replaces) = ("f-v1".into(), "f-v2".into(), self.alias.edit_mark());
        let canary = AliasCanary { name: "c".into(), old_version, new_version, weight, replaces };
        self.alias.status.as_mut().unwrap().canary = Some(canary);
        self.pass().1
    }
}

#[test]
fn an_alias_moves_once_the_new_version_has_as_many_pods_or_has_had_time() {
    let mut world = World::new();
    world.set_pods(1, 3);
    assert_eq!(world.edit(json!({ "version": "f-v2" })), ("Loading".into(), "f-v1:100".into()));
    assert_eq!(world.alias.status.as_ref().unwrap().pending_versions, [("f-v2".into(), 3)].into());
    assert_eq!(world.set_pods(2, 1).1, "f-v1:100");
    world.now += Duration::from_secs(10);
    assert_eq!(world.pass(), ("Resolved".into(), "f-v2:100".into()));
    assert_eq!(Vec::from_iter(world.alias.former_versions()), ["f-v1"]);
}

#[test]
fn a_version_that_is_missing_or_does_not_load_gets_no_call() {
    let mut world = World::new();
    assert_eq!(world.edit(json!({ "version": "f-v9" })), ("VersionNotFound".into(), "f-v1:100".into()));
    let status = Arc::make_mut(&mut world.versions[1]).status.as_mut().unwrap();
    conditions::set(&mut status.conditions, "Ready", &Verdict::no("LoadFailed", "no stripe"), None, world.now);
    world.now += Duration::from_secs(60);
    let split = json!({ "version": "f-v1", "secondaryVersion": "f-v2", "weight": 80 });
    assert_eq!(world.edit(split), ("VersionFailed".into(), "f-v1:100".into()));
    assert!(world.alias.conditions()[0].message.ends_with("no stripe"));
}

#[test]
fn a_change_of_weight_needs_no_load_and_adds_no_history() {
    let mut world = World::new();
    let split = |weight| json!({ "version": "f-v1", "secondaryVersion": "f-v2", "weight": weight });
    world.edit(split(80));
    assert_eq!(world.set_pods(2, 1).1, "f-v1:80 f-v2:20");
    world.set_pods(2, 0);
    assert_eq!(world.edit(split(30)).1, "f-v1:30 f-v2:70");
    assert_eq!(world.alias.former_versions().count(), 0);
}

#[test]
fn a_digest_leads_to_the_newest_version_that_has_it() {
    let mut world = World::new();
    world.set_pods(3, 1);
    assert_eq!(world.edit(json!({ "packageDigest": digest(1) })).1, "f-v3:100");
    let unknown = format!("sha256:{}", "a".repeat(64));
    assert_eq!(world.edit(json!({ "packageDigest": unknown })), ("DigestUnmatched".into(), "f-v3:100".into()));
}

#[test]
fn what_a_canary_has_finished_lasts_until_an_edit_and_what_it_has_not_goes_with_it() {
    let mut world = World::new();
    (1..=2).for_each(|sequence| drop(world.set_pods(sequence, 1)));
    world.is_canary_running = true;
    assert_eq!(world.set_canary(40), "f-v1:60 f-v2:40");
    world.is_canary_running = false;
    assert_eq!(world.pass().1, "f-v1:100");
    assert!(world.alias.canary().is_none());

    assert_eq!(world.set_canary(100), "f-v2:100");
    assert_eq!(world.edit(json!({ "version": "f-v1" })).1, "f-v1:100");
}
