//! A throwaway namespace, and functions in it.

use std::ops::Deref;
use std::sync::Arc;

use serde_json::{Value, json};

use crate::cluster::Turn;
use crate::{Objects, Request, Route, eventually, kubectl, manifest, platform};

/// Deleted when dropped. If the test is failing, it first prints its objects, Events and logs.
/// It has all the methods of [`Objects`].
pub struct Namespace {
    objects: Objects,
    turn: Arc<Turn>,
}

impl Namespace {
    /// A namespace whose name starts with `prefix`, for a test that can run beside others.
    pub fn new(prefix: &str) -> Self {
        Self::create(prefix, Turn::take(false))
    }

    /// For a test that disturbs the platform: no other test runs while this lives.
    /// Dropping it waits for the platform to be whole again.
    pub fn alone(prefix: &str) -> Self {
        Self::create(prefix, Turn::take(true))
    }

    fn create(prefix: &str, turn: Arc<Turn>) -> Self {
        let name = format!("{prefix}-{:06x}", fastrand::u32(..1 << 24));
        kubectl(&["create", "namespace", &name]).ok();
        let objects = Objects::of(&name);
        // No pod is admitted before this.
        objects.wait_for("serviceaccount", "default", "its creation", |_| true);
        Self { objects, turn }
    }

    /// Applies the Environment `python`. Calls wait for its pool, so this does not.
    pub fn environment(&self, pool_size: u32) {
        self.apply(manifest::environment(pool_size));
    }

    /// Applies a Package with Python `code` (a file or a zip), a Function and a route, all called `name`.
    /// Returns once the routers know the route, without having called it.
    pub fn serve(&self, name: &str, code: impl AsRef<[u8]>) -> Route {
        self.serve_with(name, code, json!({}))
    }

    /// As [`Self::serve`], with `spec` merged into the Function's.
    pub fn serve_with(&self, name: &str, code: impl AsRef<[u8]>, spec: Value) -> Route {
        let mut function = manifest::function(name);
        manifest::merge(&mut function["spec"], spec);
        self.apply(json!([manifest::package(name, code), function, manifest::route(name, &self.path(name))]));
        self.wait_routed(name)
    }

    /// `/<namespace>/<name>`: routes are shared by all namespaces, and this path by no other test.
    pub fn path(&self, name: &str) -> String {
        format!("/{}/{name}", self.name)
    }

    /// Waits until every router knows the route at [`Self::path`], which must not take TRACE. Calls no function.
    pub fn wait_routed(&self, name: &str) -> Route {
        let path = self.path(name);
        eventually(&format!("every router to know {path}"), || {
            platform::addresses("router").iter().try_for_each(|router| {
                match Request::new("TRACE", format!("http://{router}:8888{path}")).try_send()?.status {
                    405 => Ok(()),
                    status => Err(format!("{status} from {router}")),
                }
            })
        });
        platform::route(&path)
    }

    /// A signed POST to a function through the internal port. `function` may end in a subpath.
    pub fn internal(&self, function: &str) -> Request {
        platform::internal("POST", &format!("/fission-function/{}/{function}", self.name))
    }

    /// The loaded pods of a function that are not being deleted.
    pub fn function_pods(&self, function: &str) -> Vec<Value> {
        self.pods(&format!("functionName={function}"))
    }

    /// Waits until the pool of the Environment `python` holds exactly `count` ready pods, and gives them.
    pub fn wait_pool(&self, count: usize) -> Vec<Value> {
        self.wait_pods("environmentName=python,managed=true", count)
    }

    fn print_state(&self) {
        let kinds = "environments,packages,functions,httptriggers,pods,events";
        eprintln!("--- {}\n{}", self.name, self.kubectl(&["get", "--request-timeout=5s", kinds]).stdout);
        let logs = ["logs", "--request-timeout=5s", "--all-containers", "--prefix", "--ignore-errors"];
        eprintln!("{}", self.kubectl(&[&logs[..], &["--tail=20", "-l", "environmentName"]].concat()).stdout);
        let of_platform = [&logs[..], &["--tail=2000", "-l", "app.kubernetes.io/name=fissile"]].concat();
        let lines = platform::objects().kubectl(&of_platform).stdout;
        let lines: Vec<_> = lines.lines().filter(|line| line.contains(&self.name)).collect();
        eprintln!("{}", lines[lines.len().saturating_sub(20)..].join("\n"));
        // A crash that another test has caused leaves no line with this namespace.
        eprintln!("{}", platform::objects().kubectl(&["get", "--request-timeout=5s", "pods"]).stdout);
    }
}

impl Deref for Namespace {
    type Target = Objects;

    fn deref(&self) -> &Objects {
        &self.objects
    }
}

impl Drop for Namespace {
    fn drop(&mut self) {
        let failing = std::thread::panicking();
        if failing {
            self.print_state();
        }
        let _ = kubectl(&["delete", "namespace", "--wait=false", &self.name]);
        if self.turn.alone {
            // A second panic would abort the whole run and hide the first.
            let whole = std::thread::spawn(platform::wait_available).join();
            assert!(failing || whole.is_ok(), "the platform did not recover");
        }
    }
}
