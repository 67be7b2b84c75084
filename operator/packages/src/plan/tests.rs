//! The planner against a small model of the cluster and the store.

mod spares;

use std::collections::BTreeSet;

use fissile_controller::Key;
use fissile_crds::{ArchiveCopy, Code, InheritedBuild, PackageSpec};
use k8s_openapi::jiff::SignedDuration;
use proptest::{prelude::*, test_runner::RngSeed};
use serde_json::json;

use super::*;
use crate::{
    job::JobKind,
    progress::{Progress, Stored, Wait},
    spare::Spare,
};

#[derive(Clone)]
struct World {
    package: Package,
    environment: Option<Environment>,
    settings: Settings,
    /// Each with what it stores if it succeeds.
    pods: Vec<(Arc<JobPod>, Stored)>,
    stored: BTreeSet<String>,
    started: usize,
    /// The cache or the image's digest that the last job was given.
    given: Option<String>,
    beside_fission: bool,
    has_room_for_spares: bool,
    now: Timestamp,
}

fn url(url: &str) -> Archive {
    Archive { url: url.into(), ..Archive::default() }
}

fn literal(text: &str) -> Archive {
    Archive::from_literal(text.into())
}

impl World {
    fn building(source: Archive) -> Self {
        let spec: PackageSpec =
            serde_json::from_value(json!({ "environment": { "name": "e" }, "source": source })).unwrap();
        let environment = json!({ "version": 3, "runtime": { "image": "r" }, "builder": { "image": "b" } });
        Self {
            package: Package::new(&format!("{}.a", "p".repeat(39)), spec),
            environment: Some(Environment::new("e", serde_json::from_value(environment).unwrap())),
            settings: Settings::defaults(),
            pods: Vec::new(),
            stored: BTreeSet::new(),
            started: 0,
            given: None,
            beside_fission: false,
            has_room_for_spares: false,
            now: Timestamp::UNIX_EPOCH,
        }
    }

    /// One pass, stopped after at most so many writes. Gives the number made.
    fn pass(&mut self, most: usize) -> usize {
        let before = self.clone();
        let pods: Vec<_> = before.pods.iter().map(|(pod, _)| pod.clone()).collect();
        let (package, environment) = (&before.package, before.environment.as_ref());
        let mut seen = Seen {
            package,
            environment,
            pods: &pods,
            literal_fault: None,
            lost: Vec::new(),
            blocker: None,
            beside_fission: self.beside_fission,
            now: self.now,
        };
        let plan = loop {
            let plan = plan(&seen, &self.settings);
            match plan.relies_on.iter().find(|sha256| !self.stored.contains(*sha256)).cloned() {
                Some(sha256) => seen.lost.push(sha256),
                None => break plan,
            }
        };
        let mut writes = 0;
        let mut may_write = || (writes < most).then(|| writes += 1).is_some();
        if let Some((name, job)) = plan.start.filter(|_| may_write()) {
            let mut pod = self.new_pod(name, job.kind());
            if let (Some(waiting), Job::Build { source, .. }) =
                (self.pods.iter().position(|(it, _)| it.name == pod.name), &job)
            {
                pod = Arc::unwrap_or_clone(self.pods.remove(waiting).0);
                let Some(Spare::Waiting { recipe, .. }) = pod.spare else { panic!("{pod:?} is started twice") };
                pod.spare = Some(Spare::Assigned { recipe, source: source.clone(), at: self.now });
            }
            let artifact = |of: String| Artifact { sha256: sha256_hex(of.as_bytes()), size: 1 };
            let (mut stored, fresh) =
                (Stored { artifact: artifact(job.input()), ..Stored::default() }, artifact(pod.name.clone()));
            self.given = match job {
                Job::Download { .. } => None,
                Job::Pull { resolved, .. } => {
                    stored.image_digest = format!("sha256:{}", fresh.sha256);
                    resolved.map(|sha256| format!("sha256:{sha256}"))
                }
                Job::Build { recipe, .. } => {
                    stored.build_cache = Some(fresh);
                    recipe.cache.map(|sha256| sha256.to_string())
                }
            };
            self.pods.push((pod.into(), stored));
            self.started += 1;
        }
        if self.package.status.as_ref() != Some(&plan.status) && may_write() {
            self.package.status = Some(plan.status);
            if let Some((name, recipe)) = plan.spare.filter(|_| self.has_room_for_spares) {
                let spare = Spare::Waiting { recipe: recipe.fingerprint(&self.settings), resource_version: "1".into() };
                self.pods.push((
                    JobPod { spare: Some(spare), ..self.new_pod(name, JobKind::Build) }.into(),
                    Stored::default(),
                ));
            }
        }
        for gone in plan.delete.into_iter().filter(|_| may_write()) {
            self.pods.retain(|(pod, _)| pod.name != gone.name);
        }
        writes
    }

