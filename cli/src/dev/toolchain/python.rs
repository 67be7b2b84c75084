//! The Python runtime, with libraries from pip.

use std::path::{Path, PathBuf};

use anyhow::Result;
use tokio::process::Command;

use super::requirements::Requirements;
use super::{Interpreter, Launch, embedded, owned};
use crate::dev::libraries::{self, run};

const START: (&str, &str) = ("start.py", include_str!("start.py"));
const REQUIREMENTS: &str = "requirements.txt";
const QUESTION: &str = "import sys; print(sys.executable); print(*sys.version_info[:2], sep='.')";
const LIST_DEPENDENCIES: &str = "import tomllib; file = tomllib.load(open('pyproject.toml', 'rb')); \
                                 print(*file.get('project', {}).get('dependencies', []), sep='\\n')";

pub struct Python {
    interpreter: Interpreter,
    runtime: PathBuf,
    /// The runtime's, unless they are left to the interpreter's own.
    libraries: Option<PathBuf>,
}

impl Python {
    pub async fn set_up() -> Result<Self> {
        let interpreter = Interpreter::find("python3", ["-c", QUESTION], [3, 11]).await?;
        let runtime = libraries::write(&owned(&[embedded::PYTHON, &[START]].concat()))?;
        let libraries = install(&interpreter, &runtime, "the runtime").await.unwrap_or_else(|error| {
            warning!("{error:#}\nTrying the libraries that {} has.", interpreter.program.display());
            None
        });
        Ok(Self { interpreter, runtime, libraries })
    }

    pub async fn prepare(&self, code: &Path, is_source: bool) -> Result<Launch> {
        let own = if is_source { install(&self.interpreter, code, "the function").await? } else { None };
        let arguments = ["-Xutf8".into(), self.runtime.join(START.0)]
            .into_iter()
            .chain(own)
            .chain(self.libraries.clone())
            .collect();
        Ok(Launch { program: self.interpreter.program.clone(), arguments })
    }
}

/// `None` if the project asks for nothing.
async fn install(python: &Interpreter, project: &Path, owner: &str) -> Result<Option<PathBuf>> {
    if !project.join(REQUIREMENTS).is_file() && project.join("pyproject.toml").is_file() {
        let listed = run(Command::new(&python.program).args(["-Pc", LIST_DEPENDENCIES]).current_dir(project)).await?;
        std::fs::write(project.join(REQUIREMENTS), listed)?;
    }
    let requirements = Requirements::read(project, REQUIREMENTS);
    if requirements.lines.is_empty() {
        return Ok(None);
    }
    let pip = |target: &Path| {
        let mut pip = Command::new(&python.program);
        pip.args(["-Pm", "pip", "install", "--quiet", "--no-input", "--disable-pip-version-check"]);
        // In the project, where the paths in its requirements start.
        pip.args(["--requirement", REQUIREMENTS, "--target"]).arg(target).current_dir(project);
        pip
    };
    if requirements.names_own_files {
        let target = project.with_file_name("libraries");
        return libraries::install_uncached(owner, pip(&target)).await.map(|()| Some(target));
    }
    let inputs = [(REQUIREMENTS.to_owned(), requirements.lines.join("\n"))].into();
    libraries::install(&inputs, &python.identity(), owner, pip).await.map(Some)
}
