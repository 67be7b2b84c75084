//! This machine's `python3` or `node`, with the code of our runtime for it.

mod node;
mod python;
mod requirements;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use tokio::process::Command;
use tokio::sync::OnceCell;
use walkdir::WalkDir;

use self::node::Node;
use self::python::Python;
use super::libraries::{Files, run};
use crate::runtime::Runtime;

#[derive(Default)]
pub struct Toolchains {
    python: OnceCell<Python>,
    node: OnceCell<Node>,
}

/// What starts a runtime.
#[derive(Clone, PartialEq)]
pub struct Launch {
    program: PathBuf,
    arguments: Vec<PathBuf>,
}

impl Launch {
    pub fn command(&self) -> Command {
        let mut command = Command::new(&self.program);
        command.args(&self.arguments);
        command
    }
}

impl Toolchains {
    /// Readies `code`, which is alone in its folder. Only a source has its libraries installed.
    pub async fn prepare(&self, runtime: Runtime, code: &Path, is_source: bool) -> Result<Launch> {
        match runtime {
            Runtime::Python => self.python.get_or_try_init(Python::set_up).await?.prepare(code, is_source).await,
            Runtime::Node => self.node.get_or_try_init(Node::set_up).await?.prepare(code, is_source).await,
            Runtime::Binary => bail!("only Python and Node.js run here; start a program yourself, with PORT set"),
        }
    }
}

/// By the name of the user's `file`, or else by the script that is nearest to the top of `code`.
pub fn guess_runtime(file: Option<&Path>, code: &Path) -> Result<Runtime> {
    let of = |path: &Path| match path.extension()?.to_str()? {
        "py" => Some(Runtime::Python),
        "js" | "mjs" | "cjs" | "ts" | "mts" | "cts" => Some(Runtime::Node),
        _ => None,
    };
    let found = WalkDir::new(code).max_depth(3).into_iter().flatten();
    let scripts = found.filter_map(|found| Some((found.depth(), of(found.path())?)));
    let guess = file.and_then(of).or_else(|| Some(scripts.min()?.1));
    guess.context("only Python and Node.js run here; if it is one of them, say which with --runtime")
}

struct Interpreter {
    /// Not a version manager's wrapper, which would slow every start, and chooses by the working directory.
    program: PathBuf,
    version: String,
}

impl Interpreter {
    /// With `question` as its arguments, it prints its path and its version.
    async fn find(name: &str, question: [&str; 2], oldest: [u32; 2]) -> Result<Self> {
        let answer = run(Command::new(name).args(question)).await?;
        let (program, version) = answer.trim().split_once('\n').with_context(|| format!("{name} names no version"))?;
        let numbers: Vec<u32> = version.split('.').map_while(|number| number.parse().ok()).collect();
        let [major, minor] = oldest;
        ensure!(numbers[..] >= oldest[..], "{name} is version {version}, and {major}.{minor} or later is needed");
        Ok(Self { program: program.into(), version: version.into() })
    }

    /// Libraries that were installed for another one may not fit.
    fn identity(&self) -> String {
        format!("{} {}", self.program.display(), self.version)
    }
}

fn owned(files: &[(&str, &str)]) -> Files {
    files.iter().map(|(name, text)| ((*name).to_owned(), (*text).to_owned())).collect()
}

/// Those of `names` that `folder` has.
fn read_files(folder: &Path, names: &[&str]) -> Files {
    let read = |name: &&str| Some(((*name).to_owned(), crate::text::read(&folder.join(name)).ok()?));
    names.iter().filter_map(read).collect()
}

/// Each runtime's files by name, which the build script takes from `environments/`.
mod embedded {
    include!(concat!(env!("OUT_DIR"), "/runtimes.rs"));
}
