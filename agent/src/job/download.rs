//! From a URL to a checked archive in the store.

use std::{
    fs::{self, File},
    io::BufReader,
};

use fissile_unpack::Format;
use fissile_wire::{
    job::{Cause, Download, Limits, Outcome, TaskFailure},
    store,
};

use super::{NamespaceStore, Work, archive_failure, check_size, platform, sub_path, unpack_limits, web};
use crate::archive::create_file;

pub(super) async fn run(task: &Download, store: &NamespaceStore, work: &Work) -> Result<Outcome, TaskFailure> {
    let (uploaded, disk) = (store::parse_url(&task.url), platform("cannot use the pod's volume"));
    let (file, sha256) = match &uploaded {
        Some(sha256) => (store.fetch(sha256, &work.partial()).await?, sha256.clone()),
        None => {
            let mut file = create_file(&work.partial()).map_err(&disk)?;
            let sha256 = web::get(&task.url, &task.network, task.limits, &mut file).await?;
            (file, sha256)
        }
    };
    let sum = task.sha256.as_ref().map_or(Ok(()), |expected| expected.expect(sha256.clone()));
    sum.map_err(|mismatch| TaskFailure::new(Cause::Checksum, mismatch))?;
    let size = file.metadata().map_err(disk)?.len();
    check_size(size, task.limits)?;

    let (sha256, size) = match check_and_cut(&file, &task.sub_path, task.limits, work)? {
        Some(part) => store.upload(&part).await?,
        None if uploaded.is_some() => (sha256, size),
        None => store.upload_as(&file, sha256).await?,
    };
    Ok(Outcome::stored(sha256, size))
}

/// Gives an archive of the `sub_path`, if there is one. It unpacks even without, because a zip's directory does not
/// show damaged content, nor all the folders that its names imply.
fn check_and_cut(file: &File, sub_path: &str, limits: Limits, work: &Work) -> Result<Option<File>, TaskFailure> {
    if Format::of(file).map_err(platform("cannot read the archive"))?.is_none() {
        let message = "subPath needs a zip, a tar or a tar.gz, and the URL gave none of these";
        return if sub_path.is_empty() { Ok(None) } else { Err(TaskFailure::new(Cause::Archive, message)) };
    }
    let folder = work.unpacked();
    let unpacked = fissile_unpack::unpack_for(BufReader::new(file), &folder, unpack_limits(limits), sub_path);
    let part = unpacked
        .map_err(archive_failure)
        .and_then(|_| (!sub_path.is_empty()).then(|| sub_path::pack(&folder, sub_path, limits, work)).transpose());
    fs::remove_dir_all(folder).ok();
    part
}

#[cfg(test)]
mod tests {
    use std::io::Cursor;

    use fissile_unpack::Packer;

    use super::*;
    use crate::job::{
        TEST_LIMITS, check_archive,
        test_archives::{names_in, tar_of},
    };

    #[test]
    fn what_would_fail_every_load_is_refused() {
        let folder = tempfile::tempdir().unwrap();
        let (work, code) = (Work(folder.path().into()), folder.path().join("code"));
        fs::write(&code, "def main(): return 'a line long enough to be damaged'").unwrap();
        let verdict = |name: &str, damage: u8| {
            let mut packer = Packer::default();
            packer.add(name, &code).unwrap();
            let mut zip = packer.write(Cursor::new(Vec::new())).unwrap().into_inner();
            zip[60] ^= damage;
            fs::write(work.partial(), zip).unwrap();
            let file = File::open(work.partial()).unwrap();
            check_archive(&file, TEST_LIMITS).unwrap();
            check_and_cut(&file, "", TEST_LIMITS, &work).map(drop).map_err(|failure| failure.cause)
        };
        assert_eq!(verdict("main.py", 0xff), Err(Cause::Archive));
        assert_eq!(verdict(&format!("{}main.py", "deep/".repeat(20)), 0), Err(Cause::Archive));
        assert_eq!(verdict("main.py", 0), Ok(()));
    }

    #[test]
    fn a_sub_path_gives_an_archive_of_its_own_or_says_what_there_is() {
        let folder = tempfile::tempdir().unwrap();
        let work = Work(folder.path().into());
        let cut = |archive: &[u8], sub_path| {
            fs::write(work.partial(), archive).unwrap();
            check_and_cut(&File::open(work.partial()).unwrap(), sub_path, TEST_LIMITS, &work).map(Option::unwrap)
        };
        let commit = tar_of(&[("shop-3f2a/README", ""), ("shop-3f2a/cart/main.py", ""), ("shop-3f2a/cart.jar", "jar")]);
        assert_eq!(names_in(&cut(&commit, "shop-3f2a/cart").unwrap()), ["main.py"]);
        assert_eq!(std::io::read_to_string(cut(&commit, "shop-3f2a/cart.jar").unwrap()).unwrap(), "jar");
        for (archive, sub_path, words) in [
            (&commit[..], "cart", r#"/ holds ["shop-3f2a"]"#),
            (&commit, "shop-3f2a/card/a", r#"/shop-3f2a holds ["README", "cart", "cart.jar"]"#),
            (b"<html>", "cart", "needs a zip"),
        ] {
            let failure = cut(archive, sub_path).unwrap_err();
            assert!(failure.cause == Cause::Archive && failure.message.contains(words), "{failure}");
        }
    }
}