    fn new_pod(&self, name: String, kind: JobKind) -> JobPod {
        assert!(name.len() <= 63 && !name.contains("--") && !name.contains('.'), "{name}");
        JobPod {
            uid: name.clone(),
            name,
            package: Key::of(&self.package),
            kind,
            created: self.now,
            deleting: false,
            progress: Progress::Running(self.now),
            spare: None,
            placement: Default::default(),
            labels: Default::default(),
            secrets: Default::default(),
        }
    }

    fn settle(&mut self) -> &mut Self {
        assert!((0..5).any(|_| self.pass(usize::MAX) == 0), "it keeps writing: {:#?}", self.package.status);
        self
    }

    fn end_pods(&mut self, failure: Option<Reason>) -> &mut Self {
        for (pod, stored) in self.pods.iter_mut().filter(|(pod, _)| pod.is_at_work()) {
            self.stored.extend(failure.is_none().then(|| stored.artifact.sha256.clone()));
            let failed = failure.map(|reason| Progress::Failed(reason.because("the cause")));
            Arc::make_mut(pod).progress = failed.unwrap_or(Progress::Succeeded(stored.clone()));
        }
        self
    }

    fn pods_become(&mut self, progress: Progress) -> &mut Self {
        for (pod, _) in self.pods.iter_mut().filter(|(pod, _)| pod.is_at_work()) {
            Arc::make_mut(pod).progress = progress.clone();
        }
        self
    }

    fn message(&mut self) -> String {
        conditions::find(&self.status().conditions, READY).unwrap().message.clone()
    }

    fn succeed(&mut self) -> &mut Self {
        self.settle().end_pods(None).settle().end_pods(None).settle()
    }

    fn fail(&mut self, reason: Reason) -> &mut Self {
        self.settle().end_pods(Some(reason)).settle()
    }

    fn wait(&mut self, seconds: i64) -> &mut Self {
        self.now += SignedDuration::from_secs(seconds);
        self
    }

    fn status(&mut self) -> &mut PackageStatus {
        self.package.status.get_or_insert_default()
    }

    fn builder(&mut self) -> &mut fissile_crds::Builder {
        &mut self.environment.as_mut().unwrap().spec.builder
    }

    fn served(&self) -> Option<String> {
        self.package.code().ok().as_ref().map(Code::sha256)
    }

    #[track_caller]
    fn shows(&mut self, buildstatus: &str, reason: &str, started: usize) {
        let status = self.status().clone();
        let ready = conditions::find(&status.conditions, READY).unwrap();
        assert_eq!((&*status.buildstatus, &*ready.reason, self.started), (buildstatus, reason, started));
    }
}

#[test]
fn a_deployment_serves_beside_a_source_unless_it_is_in_fissions_storage() {
    let mut world = World::building(literal("source"));
    world.package.spec.deployment = literal("code");
    world.settle().shows("none", "Available", 0);
    world.package.spec.deployment = url("http://storagesvc.fission/v1/archive?id=1");
    world.succeed().shows("succeeded", "Available", 1);
}

/// A Package that Fission has built, as a takeover leaves it. Gives the digest of that build.
fn inherited() -> (World, String) {
    let [source, deployment] = ["1", "2"].map(|id| url(&format!("http://storagesvc.fission/v1/archive?id={id}")));
    let copies = [&source, &deployment].map(|archive| ArchiveCopy {
        url: archive.url.clone(),
        artifact: Artifact { sha256: sha256_hex(archive.url.as_bytes()), size: 1 },
    });
    let (mut world, built) = (World::building(source), copies[1].artifact.clone());
    (world.package.spec.deployment, world.package.metadata.generation) = (deployment, Some(2));
    world.stored.extend(copies.iter().map(|copy| copy.artifact.sha256.clone()));
    world.status().copies = copies.into();
    world.status().inherited_build = Some(InheritedBuild { generation: 2, artifact: built.clone() });
    (world, built.sha256)
}

#[test]
fn fissions_build_serves_until_the_source_changes_or_a_build_is_asked_for() {
    let (mut world, built) = inherited();
    world.settle().shows("succeeded", "Available", 0);
    assert_eq!(world.served().unwrap(), built);

    let (mut forced, (mut edited_early, _)) = (world.clone(), inherited());
    forced.status().buildstatus = "pending".into();
    world.package.spec.source = literal("new");
    edited_early.package.metadata.generation = Some(3);
    for mut world in [world, forced, edited_early] {
        world.succeed().shows("succeeded", "Available", 1);
        assert_ne!(world.served().unwrap(), built);
    }
}

