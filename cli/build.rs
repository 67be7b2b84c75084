//! Embeds the Python and Node.js runtimes and the chart, so that `fissile dev` and `takeover` work outside the checkout.

use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::{env, fs, io};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

/// The CRDs are left out, since the program derives them from their types.
const CHART: &[&str] = &["Chart.yaml", "values.yaml", "values.schema.json", "rights.yaml", "templates", "monitoring"];
const SOURCE_ENDINGS: [&str; 6] = ["py", "txt", "js", "json", "yaml", "tpl"];

fn main() -> Result<()> {
    let output = PathBuf::from(env::var("OUT_DIR")?);
    let python = constant("PYTHON", "../environments/python", &["fissile_runtime", "requirements.txt"])?;
    let node = constant("NODE", "../environments/node", &["src", "package.json", "package-lock.json"])?;
    fs::write(output.join("runtimes.rs"), python + &node)?;
    Ok(fs::write(output.join("chart.rs"), constant("CHART", "../config/helm/fissile", CHART)?)?)
}

/// The code of a list of files, each with its path under `root` and its text.
fn constant(name: &str, root: &str, parts: &[&str]) -> Result<String> {
    let (root, mut files) = (Path::new(root), Vec::new());
    for part in parts {
        println!("cargo::rerun-if-changed={}", root.join(part).display());
        collect(root.join(part), &mut files)?;
    }
    files.sort();
    let mut code = format!("pub const {name}: &[(&str, &str)] = &[\n");
    for file in files {
        writeln!(code, "({:?}, {:?}),", file.strip_prefix(root)?, fs::read_to_string(&file)?)?;
    }
    Ok(code + "];\n")
}

fn collect(path: PathBuf, files: &mut Vec<PathBuf>) -> io::Result<()> {
    if fs::metadata(&path)?.is_dir() {
        return fs::read_dir(path)?.try_for_each(|entry| collect(entry?.path(), files));
    }
    let is_source = path.extension().is_some_and(|ending| SOURCE_ENDINGS.iter().any(|it| ending == *it));
    files.extend(is_source.then_some(path));
    Ok(())
}
