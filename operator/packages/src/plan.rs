//! Decides a Package's next status and pod. Nothing here does I/O or reads a clock.

mod attempt;
mod spares;
#[cfg(test)]
mod tests;

use std::{sync::Arc, time::Duration};

use fissile_crds::{
    Archive, Artifact, Content, Environment, Made, OciArchive, Origin, Package, PackageStatus, Validate, Verdict,
    build_status, clean_sub_path,
    conditions::{self, BUILD_SUCCEEDED, READY},
    sha256_hex,
};
use fissile_wire::store::{self, Sha256};
use k8s_openapi::jiff::Timestamp;

use crate::{
    Settings,
    job::{Job, JobFailure, Reason, Recipe},
    progress::JobPod,
};

/// Five sources with their builds.
const RECENT_LIMIT: usize = 10;
/// How often the store is asked whether it still has what a Package serves.
const RECHECK: Duration = Duration::from_secs(300);
const BUILD_PENDING: &str = "BuildPending";
const REUSED_LOG: &str = "This source was built before, and that build is used again.\n";

pub struct Seen<'a> {
    pub package: &'a Package,
    pub environment: Option<&'a Environment>,
    pub pods: &'a [Arc<JobPod>],
    /// Why the literal that the code comes from must not be unpacked.
    pub literal_fault: Option<String>,
    /// Digests that the store has said it lacks.
    pub lost: Vec<String>,
    /// What stopped the pod that an earlier plan of this pass wanted.
    pub blocker: Option<Blocker>,
    /// Whether Fission still loads this Package too.
    pub beside_fission: bool,
    pub now: Timestamp,
}

pub enum Blocker {
    NoPermit,
    JobFailure(JobFailure),
}

#[derive(Debug, Default)]
pub struct Plan<'a> {
    pub status: PackageStatus,
    /// A pod to create, or a spare to assign, by name.
    pub start: Option<(String, Job<'a>)>,
    /// A spare to create once this status is written.
    pub spare: Option<(String, Recipe<'a>)>,
    /// The results of earlier jobs that this plan counts on. If the store lacks one, plan again.
    pub relies_on: Vec<String>,
    /// The attempt whose end this status records.
    pub ended: Option<Ended<'a>>,
    pub delete: Vec<&'a JobPod>,
    pub wake: Option<Duration>,
}

#[derive(Debug)]
pub struct Ended<'a> {
    pub pod: &'a JobPod,
    pub result: &'static str,
}

/// Why there is no new code yet, with the `buildstatus` that goes with it.
struct Unready(&'static str, Verdict);

impl Unready {
    fn failed(reason: impl Into<&'static str>, message: impl Into<String>) -> Self {
        Self(build_status::FAILED, Verdict::no(reason, message))
    }

    fn pending(reason: impl Into<&'static str>, message: impl Into<String>) -> Self {
        Self(build_status::PENDING, Verdict::no(reason, message))
    }
}

pub fn plan<'a>(seen: &Seen<'a>, settings: &Settings) -> Plan<'a> {
    let old = seen.package.status.clone().unwrap_or_default();
    let plan = Plan { status: old.clone(), ..Plan::default() };
    let mut planner = Planner { seen, settings, plan, has_job: false };
    planner.forget();
    let outcome = planner.code();
    planner.report(outcome);
    let spare = planner.plan_spare();

    let mut plan = planner.plan;
    if plan.status == old {
        // Only now that the cache shows their end: a pass over an older status would miss them, and start them again.
        let kept = [old.job.as_ref().map(|job| &job.pod), spare.map(|pod| &pod.name)];
        plan.delete =
            seen.pods.iter().filter(|pod| !kept.contains(&Some(&pod.name)) && !pod.deleting).map(Arc::as_ref).collect();
    } else {
        plan.status.last_update_timestamp = Some(conditions::time(seen.now));
    }
    plan
}

struct Planner<'a, 'pass> {
    seen: &'pass Seen<'a>,
    settings: &'pass Settings,
    plan: Plan<'a>,
    /// Whether the job in status is still one that the Package needs.
    has_job: bool,
}

