//! Tars, as GNU tar and Git write them.

use std::path::Path;
use std::process::Command;

use fissile_e2e::run;

use super::web::Web;
use super::*;

/// Runs `script` among `files`, and gives the file `archive` that it makes beside their folder.
fn made_by(script: &str, files: &[(&str, &str)]) -> Vec<u8> {
    let folder = tempfile::tempdir().unwrap();
    let tree = folder.path().join("tree");
    for (name, text) in files {
        std::fs::create_dir_all(tree.join(Path::new(name).parent().unwrap())).unwrap();
        std::fs::write(tree.join(name), text).unwrap();
    }
    run(Command::new("sh").args(["-ec", script]).current_dir(tree)).ok();
    std::fs::read(folder.path().join("archive")).unwrap()
}

#[test]
fn a_tar_loads_from_a_literal_or_a_url_and_an_unsafe_one_is_refused() {
    let (namespace, web) = (Namespace::new("tar"), Web::start());
    let files = [("main.py", "from lib.text import main"), ("lib/text.py", &answering("from a tar"))];
    let (plain, compressed) = (made_by("tar -cf ../archive *", &files), made_by("tar -czf ../archive .", &files));
    let escaping = made_by("ln -s /etc/hostname out; tar -czf ../archive .", &files);
    namespace.apply(json!([
        manifest::environment(1),
        package("url", json!({"deployment": {"url": web.file("/code.tar", &plain)}})),
        package("escaping", json!({"deployment": {"url": web.file("/escaping.tgz", &escaping)}})),
        manifest::package("escaping-literal", &escaping),
    ]));
    assert_eq!(namespace.serve("literal", compressed).get().ok(), "from a tar");
    assert_eq!(namespace.wait_ready("Package", "url")["status"]["contentHash"], manifest::sha256(&plain));
    assert_eq!(expose(&namespace, "url").get().ok(), "from a tar");
    for name in ["escaping", "escaping-literal"] {
        assert_mentions(&namespace.wait_reason("Package", name, "ArchiveRefused"), &["\"out\"", "/etc/hostname"]);
    }
}

#[test]
fn a_folder_of_a_git_hosts_archive_is_a_source() {
    let (namespace, web) = (Namespace::new("sub-path"), Web::start());
    let script = "git init -q; git add .; git -c user.name=test -c user.email=test@example.test commit -qm test
                  git archive --format=tar.gz --prefix=shop-3f2a/ -o ../archive HEAD";
    let commit = made_by(script, &[("broken.py", "not Python"), ("functions/cart/main.py", &answering("a commit"))]);
    let (url, sum) = (web.file("/3f2a.tar.gz", &commit), manifest::sha256(&commit));
    let source = |sub_path| json!({"source": {"url": url, "checksum": {"sum": sum}, "subPath": sub_path}});
    namespace.apply(json!([
        manifest::environment(0),
        package("cart", source("shop-3f2a/functions/cart")),
        package("lost", source("functions/cart")),
    ]));
    namespace.wait_ready("Package", "cart");
    assert_eq!(expose(&namespace, "cart").get().ok(), "a commit");
    assert_mentions(&namespace.wait_reason("Package", "lost", "ArchiveRefused"), &["functions/cart", "shop-3f2a"]);
}