#[test]
fn a_url_of_fissions_storage_is_served_from_its_copy_or_else_by_its_checksum() {
    let (mut world, built) = inherited();
    world.package.spec.source = Archive::default();
    world.settle().shows("none", "Available", 0);
    assert_eq!((world.served().unwrap(), world.status().copies.len()), (built.clone(), 1));

    world.package.status = None;
    world.package.spec.deployment.checksum.sum = built.clone();
    world.pass(usize::MAX);
    let stored = Job::Download { url: format!("store://{built}"), sha256: built.parse().ok(), sub_path: String::new() };
    assert_eq!(world.pods[0].0.name, stored.pod_name(&world.package, 1));
}

#[test]
fn beside_fission_a_download_leaves_the_package_loadable() {
    let mut world = World::building(Archive::default());
    (world.package.spec.deployment, world.beside_fission) = (url("http://files/a"), true);
    world.status().buildstatus = "none".into();
    world.settle().shows("none", "Downloading", 1);
    world.succeed().shows("none", "Available", 1);
}

#[test]
fn the_last_good_build_serves_and_going_back_builds_nothing() {
    let mut world = World::building(url("http://files/a"));
    world.succeed().shows("succeeded", "Available", 2);
    let first = world.served().unwrap();

    world.package.spec.source = literal("broken");
    world.fail(Reason::BuildFailed).wait(86_400).settle().shows("failed", "BuildFailed", 3);
    assert_eq!(world.served().unwrap(), first);
    world.package.spec.source = literal("mended");
    world.succeed().shows("succeeded", "Available", 4);
    assert_ne!(world.served().unwrap(), first);

    world.package.spec.source = url("http://files/a");
    world.settle().shows("succeeded", "Available", 4);
    assert_eq!((world.served().unwrap(), world.pods.len()), (first, 0));
}

#[test]
fn a_new_command_or_image_or_pending_builds_again_but_downloads_nothing() {
    let mut world = World::building(url("http://files/a"));
    world.succeed().package.spec.buildcmd = "make".into();
    world.succeed().shows("succeeded", "Available", 3);
    world.builder().image = "newer".into();
    world.succeed().shows("succeeded", "Available", 4);
    world.status().buildstatus = "pending".into();
    world.fail(Reason::BuildFailed).shows("failed", "BuildFailed", 5);
    world.status().buildstatus = "pending".into();
    world.succeed().shows("succeeded", "Available", 6);
}

#[test]
fn new_builder_settings_retry_a_failed_build_and_leave_a_good_one() {
    let mut world = World::building(literal("a"));
    world.fail(Reason::BuildFailed).builder().container = Some(Box::default());
    world.succeed().shows("succeeded", "Available", 2);
    world.builder().container = None;
    world.settle().shows("succeeded", "Available", 2);
}

#[test]
fn a_passing_fault_is_retried_with_growing_pauses_and_stays_in_view() {
    let mut world = World::building(url("http://files/a"));
    for (before, pause) in [2, 4, 8, 16, 32, 64, 128, 256, 300, 300].into_iter().enumerate() {
        world.fail(Reason::DownloadFailed).wait(pause - 1).settle().shows("pending", "DownloadFailed", before + 1);
        world.wait(1).settle().shows("pending", "DownloadFailed", before + 2);
    }
    world.succeed().shows("succeeded", "Available", 12);
}

#[test]
fn an_outage_does_not_lengthen_the_pause_after_a_later_fault() {
    let mut world = World::building(literal("a"));
    for _ in 0..10 {
        world.fail(Reason::StoreUnavailable).wait(30);
    }
    world.fail(Reason::Interrupted).wait(2).settle().shows("running", "Building", 12);
}

#[test]
fn evictions_count_as_no_failure_and_lengthen_no_pause() {
    let mut world = World::building(literal("a"));
    for pods in 1..10 {
        world.settle().pods_become(Progress::Displaced("evicted".into())).settle().shows(
            "pending",
            "Interrupted",
            pods,
        );
        world.wait(2).settle().shows("running", "Building", pods + 1);
    }
    assert_eq!(world.status().job.as_ref().unwrap().failures, 0);
}

