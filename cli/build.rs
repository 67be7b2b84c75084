//! Embeds the Python and Node.js runtimes, so that `fissile dev` works outside the checkout.

use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::{env, fs, io};

const RUNTIMES: [(&str, &str, &[&str]); 2] = [
    ("PYTHON", "python", &["fissile_runtime", "requirements.txt"]),
    ("NODE", "node", &["src", "package.json", "package-lock.json"]),
];

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut code = String::new();
    for (constant, folder, parts) in RUNTIMES {
        let (root, mut files) = (Path::new("../environments").join(folder), Vec::new());
        for part in parts {
            println!("cargo::rerun-if-changed={}", root.join(part).display());
            collect(root.join(part), &mut files)?;
        }
        files.sort();
        writeln!(code, "pub const {constant}: &[(&str, &str)] = &[")?;
        for file in files {
            writeln!(code, "({:?}, {:?}),", file.strip_prefix(&root)?, fs::read_to_string(&file)?)?;
        }
        writeln!(code, "];")?;
    }
    Ok(fs::write(Path::new(&env::var("OUT_DIR")?).join("runtimes.rs"), code)?)
}

fn collect(path: PathBuf, files: &mut Vec<PathBuf>) -> io::Result<()> {
    if fs::metadata(&path)?.is_dir() {
        return fs::read_dir(path)?.try_for_each(|entry| collect(entry?.path(), files));
    }
    let is_source = path.extension().is_some_and(|ending| ["py", "txt", "js", "json"].iter().any(|it| ending == *it));
    files.extend(is_source.then_some(path));
    Ok(())
}
