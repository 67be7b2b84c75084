//! Follows one job through its attempts: a pod each, with growing pauses between those that fail.

use std::time::Duration;

use fissile_crds::{Made, PackageJob, Verdict, build_status, conditions, reasons::InProgress};
use fissile_process::Backoff;
use k8s_openapi::jiff::{SignedDuration, Timestamp};

use super::{Blocker, Ended, Planner, Unready};
use crate::{
    build_cache,
    job::{Job, JobFailure, JobKind, Reason},
    progress::{JobPod, Progress, Stored, Wait},
};

const FIRST_PAUSE: Duration = Duration::from_secs(2);
/// Long enough for a cluster to add a node or attach a volume. Meanwhile the pod holds a permit.
const STUCK_SECONDS: i64 = 300;
/// A build that has run for this long has its source, or its agent would have given up on the store.
const FETCH_SECONDS: i64 = 40;
/// Keeps something that deletes every pod from causing a busy loop.
const DISPLACED_PAUSE_SECONDS: i64 = 2;
/// Past the kubelet's own deadline, for a pod whose node is gone.
const SILENT_NODE_SECONDS: i64 = 60;
/// Behind the wake-ups by a pod's event or a free permit.
const LOOK_AGAIN: Duration = Duration::from_secs(30);

impl<'a> Planner<'a, '_> {
    pub(super) fn attempt(&mut self, job: Job<'a>) -> Result<Made, Unready> {
        let setup = job.setup(self.settings);
        let mut record = self.plan.status.job.take().filter(|record| record.setup == setup).unwrap_or_else(|| {
            self.plan.status.buildlog.clear();
            let new_pod = self.next_pod(&job);
            let pod = self.spare_for(&job).map_or(new_pod, |spare| spare.name.clone());
            Box::new(PackageJob { setup, pod, ..PackageJob::default() })
        });
        let outcome = self.advance(&job, &mut record);
        if outcome.is_err() {
            self.plan.status.job = Some(record);
            self.has_job = true;
        }
        outcome
    }

    fn next_pod(&mut self, job: &Job<'_>) -> String {
        self.plan.status.attempts = self.plan.status.attempts.saturating_add(1);
        job.pod_name(self.seen.package, self.plan.status.attempts)
    }

    fn advance(&mut self, job: &Job<'a>, record: &mut PackageJob) -> Result<Made, Unready> {
        let (seen, kind) = (self.seen, job.kind());
        if record.pod.is_empty() {
            return Err(after_failure(record));
        }
        let named = |name: &str| seen.pods.iter().find(|pod| pod.name == name);
        // A spare may have died before its turn, or have been given an earlier source.
        if named(&record.pod).is_some_and(|pod| !self.can_do(pod, job)) {
            record.pod = self.next_pod(job);
        }
        let Some(pod) = named(&record.pod).filter(|pod| !pod.is_waiting()) else {
            return Err(self.start(job, record));
        };
        let progress = self.within_deadline(pod);
        let (state, message) = match progress {
            Progress::Succeeded(Stored { artifact, image_digest, build_cache }) => {
                let made = Made { input: job.input(), artifact, image_digest };
                if let Job::Build { recipe, .. } = job {
                    self.plan.status.build_cache =
                        build_cache.map(|cache| build_cache::record(cache, recipe.environment));
                }
                self.plan.ended = Some(Ended { pod, result: "succeeded" });
                self.plan.status.buildlog.clear();
                self.remember(made.clone());
                return Ok(made);
            }
            Progress::Failed(job_failure) => {
                let unready = self.fail(job, record, job_failure);
                self.plan.ended = Some(Ended { pod, result: if record.pod.is_empty() { "failed" } else { "retried" } });
                return Err(unready);
            }
            Progress::Displaced(why) => {
                self.plan.ended = Some(Ended { pod, result: "retried" });
                return Err(self.replace(job, record, why));
            }
            Progress::Starting(Wait::Node(why)) => {
                return Err(Unready::pending("Unschedulable", format!("pod {} has no node: {why}", pod.name)));
            }
            Progress::Starting(Wait::FailingSandbox(why)) => {
                let message = format!("pod {} cannot start: {why}", pod.name);
                return Err(Unready::pending(Reason::PodCannotStart.name(), message));
            }
            // Until a retry has shown that it fares better, the cause stays in view.
            Progress::Starting(_) if record.failures > 0 => return Err(after_failure(record)),
            Progress::Running(_) if record.failures > 0 && kind == JobKind::Download => {
                return Err(after_failure(record));
            }
            Progress::Running(since)
                if Reason::named(&record.reason) == Reason::NetworkBlocked
                    && seen.now < later(since, FETCH_SECONDS) =>
            {
                self.wake_at(later(since, FETCH_SECONDS));
                return Err(after_failure(record));
            }
            Progress::Starting(Wait::InitContainer(name)) => {
                (build_status::PENDING, format!("pod {} waits for its init container {name}", pod.name))
            }
            Progress::Starting(_) => (build_status::PENDING, format!("pod {} is starting", pod.name)),
            Progress::Running(_) => (build_status::RUNNING, format!("pod {} is at work", pod.name)),
        };
        Err(Unready(state, Verdict::no(activity(kind), message)))
    }

    fn start(&mut self, job: &Job<'a>, record: &mut PackageJob) -> Unready {
        if let Some(not_before) = record.not_before.as_ref().filter(|time| time.0 > self.seen.now) {
            self.wake_at(not_before.0);
            return after_failure(record);
        }
        self.plan.wake = Some(LOOK_AGAIN);
        let first_attempt = match &self.seen.blocker {
            Some(Blocker::JobFailure(job_failure)) => return self.fail(job, record, job_failure.clone()),
            Some(Blocker::NoPermit) => {
                let (limit, kind) = (self.settings.max_builds, job.kind().name());
                Unready::pending(
                    InProgress::Queued,
                    format!("waiting its turn: {limit} {kind}s run at once (FISSILE_MAX_BUILDS)"),
                )
            }
            None => {
                self.plan.start = Some((record.pod.clone(), job.clone()));
                Unready::pending(activity(job.kind()), format!("pod {} is starting", record.pod))
            }
        };
        if record.failures == 0 { first_attempt } else { after_failure(record) }
    }

    /// The pod's own word, or a failure if it has had its time. So nothing is `running` for ever.
    fn within_deadline(&mut self, pod: &JobPod) -> Progress {
        let lifetime = self.settings.pod_seconds() + SILENT_NODE_SECONDS;
        let (seconds, reason, what) = match &pod.progress {
            Progress::Starting(Wait::Node(why)) => {
                (STUCK_SECONDS, Reason::PodCannotStart, format!("find a node ({why})"))
            }
            Progress::Starting(Wait::FailingSandbox(why)) => {
                (STUCK_SECONDS, Reason::PodCannotStart, format!("start ({why})"))
            }
            Progress::Starting(Wait::InitContainer(name)) => {
                (lifetime, Reason::PodCannotStart, format!("get past its init container {name}"))
            }
            Progress::Starting(_) => (lifetime, Reason::PodCannotStart, "start".to_owned()),
            Progress::Running(_) => (lifetime, Reason::Interrupted, "end".to_owned()),
            ended => return ended.clone(),
        };
        let deadline = later(pod.began(), seconds);
        if self.seen.now >= deadline {
            return Progress::Failed(
                reason.because(format!("the {} pod did not {what} in {seconds} s", pod.kind.name())),
            );
        }
        self.wake_at(deadline);
        pod.progress.clone()
    }

    fn fail(&mut self, job: &Job<'_>, record: &mut PackageJob, job_failure: JobFailure) -> Unready {
        // Waiting out a store or a quota must not lengthen the pause after a pod's first failure.
        if Reason::named(&record.reason).longest_pause_seconds() != job_failure.reason.longest_pause_seconds() {
            record.failures = 0;
        }
        record.failures = record.failures.saturating_add(1);
        record.reason = job_failure.reason.name().to_owned();
        record.message = job_failure.message;
        self.plan.status.buildlog = format!("{}\n", record.message);
        (record.pod, record.not_before) = match job_failure.reason.longest_pause_seconds() {
            None => (String::new(), None),
            Some(longest) => {
                let pause = Backoff::new(FIRST_PAUSE, Duration::from_secs(longest)).after(record.failures);
                let not_before = conditions::time(self.seen.now.checked_add(pause).unwrap_or(Timestamp::MAX));
                self.wake_at(not_before.0);
                (self.next_pod(job), Some(not_before))
            }
        };
        after_failure(record)
    }

    /// Names a new pod, and counts no failure.
    fn replace(&mut self, job: &Job<'_>, record: &mut PackageJob, why: String) -> Unready {
        let not_before = conditions::time(later(self.seen.now, DISPLACED_PAUSE_SECONDS));
        self.wake_at(not_before.0);
        record.reason = Reason::Interrupted.name().to_owned();
        record.message = why;
        self.plan.status.buildlog = format!("{}\n", record.message);
        (record.pod, record.not_before) = (self.next_pod(job), Some(not_before));
        after_failure(record)
    }

    fn wake_at(&mut self, time: Timestamp) {
        self.plan.wake = Some(self.seen.now.duration_until(time).unsigned_abs());
    }
}

fn after_failure(record: &PackageJob) -> Unready {
    let reason = Reason::named(&record.reason);
    match (record.pod.is_empty(), reason) {
        (true, Reason::BuildFailed | Reason::BuildTimedOut) => {
            Unready::failed(reason.name(), format!("{}. Its output is in status.buildlog", record.message))
        }
        (true, _) => Unready::failed(reason.name(), &record.message),
        (false, _) => Unready::pending(reason.name(), format!("{}. It is being retried", record.message)),
    }
}

fn activity(kind: JobKind) -> InProgress {
    match kind {
        JobKind::Download => InProgress::Downloading,
        JobKind::Build => InProgress::Building,
    }
}

fn later(time: Timestamp, seconds: i64) -> Timestamp {
    time.checked_add(SignedDuration::from_secs(seconds)).unwrap_or(Timestamp::MAX)
}
