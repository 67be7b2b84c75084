use tempfile::TempDir;

use super::*;
use crate::job::{TEST_LIMITS, test_archives::tar_of};

fn task(command: &str) -> Build {
    Build { command: command.into(), keep_archive: false, deadline_seconds: 60, cache_bytes: 100, limits: TEST_LIMITS }
}

fn prepared_work(folder: &TempDir) -> Work {
    let work = Work(folder.path().to_owned());
    fs::write(work.prepared(), "").unwrap();
    work
}

/// Builds a source that holds one script, `build.sh`, and gives the output archive.
async fn build(task: Build, script: &str) -> Result<Vec<u8>, TaskFailure> {
    build_with_cache(task, script, &mut None).await
}

/// Replaces `cache` with the one that a successful build leaves.
async fn build_with_cache(task: Build, script: &str, cache: &mut Option<Vec<u8>>) -> Result<Vec<u8>, TaskFailure> {
    let folder = TempDir::new().unwrap();
    let work = prepared_work(&folder);
    cache.iter().for_each(|archive| fs::write(work.old_cache(), archive).unwrap());
    io::Write::write_all(&mut create_file(&work.0.join("script")).unwrap(), script.as_bytes()).unwrap();
    let mut packer = Packer::default();
    packer.add("build.sh", &work.0.join("script")).unwrap();
    packer.write(File::create(work.source_archive()).unwrap()).unwrap();
    run(&task, &work).await?;
    *cache = fs::read(work.new_cache()).ok();
    Ok(fs::read(work.output_archive()).unwrap())
}

fn file_in(zip: &[u8], name: &str) -> String {
    let folder = TempDir::new().unwrap();
    let code = folder.path().join("code");
    fissile_unpack::unpack(io::Cursor::new(zip), &code, Default::default()).unwrap();
    fs::read_to_string(code.join(name)).unwrap()
}

#[tokio::test]
async fn the_command_runs_in_the_source_and_its_folder_is_packed_at_the_top() {
    let script = r#"[ "$PWD" = "$SRC_PKG" ] && mkdir "$DEPLOY_PKG" && printf "$1+$2" > "$DEPLOY_PKG/made""#;
    assert_eq!(file_in(&build(task(" sh  build.sh a b\n"), script).await.unwrap(), "made"), "a+b");
}

#[tokio::test]
async fn one_output_file_is_zipped_unless_the_archive_is_kept() {
    let script = r#"printf jar > "$DEPLOY_PKG""#;
    assert_eq!(file_in(&build(task("sh build.sh"), script).await.unwrap(), "deploy"), "jar");
    assert_eq!(build(Build { keep_archive: true, ..task("sh build.sh") }, script).await.unwrap(), b"jar");
}

#[tokio::test]
async fn each_way_to_fail_is_named() {
    let many_files = r#"mkdir "$DEPLOY_PKG" && cd "$DEPLOY_PKG" && touch a b c d e f g h i j k"#;
    for (task, script, cause, words) in [
        (task("sh build.sh"), "exit 3", Cause::Command, "status 3"),
        (task("sh build.sh"), "kill -9 $$", Cause::Command, "killed"),
        (task("sh build.sh"), "true", Cause::Command, "wrote nothing"),
        (task("sh build.sh"), r#"mkdir "$DEPLOY_PKG""#, Cause::Command, "wrote nothing"),
        (task("sh build.sh"), many_files, Cause::Archive, "limit of 10"),
        (task("make && make install"), "", Cause::Command, "without a shell"),
        (task("./absent"), "", Cause::Command, "buildcmd"),
        (Build { deadline_seconds: 0, ..task("sh build.sh") }, "sleep 600", Cause::Deadline, "deadline"),
    ] {
        let failure = build(task, script).await.unwrap_err();
        assert!(failure.cause == cause && failure.message.contains(words), "{script}: {failure:?}");
    }
}

#[test]
fn a_script_that_exists_but_is_not_found_is_explained() {
    let script = tempfile::NamedTempFile::new().unwrap();
    for (text, advice) in [("#!/bin/sh\r\n", "Windows line endings"), ("#!/bin/absent\n", "interpreter")] {
        fs::write(&script, text).unwrap();
        assert!(start_advice(script.path(), &io::ErrorKind::NotFound.into()).contains(advice));
    }
}

/// Runs `script` in the cache, and gives all that the cache's files held before.
async fn cached(script: &str, cache: &mut Option<Vec<u8>>) -> String {
    let script = format!(r#"cd "$FISSILE_BUILD_CACHE" && find . -type f | sort | xargs cat > "$DEPLOY_PKG"; {script}"#);
    file_in(&build_with_cache(task("sh build.sh"), &script, cache).await.unwrap(), "deploy")
}

#[tokio::test]
async fn the_cache_passes_from_build_to_build_and_is_packed_only_if_it_changed() {
    let mut cache = None;
    assert_eq!((cached("", &mut cache).await, &cache), (String::new(), &None));
    cached("mkdir deep && printf one > deep/a", &mut cache).await;
    // A packer would drop this, and a reader of zips skips it.
    cache.as_mut().unwrap().push(0);
    let first = cache.clone();
    assert_eq!((cached("ln deep/a ../linked", &mut cache).await, &cache), ("one".to_owned(), &first));
    cached("sleep 0.02; printf two > deep/a", &mut cache).await;
    assert_eq!(cached("rm deep/a", &mut cache).await, "two");
    assert_eq!(cache, None);
}

#[tokio::test]
async fn a_cache_that_is_damaged_too_large_or_gone_fails_no_build() {
    let mut cache = None;
    cached("printf whole > a; printf 'a line that is long enough to be damaged' > b", &mut cache).await;
    cache.as_mut().unwrap()[80] ^= 0xff;
    assert_eq!(cached("printf new > a", &mut cache).await, "");
    for script in ["printf %101s '' > a", "mkfifo pipe", r#"rm -r "$PWD""#] {
        let mut cache = cache.clone();
        assert_eq!((cached(script, &mut cache).await, cache), ("new".to_owned(), None), "{script}");
    }
}

#[tokio::test]
async fn a_tar_is_a_source_folder_too() {
    let folder = TempDir::new().unwrap();
    let work = prepared_work(&folder);
    fs::write(work.source_archive(), tar_of(&[("build.sh", r#"cp -r lib "$DEPLOY_PKG""#), ("lib/a", "a")])).unwrap();
    run(&task("sh build.sh"), &work).await.unwrap();
    assert_eq!(file_in(&fs::read(work.output_archive()).unwrap(), "a"), "a");
}
