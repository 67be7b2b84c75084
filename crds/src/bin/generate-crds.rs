//! Writes the CustomResourceDefinitions into a folder, or with `--check` fails if they are out of date.

use std::error::Error;
use std::path::Path;
use std::process::ExitCode;
use std::{env, fs};

use fissile_crds::definitions;

const HEADER: &str = "# Generated from the types in crds/ by `make generate`. Do not edit.\n";

fn main() -> ExitCode {
    let arguments: Vec<String> = env::args().skip(1).collect();
    let outcome = match &arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["--check", folder] => generate(Path::new(folder), true),
        [folder] if !folder.starts_with('-') => generate(Path::new(folder), false),
        _ => Err("usage: generate-crds [--check] FOLDER".into()),
    };
    outcome.inspect_err(|error| eprintln!("{error}")).map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}

fn generate(folder: &Path, check_only: bool) -> Result<(), Box<dyn Error>> {
    for definition in [definitions::all(), definitions::placeholders()].concat() {
        let plural = definition["spec"]["names"]["plural"].as_str().ok_or("a definition has no plural")?;
        let path = folder.join(format!("{plural}.yaml"));
        let text = format!("{HEADER}{}", serde_saphyr::to_string(&definition)?);
        if fs::read_to_string(&path).is_ok_and(|current| current == text) {
            continue;
        }
        if check_only {
            return Err(format!("{} is out of date; run `make generate`", path.display()).into());
        }
        fs::create_dir_all(folder)
            .and_then(|()| fs::write(&path, text))
            .map_err(|error| format!("cannot write {}: {error}", path.display()))?;
    }
    Ok(())
}