#[test]
fn a_slow_init_container_is_named_and_waited_for() {
    let mut world = World::building(literal("a"));
    world.settle().pods_become(Progress::Starting(Wait::InitContainer("migrate".into())));
    world.wait(600).settle().shows("pending", "Building", 1);
    assert!(world.message().contains("init container migrate"));
}

#[test]
fn a_pod_that_cannot_mount_a_volume_says_so_and_gives_up_its_permit() {
    let mut world = World::building(literal("a"));
    world.settle().pods_become(Progress::Starting(Wait::FailingSandbox("no secret".into())));
    for (seconds, pods) in [(0, 1), (300, 0)] {
        world.wait(seconds).settle().shows("pending", "PodCannotStart", 1);
        assert_eq!((world.message().contains("no secret"), world.pods.len()), (true, pods));
    }
}

#[test]
fn a_blocked_network_stays_in_view_until_a_retry_has_its_source() {
    let mut world = World::building(literal("a"));
    world.fail(Reason::NetworkBlocked).wait(2).settle().wait(30).settle().shows("pending", "NetworkBlocked", 2);
    world.wait(10).settle().shows("running", "Building", 2);
}

#[test]
fn a_pod_whose_node_is_silent_is_not_running_for_ever() {
    let mut world = World::building(literal("a"));
    world.settle().wait(2700).settle().shows("running", "Building", 1);
    world.wait(60).settle().shows("pending", "Interrupted", 1);
    assert!(world.pods.is_empty());
}

#[test]
fn writing_down_the_checksum_that_was_seen_downloads_nothing() {
    let mut world = World::building(Archive::default());
    world.package.spec.deployment = url("http://files/a");
    world.succeed().package.spec.deployment.checksum.sum = world.status().content_hash.clone();
    world.settle().shows("none", "Available", 1);
}

#[test]
fn another_sub_path_of_the_same_bytes_is_another_download() {
    let mut world = World::building(Archive::default());
    world.package.spec.deployment = url("http://files/a");
    world.succeed().package.spec.deployment.checksum.sum = world.status().content_hash.clone();
    for (sub_path, started) in [("cart", 2), ("./cart/", 2), ("till", 3), (".", 3)] {
        world.package.spec.deployment.sub_path = sub_path.into();
        world.succeed().shows("none", "Available", started);
    }
}

#[test]
fn a_tag_is_resolved_once_even_if_the_store_loses_its_code() {
    let mut world = World::building(Archive::default());
    world.package.spec.deployment.oci =
        Some(Box::new(OciArchive { image: "r.example/cart:3".into(), ..OciArchive::default() }));
    world.fail(Reason::PullRefused).shows("pending", "PullRefused", 1);
    world.package.spec.deployment.oci.as_mut().unwrap().image_pull_secrets.push(Default::default());
    world.package.spec.deployment.oci.as_mut().unwrap().image_pull_secrets[0].name = "login".into();
    world.succeed().wait(86_400).settle().shows("none", "Available", 2);
    let digest = world.status().recent[0].image_digest.clone();
    assert!(world.message().contains(&digest) && world.served().is_some() && world.given.is_none());

    world.stored.clear();
    assert_eq!(world.succeed().given, Some(digest));
    world.status().buildstatus = "pending".into();
    world.succeed().shows("none", "Available", 4);
    assert_eq!(world.given, None);

    world.stored.clear();
    world.fail(Reason::ArchiveRefused).status().buildstatus = "pending".into();
    assert_eq!(world.succeed().given, None, "a forced pull follows the tag also after a failed one");
}

#[test]
fn a_build_gets_the_last_good_cache_unless_it_is_forced_or_has_another_image() {
    let mut world = World::building(literal("a"));
    let cache = world.succeed().status().build_cache.clone().map(|cache| cache.artifact.sha256);
    world.package.spec.source = literal("broken");
    world.fail(Reason::BuildFailed).package.spec.source = literal("b");
    assert!(cache.is_some() && world.succeed().given == cache);

    world.status().buildstatus = "pending".into();
    assert_eq!(world.succeed().given, None);
    world.builder().image = "newer".into();
    assert_eq!(world.succeed().given, None);
    world.package.spec.deployment = literal("code");
    assert_eq!(world.settle().status().build_cache, None);
}

#[test]
fn what_the_store_has_lost_is_made_again() {
    let mut world = World::building(url("http://files/a"));
    world.succeed().stored.clear();
    world.succeed().shows("succeeded", "Available", 4);
}

#[test]
fn archives_that_come_back_serve_again_though_their_url_has_died() {
    let mut world = World::building(url("http://files/a"));
    let stored = std::mem::take(&mut world.succeed().stored);
    world.settle().end_pods(Some(Reason::DownloadFailed)).settle().shows("pending", "DownloadFailed", 3);
    world.stored = stored;
    world.settle().shows("succeeded", "Available", 3);
}

