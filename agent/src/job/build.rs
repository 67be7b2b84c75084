//! The side of a build that runs in the user's builder image. Its output is the container's log.

use std::{
    env,
    fs::{self, File},
    io::{self, BufRead, BufReader, BufWriter, Read},
    os::unix::process::ExitStatusExt,
    path::{Path, PathBuf},
    process::{ExitStatus, Stdio},
    thread,
    time::Duration,
};

use fissile_unpack::{Format, Limits, Packer};
use fissile_wire::job::{BUILD_CACHE_VARIABLE, Build, Cause, TaskFailure};
use rustix::{
    fs::{Access, access},
    process::{Pid, Signal, kill_process_group},
};
use tokio::{process::Command, time::timeout};

use super::{Work, appearance_of, archive_failure, cache::Cache, check_archive, platform, unpack_limits};
use crate::archive::create_file;

const SHELL_SYNTAX: [char; 11] = [';', '|', '&', '`', '$', '(', ')', '<', '>', '\n', '\r'];

pub(super) async fn run(build: &Build, work: &Work) -> Result<(), TaskFailure> {
    // First, since a pod that was started ahead of its build has time for this.
    appearance_of(&work.prepared()).await;
    let cache_limits = Limits { unpacked_bytes: build.cache_bytes, entries: build.limits.entries };
    let cache = (build.cache_bytes > 0).then(|| Cache::restore(work, cache_limits)).transpose();
    let cache = cache.map_err(platform("cannot write to the pod's volume"))?;

    appearance_of(&work.source_archive()).await;
    let (source, output) = (work.0.join("source"), work.0.join("deploy"));
    place_source(build, &work.source_archive(), &source)?;

    let mut command = command(&build.command, if source.is_dir() { &source } else { &work.0 })?;
    command.env("SRC_PKG", &source).env("DEPLOY_PKG", &output);
    // The image may have no /tmp, and a UID that it does not know has no home.
    for (variable, current) in [("TMPDIR", Some(env::temp_dir())), ("HOME", env::var_os("HOME").map(PathBuf::from))] {
        if current.is_none_or(|folder| access(&folder, Access::WRITE_OK).is_err()) {
            let folder = work.0.join(format!(".{}", variable.to_lowercase()));
            fs::create_dir_all(&folder).map_err(platform("cannot write to the pod's volume"))?;
            command.env(variable, folder);
        }
    }
    command.envs(cache.iter().map(|cache| (BUILD_CACHE_VARIABLE, &cache.folder)));
    execute(command, build).await?;

    thread::scope(|scope| {
        scope.spawn(|| cache.map(Cache::save));
        pack_output(build, &output, work)
    })?;
    fs::rename(work.partial(), work.output_archive()).map_err(platform("cannot hand the output over"))
}

/// Unpacked here and not by the container that fetched it, so that the command's UID owns the files.
fn place_source(build: &Build, archive: &Path, source: &Path) -> Result<(), TaskFailure> {
    let disk = platform("cannot place the source");
    let mut file = File::open(archive).map_err(&disk)?;
    if Format::of(&file).map_err(&disk)?.is_some() {
        fissile_unpack::unpack(BufReader::new(file), source, unpack_limits(build.limits)).map_err(archive_failure)?;
    } else {
        io::copy(&mut file, &mut create_file(source).map_err(&disk)?).map_err(&disk)?;
    }
    fs::remove_file(archive).map_err(disk)
}

fn command(text: &str, folder: &Path) -> Result<Command, TaskFailure> {
    if let Some(syntax) = text.trim().chars().find(|letter| SHELL_SYNTAX.contains(letter)) {
        let message = format!("the build command holds {syntax:?}, but runs without a shell; put it in a script");
        return Err(TaskFailure::new(Cause::Command, message));
    }
    let mut words = text.split_whitespace();
    let program = words.next().ok_or_else(|| TaskFailure::new(Cause::Command, "the build command is blank"))?;
    let mut command = Command::new(if program.contains('/') { folder.join(program) } else { program.into() });
    command.args(words).current_dir(folder).stdin(Stdio::null()).process_group(0);
    // One stream for the command and the agent, since the container runtime merges two in no fixed order.
    command.stderr(io::stdout());
    Ok(command)
}