impl<'a> Planner<'a, '_> {
    /// Drops the last outcome if the user has asked for another.
    fn forget(&mut self) {
        let status = &mut self.plan.status;
        let we_set_pending =
            conditions::find(&status.conditions, BUILD_SUCCEEDED).is_some_and(|it| it.reason == BUILD_PENDING);
        if status.buildstatus != build_status::PENDING || we_set_pending {
            return;
        }
        // Whoever forces a build suspects the last one, or wants newer dependencies.
        status.build_cache = None;
        let had_job = status.job.take().is_some();
        if let Some(Origin::Deployment(Content::Oci(archive))) = self.seen.package.origin()
            && let Ok(image) = archive.reference()
        {
            // Also while a pull fails: the digest on record may be what the registry no longer has.
            let input = Job::Pull { archive, image, resolved: None }.input();
            status.recent.retain(|made| made.input != input);
        } else if !had_job
            && status.recent.first().is_some_and(|newest| Some(&newest.artifact) == status.artifact.as_ref())
        {
            status.recent.remove(0);
        }
    }

    fn code(&mut self) -> Result<Verdict, Unready> {
        let package = self.seen.package;
        self.plan.status.source = None;
        if let Some(invalid) = Verdict::from_problems(&package.validate()) {
            return Err(Unready(build_status::FAILED, invalid));
        }
        if !matches!(package.origin(), Some(Origin::Source(_) | Origin::Deployment(Content::Url(_) | Content::Oci(_))))
        {
            let status = &mut self.plan.status;
            (status.artifact, status.content_hash, status.buildlog) = Default::default();
        }
        if !matches!(package.origin(), Some(Origin::Source(_))) {
            self.plan.status.build_cache = None;
        }
        if let Some(fault) = &self.seen.literal_fault {
            return Err(Unready::failed(Reason::ArchiveRefused.name(), fault));
        }
        match package.origin() {
            None => Err(Unready::failed("NoCode", "it has no code; set spec.deployment or spec.source")),
            Some(Origin::Deployment(Content::Oci(archive))) => {
                let pull = self.pull(archive)?;
                self.plan.status.buildlog.clear();
                let what = format!("the code of image {} is in the store", pull.image_digest);
                Ok(self.serve(pull, &what))
            }
            Some(Origin::Deployment(Content::Literal(bytes))) => {
                self.plan.status.content_hash = sha256_hex(bytes);
                Ok(Verdict::yes("Available", "the literal is ready to load"))
            }
            Some(Origin::Deployment(Content::Url(_))) => {
                let download = self.download("deployment", &package.spec.deployment)?;
                self.plan.status.buildlog.clear();
                Ok(self.serve(download, "the archive is in the store"))
            }
            Some(Origin::Source(content)) => self.build(content),
        }
    }

    fn build(&mut self, content: Content<'a>) -> Result<Verdict, Unready> {
        let package = self.seen.package;
        let (source, download) = match content {
            Content::Literal(bytes) => (Artifact { sha256: sha256_hex(bytes), size: bytes.len() as u64 }, None),
            _ => self.download("source", &package.spec.source).map(|made| (made.artifact.clone(), Some(made)))?,
        };
        let digest = source
            .sha256
            .parse()
            .map_err(|error| Unready::failed("InvalidStatus", format!("status.recent: {error}")))?;
        self.plan.status.source = Some(source);

        let job = Job::Build { source: digest, recipe: Recipe::of(package, self.builder()?, &self.plan.status) };
        if let Some(inherited) = self.plan.status.inherited_build.take()
            && Some(inherited.generation) == package.metadata.generation
        {
            // The code that Fission ran goes on running. Another build might fail, or pick other dependencies.
            self.remember(Made { input: job.input(), artifact: inherited.artifact, ..Made::default() });
        }
        let was_newest = self.plan.status.recent.first().is_some_and(|newest| newest.input == job.input());
        let build = match self.recall(|made| made.input == job.input()) {
            Some(build) => {
                if !was_newest || self.plan.status.job.is_some() {
                    self.plan.status.buildlog = REUSED_LOG.into();
                }
                build
            }
            None => self.attempt(job)?,
        };
        download.into_iter().for_each(|download| self.remember(download));
        Ok(self.serve(build, "the source is built"))
    }

    fn builder(&self) -> Result<&'a Environment, Unready> {
        let name = self.seen.package.environment_name().unwrap_or_default();
        let missing =
            || Unready::pending("EnvironmentNotFound", format!("Environment {name} does not exist; create it"));
        let environment = self.seen.environment.ok_or_else(missing)?;
        if let Some(invalid) = Verdict::from_problems(&environment.validate()) {
            return Err(Unready::pending("EnvironmentInvalid", format!("Environment {name}: {}", invalid.message)));
        }
        if environment.builder().is_none() {
            let message = format!("Environment {name} has no builder; give it spec.builder.image, at version 2 or 3");
            return Err(Unready::failed("NoBuilder", message));
        }
        Ok(environment)
    }

    fn download(&mut self, field: &str, archive: &'a Archive) -> Result<Made, Unready> {
        let url = archive.url.as_str();
        let unusable = |why: &str| Err(Unready::failed("UnusableUrl", format!("spec.{field}.url {why}")));
        match url.split_once("://").map(|(scheme, _)| scheme.to_ascii_lowercase()).as_deref() {
            Some("archive") => {
                return unusable("names files in a spec directory; deploy that with `fissile spec apply`");
            }
            Some("store") if store::parse_url(url).is_none() => return unusable("must be store:// and a sha256"),
            _ => {}
        }
        let sha256: Option<Sha256> = archive.sha256().and_then(|sum| sum.parse().ok());
        let sub_path = clean_sub_path(&archive.sub_path);
        let whole = sha256.clone().filter(|_| sub_path.is_empty());
        let copy = self.seen.package.copy_of(archive).filter(|copy| !self.seen.lost.contains(&copy.sha256));
        // Only Fission can read its storage. A takeover has put what was there into the store.
        let stored = sha256.as_ref().filter(|_| archive.is_in_fission_storage()).map(store::url);
        let copy = copy.filter(|_| sub_path.is_empty());
        let job = Job::Download { url: stored.unwrap_or_else(|| url.to_owned()), sha256, sub_path };
        let input = job.input();
        if let Some(copy) = copy {
            self.plan.relies_on = vec![copy.sha256.clone()];
            return Ok(Made { input, artifact: copy.clone(), ..Made::default() });
        }
        // Writing down the checksum that was seen, or moving the same bytes to another URL, downloads nothing.
        let same_bytes = |made: &Made| whole.as_ref().is_some_and(|sum| sum.as_str() == made.artifact.sha256);
        match self.recall(|made| made.input == input).or_else(|| self.recall(same_bytes)) {
            Some(made) => Ok(made),
            None => self.attempt(job),
        }
    }

    /// If the store loses the code, it is pulled again by the digest of the first pull, wherever the tag is by then.
    fn pull(&mut self, archive: &'a OciArchive) -> Result<Made, Unready> {
        let image = archive.reference().map_err(|error| Unready::failed("InvalidSpec", error.to_string()))?;
        let input = Job::Pull { archive, image: image.clone(), resolved: None }.input();
        if let Some(made) = self.recall(|made| made.input == input) {
            return Ok(made);
        }
        let lost = self.plan.status.recent.iter().find(|made| made.input == input);
        let resolved = lost.and_then(|made| made.image_digest.strip_prefix("sha256:")?.parse().ok());
        self.attempt(Job::Pull { archive, image, resolved })
    }

    /// What the store lacks stays on record: it may come back, and its URL may be dead by then.
    fn recall(&mut self, wanted: impl Fn(&Made) -> bool) -> Option<Made> {
        let is_usable = |made: &&Made| wanted(made) && !self.seen.lost.contains(&made.artifact.sha256);
        let made = self.plan.status.recent.iter().find(is_usable)?.clone();
        self.plan.relies_on = vec![made.artifact.sha256.clone()];
        Some(made)
    }

    fn remember(&mut self, made: Made) {
        let recent = &mut self.plan.status.recent;
        recent.retain(|other| other.input != made.input);
        recent.insert(0, made);
        recent.truncate(RECENT_LIMIT);
    }

    fn serve(&mut self, made: Made, what: &str) -> Verdict {
        let Artifact { sha256, size } = &made.artifact;
        let verdict = Verdict::yes("Available", format!("{what}: {size} bytes with sha256 {sha256}"));
        self.plan.status.content_hash.clone_from(sha256);
        self.plan.status.artifact = Some(made.artifact.clone());
        self.plan.wake = Some(RECHECK);
        self.remember(made);
        verdict
    }

    fn report(&mut self, outcome: Result<Verdict, Unready>) {
        let (package, now, status) = (self.seen.package, self.seen.now, &mut self.plan.status);
        let is_built = matches!(package.origin(), Some(Origin::Source(_)));
        let (state, mut ready) = match outcome {
            Ok(ready) => (if is_built { build_status::SUCCEEDED } else { build_status::NONE }, ready),
            Err(Unready(state, ready)) => (state, ready),
        };
        if let Some(served) = status.artifact.as_ref().filter(|_| !ready.holds && ready.reason != "InvalidSpec") {
            self.plan.wake.get_or_insert(RECHECK);
            if !self.seen.lost.contains(&served.sha256) {
                self.plan.relies_on.push(served.sha256.clone());
                ready.message.push_str(". The last good code still serves");
            }
        }
        let built = match state {
            build_status::SUCCEEDED => Verdict::yes("BuildSucceeded", "the source is built"),
            build_status::NONE => Verdict::yes("NoBuildRequired", "the deployment needs no build"),
            build_status::RUNNING => Verdict::no("BuildRunning", &ready.message),
            build_status::FAILED => Verdict::no("BuildFailed", &ready.message),
            _ => Verdict::no(BUILD_PENDING, &ready.message),
        };
        let generation = package.metadata.generation;
        conditions::set(&mut status.conditions, READY, &ready, generation, now);
        conditions::set(&mut status.conditions, BUILD_SUCCEEDED, &built, generation, now);
        conditions::set_unsupported(&mut status.conditions, &package.unsupported(), generation, now);
        status.observed_generation = generation.unwrap_or_default();
        // Fission's cold starts would fail while Fissile downloads or builds what Fission has already.
        let fission_loads_it = self.seen.beside_fission
            && package.spec.deployment.content().is_some()
            && build_status::SETTLED.contains(&&*status.buildstatus);
        if !fission_loads_it {
            state.clone_into(&mut status.buildstatus);
        }
        status.copies.retain(|copy| [&package.spec.source.url, &package.spec.deployment.url].contains(&&copy.url));
        status.job.take_if(|_| !self.has_job);
    }
}
