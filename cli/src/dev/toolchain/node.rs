//! The Node.js runtime, with libraries from npm.

use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde_json::Value;
use tokio::process::Command;

use super::{Interpreter, Launch, embedded, owned, read_files};
use crate::dev::files::NODE_MODULES;
use crate::dev::libraries::{self, run};

const START: (&str, &str) = ("start.mjs", include_str!("start.mjs"));
const MANIFEST: &str = "package.json";
const LOCK_FILES: [&str; 2] = ["package-lock.json", "npm-shrinkwrap.json"];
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
        let files = read_files(code, &[MANIFEST, LOCK_FILES[0], LOCK_FILES[1], ".npmrc"]);
        let Some(manifest) = files.get(MANIFEST) else { return Ok(()) };
        let manifest: Value = serde_json::from_str(manifest).context(MANIFEST)?;
        let has_any = |field: &str| manifest[field].as_object().is_some_and(|all| !all.is_empty());
        if (has_any("dependencies") || has_any("devDependencies")) && !code.join(NODE_MODULES).exists() {
            let verb = if LOCK_FILES.iter().any(|name| files.contains_key(*name)) { "ci" } else { "install" };
            let installer = |folder: &Path| npm(folder, &[verb, "--include=dev"]);
            let installed = libraries::install(&files, &self.interpreter.identity(), "the function", installer).await?;
            symlink(installed.join(NODE_MODULES), code.join(NODE_MODULES))?;
        }
        if manifest["scripts"]["build"].is_string() {
            run(&mut npm(code, &["run", "build"])).await?;
        }
        Ok(())
    }
}

fn npm(folder: &Path, arguments: &[&str]) -> Command {
    let mut npm = Command::new("npm");
    npm.args(arguments).args(["--no-audit", "--no-fund", "--no-update-notifier"]).current_dir(folder);
    npm
}
