//! What a function's process may touch, as a Landlock ruleset.
//!
//! Landlock can only allow, so the ruleset names everything but the volumes that hold functions' code and data. It also
//! keeps a process from signalling or tracing any other than its own children, and so from reading their memory.

use std::{
    fs, io,
    path::{Path, PathBuf},
};

use fissile_wire::runtime::{CODE_DIRECTORY, CONFIG_MAPS_DIRECTORY, SECRETS_DIRECTORY};
use landlock::{
    ABI, Access, AccessFs, CompatLevel, Compatible, Ruleset, RulesetAttr, RulesetCreated, RulesetCreatedAttr,
    RulesetError, Scope, path_beneath_rules,
};

const PRIVATE: [&str; 3] = [CODE_DIRECTORY, SECRETS_DIRECTORY, CONFIG_MAPS_DIRECTORY];
const KERNEL: [&str; 2] = ["/proc", "/sys"];
/// Programs expect to write here. The rest of the image is read-only, so that no function changes what another runs.
const SCRATCH: [&str; 2] = ["/tmp", "/var/tmp"];
/// Later versions add rights that concern no other function, such as that to `ioctl`.
const FILE_RIGHTS: ABI = ABI::V3;

/// What all functions of the pod may use.
pub struct Confinement {
    readable: Vec<PathBuf>,
    writable: Vec<PathBuf>,
}

impl Confinement {
    /// `None` if the kernel, or the container's seccomp profile, lacks what it takes.
    pub fn of_this_container() -> io::Result<Option<Self>> {
        if empty_ruleset().is_err() {
            return Ok(None);
        }
        // A link is left out, since a rule would follow it.
        let entries = fs::read_dir("/")?.flatten().filter(|entry| entry.file_type().is_ok_and(|it| !it.is_symlink()));
        let readable = entries.map(|entry| entry.path()).filter(|path| !is_within(path, &PRIVATE)).collect();
        let mut writable = volumes(&fs::read_to_string("/proc/self/mounts")?);
        writable.retain(|path| path.is_dir());
        writable.extend(SCRATCH.map(PathBuf::from));
        Ok(Some(Self { readable, writable }))
    }

    /// For a function with its own `directory`, and with these folders of data.
    pub fn ruleset(&self, directory: &Path, data: &[PathBuf]) -> io::Result<RulesetCreated> {
        let readable = path_beneath_rules(self.readable.iter().chain(data), AccessFs::from_read(FILE_RIGHTS));
        let writable = self.writable.iter().map(PathBuf::as_path).chain([directory]);
        let writable = path_beneath_rules(writable, AccessFs::from_all(FILE_RIGHTS));
        empty_ruleset().and_then(|it| it.add_rules(readable)?.add_rules(writable)).map_err(io::Error::other)
    }
}

fn empty_ruleset() -> Result<RulesetCreated, RulesetError> {
    let strict = Ruleset::default().set_compatibility(CompatLevel::HardRequirement);
    strict.handle_access(AccessFs::from_all(FILE_RIGHTS))?.scope(Scope::Signal)?.create()
}

/// `/dev`, and the volumes that the Environment mounts.
fn volumes(mount_table: &str) -> Vec<PathBuf> {
    let paths = mount_table.lines().filter_map(|row| row.split(' ').nth(1));
    let paths = paths.map(|path| PathBuf::from(path.replace("\\040", " ")));
    paths.filter(|path| path.parent().is_some() && !is_within(path, &PRIVATE) && !is_within(path, &KERNEL)).collect()
}

fn is_within(path: &Path, folders: &[&str]) -> bool {
    folders.iter().any(|folder| path.starts_with(folder))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_users_volume_is_writable_and_none_of_ours() {
        let table = "overlay / overlay rw 0 0\nproc /proc proc rw 0 0\ntmpfs /dev tmpfs rw 0 0\n\
                     a /userfunc ext4 rw 0 0\nb /secrets/extra tmpfs rw 0 0\nc /secrets-too ext4 rw 0 0\n\
                     d /my\\040data ext4 rw 0 0\ncgroup /sys/fs/cgroup cgroup2 rw 0 0\n";
        assert_eq!(volumes(table), ["/dev", "/secrets-too", "/my data"].map(PathBuf::from));
    }
}