async fn execute(mut command: Command, build: &Build) -> Result<(), TaskFailure> {
    let failed = |why: String| TaskFailure::new(Cause::Command, format!("the build command {:?} {why}", build.command));
    let mut child = command.spawn().map_err(|error| {
        failed(format!("cannot start: {error}{}", start_advice(command.as_std().get_program().as_ref(), &error)))
    })?;
    let group = child.id().and_then(|id| Pid::from_raw(id.try_into().ok()?));
    let status = timeout(Duration::from_secs(build.deadline_seconds), child.wait()).await;
    // Nothing may still be writing while the output is packed. The only error is that nothing is left.
    if let Some(group) = group {
        let _ = kill_process_group(group, Signal::KILL);
    }
    let status = status.map_err(|_| {
        let message =
            format!("the build ran past its deadline of {} s (FISSILE_BUILD_SECONDS)", build.deadline_seconds);
        TaskFailure::new(Cause::Deadline, message)
    })?;
    let status = status.map_err(platform("cannot wait for the build command"))?;
    if status.success() { Ok(()) } else { Err(failed(ending(status))) }
}

fn ending(status: ExitStatus) -> String {
    match (status.code(), status.signal()) {
        (Some(code), _) => format!("exited with status {code}"),
        (_, Some(9)) => "was killed (signal 9), perhaps for lack of memory".to_owned(),
        _ => format!("was killed ({status})"),
    }
}

/// The kernel says "no such file" also of a script whose interpreter is missing.
fn start_advice(program: &Path, error: &io::Error) -> &'static str {
    let first_line = File::open(program).and_then(|file| {
        let mut line = Vec::new();
        BufReader::new(file.take(256)).read_until(b'\n', &mut line).map(|_| line)
    });
    match (error.kind(), first_line) {
        (io::ErrorKind::NotFound, Ok(line)) if line.ends_with(b"\r\n") => "; the script has Windows line endings",
        (io::ErrorKind::NotFound, Ok(_)) => "; the builder image lacks its interpreter",
        (io::ErrorKind::NotFound, Err(_)) => "; check the Package's buildcmd and the Environment's builder.command",
        (io::ErrorKind::PermissionDenied, _) => "; make it executable",
        _ => "",
    }
}

fn pack_output(build: &Build, output: &Path, work: &Work) -> Result<(), TaskFailure> {
    let disk = platform("cannot store the build's output");
    let nothing = || TaskFailure::new(Cause::Command, "the build command succeeded, but wrote nothing to $DEPLOY_PKG");
    if !output.exists() {
        return Err(nothing());
    }
    let mut file = create_file(&work.partial()).map_err(&disk)?;
    if build.keep_archive && output.is_file() {
        io::copy(&mut File::open(output).map_err(&disk)?, &mut file).map_err(&disk)?;
    } else {
        let mut packer = Packer::default().reusing(&work.old_output());
        packer.add(if output.is_dir() { "" } else { "deploy" }, output).map_err(output_failure)?;
        if packer.is_empty() {
            return Err(nothing());
        }
        io::Write::flush(&mut packer.write(BufWriter::new(&file)).map_err(output_failure)?).map_err(&disk)?;
    }
    check_archive(&file, build.limits)
}

/// A file that cannot be read is the command's doing; only failing to write is ours.
fn output_failure(error: fissile_unpack::Error) -> TaskFailure {
    let cause = if matches!(error, fissile_unpack::Error::Output(_)) { Cause::Platform } else { Cause::Archive };
    TaskFailure::new(cause, format!("cannot pack $DEPLOY_PKG: {error}"))
}

#[cfg(test)]
mod tests;
