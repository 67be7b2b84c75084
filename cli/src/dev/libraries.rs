//! Folders of installed libraries in the user's cache. Each is named by all that went into it, so it is made once.

use std::collections::BTreeMap;
use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Stdio;

use anyhow::{Context, Result, ensure};
use fissile_wire::store::Sha256;
use serde_json::json;
use tempfile::TempDir;
use tokio::process::Command;
use tokio::sync::Mutex;

use crate::output;
use crate::session::variable;

const OUTPUT_LINES_SHOWN: usize = 30;

/// Text by name.
pub type Files = BTreeMap<String, String>;

/// Writes `files` into a new folder, and runs the command that `installer` gives for it. `owner` is for messages.
pub async fn install(
    files: &Files,
    interpreter: &str,
    owner: &str,
    installer: impl FnOnce(&Path) -> Command,
) -> Result<PathBuf> {
    // Functions that share a Package would each install the same.
    static ONE_AT_A_TIME: Mutex<()> = Mutex::const_new(());
    let _turn = ONE_AT_A_TIME.lock().await;
    let folder = folder_for(&json!([files, interpreter]))?;
    if !folder.exists() {
        let _progress = output::spinner(format!("Installing the libraries of {owner} into {}", folder.display()));
        let staged = stage(&folder, files)?;
        run_installer(owner, installer(staged.path())).await?;
        commit(&staged, &folder)?;
    }
    Ok(folder)
}

/// For libraries that come from the function's own files, which any edit may have changed.
pub async fn install_uncached(owner: &str, installer: Command) -> Result<()> {
    let _progress = output::spinner(format!("Installing the libraries of {owner}"));
    run_installer(owner, installer).await
}

async fn run_installer(owner: &str, mut installer: Command) -> Result<()> {
    run(&mut installer).await.map(drop).with_context(|| format!("cannot install the libraries of {owner}"))
}

/// A folder that holds just `files`.
pub fn write(files: &Files) -> Result<PathBuf> {
    let folder = folder_for(&json!(files))?;
    if !folder.exists() {
        commit(&stage(&folder, files)?, &folder)?;
    }
    Ok(folder)
}

fn folder_for(inputs: &serde_json::Value) -> Result<PathBuf> {
    let cache = variable("XDG_CACHE_HOME").map(PathBuf::from).or_else(|| Some(std::env::home_dir()?.join(".cache")));
    let cache = std::path::absolute(cache.context("there is no folder for a cache; set XDG_CACHE_HOME")?)?;
    Ok(cache.join("fissile").join(&Sha256::of(inputs.to_string().as_bytes()).as_str()[..16]))
}

fn stage(folder: &Path, files: &Files) -> Result<TempDir> {
    let cache = folder.parent().unwrap_or(folder);
    let unwritable = || format!("cannot write to {} (XDG_CACHE_HOME names another place)", cache.display());
    // The files may hold a token for a private index.
    let private = |()| tempfile::Builder::new().permissions(Permissions::from_mode(0o700)).tempdir_in(cache);
    let staged = fs::create_dir_all(cache).and_then(private).with_context(unwritable)?;
    for (name, text) in files {
        let path = staged.path().join(name);
        path.parent()
            .map_or(Ok(()), fs::create_dir_all)
            .and_then(|()| fs::write(&path, text))
            .with_context(unwritable)?;
    }
    Ok(staged)
}

/// Another run may have been quicker, with the same result.
fn commit(staged: &TempDir, folder: &Path) -> Result<()> {
    let renamed = fs::rename(staged.path(), folder).or_else(|error| if folder.is_dir() { Ok(()) } else { Err(error) });
    renamed.with_context(|| format!("cannot write {}", folder.display()))
}

/// Gives a command's output. Its failure is told with the end of all that it printed.
pub async fn run(command: &mut Command) -> Result<String> {
    let program = Path::new(command.as_std().get_program()).file_name().unwrap_or_default().display().to_string();
    let ended = command.stdin(Stdio::null()).kill_on_drop(true).output().await;
    let ended = ended.with_context(|| format!("cannot run {program}"))?;
    let [output, errors] = [&ended.stdout, &ended.stderr].map(|bytes| String::from_utf8_lossy(bytes));
    let lines: Vec<_> = output.lines().chain(errors.lines()).collect();
    let end = lines[lines.len().saturating_sub(OUTPUT_LINES_SHOWN)..].join("\n");
    ensure!(ended.status.success(), "{program} failed ({}):\n{end}", ended.status);
    Ok(output.into_owned())
}
