use std::time::SystemTime;

use tempfile::TempDir;

use super::*;

fn tree(names: &[&str]) -> TempDir {
    let root = tempfile::Builder::new().prefix("a [b] ü ").tempdir().unwrap();
    for name in names {
        let path = root.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, name).unwrap();
    }
    root
}

fn build(root: &TempDir, include: &[&str], exclude: &[&str]) -> Result<Bundle> {
    let owned = |patterns: &[&str]| patterns.iter().map(ToString::to_string).collect::<Vec<_>>();
    Bundle::build(root.path(), &owned(include), &owned(exclude), SingleFile::AsItIs)
}

#[test]
fn matches_go_to_the_top_and_folders_keep_what_is_below_them() {
    let root = tree(&["app/main.py", "app/.env", "app/lib/deep/a.py", "app/lib/a.pyc", "app/[id].js", "other.py"]);
    let entries = |include, exclude| build(&root, include, exclude).unwrap().entries;
    assert_eq!(entries(&["app/*.py", "other.py"], &[]), ["main.py", "other.py"]);
    assert_eq!(entries(&["app/lib"], &[]), ["lib/a.pyc", "lib/deep/a.py"]);
    assert_eq!(entries(&["app/lib/."], &[]), ["a.pyc", "deep/a.py"]);
    assert_eq!(entries(&["app/[id].js"], &[]), ["[id].js"]);
    assert_eq!(entries(&["./app/*"], &["*.pyc", "*.js", ".env"]), ["lib/deep/a.py", "main.py"]);
    assert_eq!(entries(&["app/*"], &["app/lib/deep", "lib/*.pyc", "*.js"]), [".env", "main.py"]);
    assert_eq!(entries(&["app/lib"], &["a.*", "!*.pyc"]), ["lib/a.pyc"]);
    assert_eq!(entries(&["app/*"], &["*.*", "!app/main.py"]), ["main.py"]);
}

#[test]
fn a_file_that_is_left_out_changes_nothing() {
    let sums = [&["main.py"][..], &["main.py", "main.pyc"]].map(|names| build(&tree(names), &["*"], &["*.pyc"]));
    assert_eq!(sums[0].as_ref().unwrap().sha256, sums[1].as_ref().unwrap().sha256);
}

#[test]
fn a_ready_made_zip_is_looked_into() {
    let root = tree(&["main.py", ".env"]);
    let Content::Small(zip) = build(&root, &["*"], &[]).unwrap().content else { panic!() };
    fs::write(root.path().join("app.zip"), zip).unwrap();
    assert_eq!(build(&root, &["app.zip"], &[]).unwrap().private_entries(), [".env"]);
}

#[test]
fn one_file_is_zipped_only_where_fission_zips_it() {
    let root = tree(&["main.py"]);
    assert_eq!(build(&root, &["*.py"], &[]).unwrap().sha256, Sha256::of(b"main.py"));
    let zipped =
        |name: &str| Bundle::build(root.path(), &[name.into()], &[], SingleFile::ZippedUnlessAnArchive).unwrap();
    let once = zipped("main.py");
    let Content::Small(zip) = &once.content else { panic!() };
    assert_eq!(Format::of(io::Cursor::new(zip)).unwrap(), Some(Format::Zip));
    fs::write(root.path().join("main.zip"), zip).unwrap();
    assert_eq!(zipped("main.zip").sha256, once.sha256);
}

#[test]
fn a_zip_does_not_depend_on_times_or_order() {
    let (one, other) = (tree(&["app/a.py", "app/b.py"]), tree(&["app/b.py", "app/a.py"]));
    File::open(other.path().join("app/a.py")).unwrap().set_modified(SystemTime::UNIX_EPOCH).unwrap();
    assert_eq!(
        build(&one, &["app/*"], &[]).unwrap().sha256,
        build(&other, &["app/b.py", "app/a.py"], &[]).unwrap().sha256
    );
}

#[test]
fn content_is_a_literal_below_256_kib() {
    let root = tree(&[]);
    for (size, kind) in [((256 << 10) - 1, "literal"), (256 << 10, "url")] {
        fs::write(root.path().join("code"), vec![b'#'; size]).unwrap();
        assert_eq!(build(&root, &["code"], &[]).unwrap().archive(INLINE_LIMIT).r#type, kind);
    }
}

#[test]
fn a_selection_that_cannot_be_packed_says_why() {
    let root = tree(&["a/main.py", "b/main.py"]);
    fs::write(root.path().join("empty.py"), "").unwrap();
    let refusal = |include, exclude| format!("{:#}", build(&root, include, exclude).err().unwrap());
    assert!(refusal(&["a/*", "c/*.go"], &[]).contains("no file matches 'c/*.go'"));
    assert!(refusal(&["*/main.py"], &[]).contains("b/main.py"));
    assert!(refusal(&["a/*"], &["*.py"]).contains("selects no file"));
    assert!(refusal(&["empty.py"], &[]).contains("is empty"));
}

#[test]
fn private_files_are_named_once_each() {
    let root =
        tree(&[".git/HEAD", ".git/config", ".env", ".env.example", "tls/server.key", "certifi/cacert.pem", "key.py"]);
    assert_eq!(build(&root, &["*"], &[]).unwrap().private_entries(), [".env", ".git/", "tls/server.key"]);
}
