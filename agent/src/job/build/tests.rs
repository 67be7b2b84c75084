use tempfile::TempDir;

use super::*;
use crate::job::TEST_LIMITS;

fn task(command: &str) -> Build {
    Build { command: command.into(), keep_archive: false, deadline_seconds: 60, limits: TEST_LIMITS }
}

/// Builds a source that holds one script, `build.sh`, and gives the output archive.
async fn build(task: Build, script: &str) -> Result<Vec<u8>, Failure> {
    let folder = TempDir::new().unwrap();
    let work = Work(folder.path().to_owned());
    io::Write::write_all(&mut create_file(&work.0.join("script")).unwrap(), script.as_bytes()).unwrap();
    let mut packer = Packer::default();
    packer.add("build.sh", &work.0.join("script")).unwrap();
    packer.write(File::create(work.source_archive()).unwrap()).unwrap();
    run(&task, &work).await.map(|()| fs::read(work.output_archive()).unwrap())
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