#[test]
fn code_that_the_store_has_lost_is_not_said_to_serve() {
    let mut world = World::building(literal("good"));
    world.succeed().package.spec.source = literal("bad");
    world.settle().end_pods(Some(Reason::BuildFailed));
    let serves = |world: &mut World| {
        conditions::find(&world.settle().status().conditions, READY).unwrap().message.contains("still serves")
    };
    assert!(serves(&mut world));
    world.stored.clear();
    assert!(!serves(&mut world));
}

#[test]
fn what_cannot_be_built_says_why() {
    let mut world = World::building(url("archive://app"));
    world.settle().shows("failed", "UnusableUrl", 0);
    world.package.spec.source = literal("a");
    world.builder().image.clear();
    world.settle().shows("failed", "NoBuilder", 0);
    world.environment = None;
    world.settle().shows("pending", "EnvironmentNotFound", 0);
}

#[test]
fn the_input_of_a_build_is_named_as_in_the_first_release() {
    let mut world = World::building(literal("a"));
    let text = format!(r#"["build","{}","/build","b",false]"#, sha256_hex(b"a"));
    assert_eq!(world.succeed().status().recent[0].input, sha256_hex(text.as_bytes())[..32]);
}

#[derive(Clone, Debug)]
enum Event {
    Source(Archive),
    Deployment(Archive),
    Image(&'static str),
    Rebuild,
    PodsEnd(Option<Reason>),
    PodsVanish,
    PodsEvicted,
    StoreWiped,
    Wait(i64),
    Pass(usize),
}

fn events() -> impl Strategy<Value = Vec<Event>> {
    use proptest::sample::select;
    let archives = || select(vec![literal("a"), literal("b"), url("http://files/a"), url("http://files/b")]);
    let event = prop_oneof![
        2 => archives().prop_map(Event::Source),
        1 => prop_oneof![archives(), Just(Archive::default())].prop_map(Event::Deployment),
        1 => select(vec!["b", "c"]).prop_map(Event::Image),
        1 => select(vec![Event::Rebuild, Event::PodsVanish, Event::PodsEvicted, Event::StoreWiped]),
        4 => select(vec![None, None, Some(Reason::Interrupted), Some(Reason::BuildFailed)]).prop_map(Event::PodsEnd),
        1 => (0..3000_i64).prop_map(Event::Wait),
        8 => (0..4_usize).prop_map(Event::Pass),
    ];
    proptest::collection::vec(event, 0..40)
}

fn after(events: Vec<Event>) -> World {
    go_through(World::building(literal("a")), events)
}

fn go_through(mut world: World, events: Vec<Event>) -> World {
    for event in events {
        match event {
            Event::Source(archive) => world.package.spec.source = archive,
            Event::Deployment(archive) => world.package.spec.deployment = archive,
            Event::Image(image) => world.builder().image = image.into(),
            Event::Rebuild => world.status().buildstatus = "pending".into(),
            Event::PodsEnd(failure) => _ = world.end_pods(failure),
            Event::PodsVanish => world.pods.clear(),
            Event::PodsEvicted => _ = world.pods_become(Progress::Displaced("evicted".into())),
            Event::StoreWiped => world.stored.clear(),
            Event::Wait(seconds) => _ = world.wait(seconds),
            Event::Pass(most) => _ = world.pass(most),
        }
    }
    world
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 300, rng_seed: RngSeed::Fixed(4), failure_persistence: None, ..ProptestConfig::default()
    })]

    #[test]
    fn a_stop_after_any_write_ends_in_the_same_state(events in events()) {
        let mut whole = after(events);
        let mut stopped = whole.clone();
        prop_assert!((0..50).any(|_| stopped.pass(1) == 0));
        whole.settle();
        prop_assert_eq!((&stopped.package.status, &stopped.pods), (&whole.package.status, &whole.pods));
        prop_assert!(whole.pods.len() <= 1);
    }

    #[test]
    fn whatever_came_before_a_rebuild_serves_what_a_new_package_would(events in events()) {
        let mut world = after(events);
        let mut new = World { pods: Vec::new(), ..world.clone() };
        new.package.status = None;
        world.succeed().wait(300).succeed().status().buildstatus = "pending".into();
        prop_assert!(world.succeed().served().is_some());
        prop_assert_eq!(world.served(), new.succeed().served());
        prop_assert!(world.pods.is_empty() && world.status().job.is_none());
    }
}
