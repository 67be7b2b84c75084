//! What a `requirements.txt` asks for, as far as that decides whether an earlier install still serves.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use crate::text;

const INCLUDE_FLAGS: [&str; 4] = ["--requirement", "--constraint", "-r", "-c"];

#[derive(Default)]
pub struct Requirements {
    /// With those of included lists, and with no comments.
    pub lines: Vec<String>,
    /// Wheels or projects, which can change while the lines stay the same.
    pub names_own_files: bool,
    lists: BTreeSet<PathBuf>,
}

impl Requirements {
    pub fn read(project: &Path, list: &str) -> Self {
        let mut requirements = Self::default();
        requirements.include(project, &project.join(list));
        requirements
    }

    /// A list that cannot be read is left for pip to explain.
    fn include(&mut self, project: &Path, list: &Path) {
        if !list.canonicalize().is_ok_and(|list| self.lists.insert(list)) {
            return;
        }
        let content = text::read(list).unwrap_or_default();
        let lines = content.lines().map(|line| line.split(" #").next().unwrap_or_default().trim());
        for line in lines.filter(|line| !line.is_empty() && !line.starts_with('#')) {
            self.lines.push(line.to_owned());
            match INCLUDE_FLAGS.iter().find_map(|flag| line.strip_prefix(flag)) {
                Some(name) => self.include(project, &list.with_file_name(name.trim_matches([' ', '=', '"', '\'']))),
                None => self.names_own_files |= line.split([' ', '=', '"', '\'']).any(|word| is_path(project, word)),
            }
        }
    }
}

fn is_path(project: &Path, word: &str) -> bool {
    let is_remote = word.contains("://") && !word.contains("file:");
    !word.is_empty() && !is_remote && (word.starts_with('.') || word.contains('/') || project.join(word).exists())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(files: &[(&str, &str)]) -> Requirements {
        let project = tempfile::tempdir().unwrap();
        files.iter().for_each(|(name, text)| std::fs::write(project.path().join(name), text).unwrap());
        Requirements::read(project.path(), "main.txt")
    }

    #[test]
    fn included_lists_count_once() {
        let found =
            read(&[("main.txt", "# all\n-r \"my base.txt\"\n"), ("my base.txt", "six==1.16 # old\n-rmain.txt")]);
        assert_eq!(found.lines, ["-r \"my base.txt\"", "six==1.16", "-rmain.txt"]);
        assert!(!found.names_own_files);
    }

    #[test]
    fn paths_are_told_from_names_and_urls() {
        for line in [".", "-e .[web]", "libs/cart", "cart @ file:///libs/cart", "cart.whl", "--find-links=./wheels"] {
            assert!(read(&[("main.txt", line), ("cart.whl", "")]).names_own_files, "{line}");
        }
        for line in ["six>=1.16; python_version > '3.8'", "--index-url=https://index.example/simple"] {
            assert!(!read(&[("main.txt", line)]).names_own_files, "{line}");
        }
    }
}
