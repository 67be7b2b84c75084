//! The Node.js runtime, with libraries from npm.

use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde_json::{Map, Value};
use tokio::process::Command;

use super::{Interpreter, Launch, embedded, owned, read_files};
use crate::dev::files::NODE_MODULES;
use crate::dev::libraries::{self, run};

const START: (&str, &str) = ("start.mjs", include_str!("start.mjs"));
const MANIFEST: &str = "package.json";
const LOCK_FILES: [&str; 2] = ["package-lock.json", "npm-shrinkwrap.json"];
const DEPENDENCY_FIELDS: [&str; 3] = ["dependencies", "devDependencies", "optionalDependencies"];
const QUESTION: &str = "console.log(process.execPath); console.log(process.versions.node)";

/// As in the image, if this Node.js knows them.
const TYPESCRIPT_FLAGS: [&str; 2] = ["--experimental-transform-types", "--disable-warning=ExperimentalWarning"];

pub struct Node {
    interpreter: Interpreter,
    /// With its libraries, which Node.js looks for only beside the code that imports them.
    runtime: PathBuf,
    flags: &'static [&'static str],
}

impl Node {
    pub async fn set_up() -> Result<Self> {
        let interpreter = Interpreter::find("node", ["-e", QUESTION], [20, 0]).await?;
        let files = owned(&[embedded::NODE, &[START]].concat());
        let installer = |folder: &Path| npm(folder, &["ci", "--omit=dev", "--ignore-scripts"]);
        let runtime = libraries::install(&files, &interpreter.identity(), "the runtime", installer).await?;
        let tried = run(Command::new(&interpreter.program).args(TYPESCRIPT_FLAGS).arg("--version")).await;
        Ok(Self { interpreter, runtime, flags: if tried.is_ok() { &TYPESCRIPT_FLAGS } else { &[] } })
    }

    pub async fn prepare(&self, code: &Path, is_source: bool) -> Result<Launch> {
        // As in the image, a function may import the runtime's libraries.
        symlink(self.runtime.join(NODE_MODULES), code.with_file_name(NODE_MODULES))?;
        if is_source {
            self.build(code).await?;
        }
        let arguments = self.flags.iter().map(PathBuf::from).chain([self.runtime.join(START.0)]).collect();
        Ok(Launch { program: self.interpreter.program.clone(), arguments })
    }

    async fn build(&self, code: &Path) -> Result<()> {
        let mut files = read_files(code, &[MANIFEST, LOCK_FILES[0], LOCK_FILES[1], ".npmrc"]);
        let Some(manifest) = files.get(MANIFEST) else { return Ok(()) };
        let mut manifest: Map<String, Value> = serde_json::from_str(manifest).context(MANIFEST)?;
        let scripts = manifest.remove("scripts").unwrap_or_default();
        let verb = if LOCK_FILES.iter().any(|name| files.contains_key(*name)) { "ci" } else { "install" };
        let installer = |folder: &Path| npm(folder, &[verb, "--include=dev"]);
        let scripts_to_run: &[&str] = if code.join(NODE_MODULES).exists() {
            &["build"]
        } else if needs_own_files(&manifest, &scripts) {
            // npm runs `prepare` itself here.
            libraries::install_uncached("the function", installer(code)).await?;
            &["build"]
        } else {
            if versions(&manifest).next().is_some() {
                // Without the scripts, which would miss the source in the cache's folder.
                files.insert(MANIFEST.to_owned(), Value::Object(manifest).to_string());
                let installed =
                    libraries::install(&files, &self.interpreter.identity(), "the function", installer).await?;
                symlink(installed.join(NODE_MODULES), code.join(NODE_MODULES))?;
            }
            &["prepare", "build"]
        };
        for script in scripts_to_run.iter().filter(|name| scripts[name].is_string()) {
            run(&mut npm(code, &["run", script])).await?;
        }
        Ok(())
    }
}

fn versions(manifest: &Map<String, Value>) -> impl Iterator<Item = &str> {
    let lists = DEPENDENCY_FIELDS.iter().filter_map(|field| manifest.get(*field)?.as_object());
    lists.flat_map(Map::values).filter_map(Value::as_str)
}

/// Whether what gets installed depends on more than the manifest and its lock.
fn needs_own_files(manifest: &Map<String, Value>, scripts: &Value) -> bool {
    let is_path = |version: &str| ["file:", "link:", ".", "/"].iter().any(|start| version.starts_with(start));
    manifest.contains_key("workspaces")
        || versions(manifest).any(is_path)
        || ["preinstall", "install", "postinstall"].iter().any(|name| scripts[name].is_string())
}

fn npm(folder: &Path, arguments: &[&str]) -> Command {
    let mut npm = Command::new("npm");
    npm.args(arguments).args(["--no-audit", "--no-fund", "--no-update-notifier"]).current_dir(folder);
    npm
}
