use super::*;

#[test]
fn a_name_that_leaves_the_folder_is_refused_before_any_write() {
    for name in ["../up", "a/../../up", "..\\up", "/top", "\\top", "C:\\top", "__MACOSX/../../up"] {
        let unpacked = Unpacked::new(&zip_of(&[("fine", file("")), (name, file(""))]));
        unpacked.is_refused(&[&format!("{name:?}"), "leaves"]);
        assert_eq!(tree(unpacked.scratch.path()), BTreeMap::new());
    }
}

#[test]
fn a_link_that_leaves_the_folder_is_refused() {
    for target in ["/top", "../..", "../b/../../up"] {
        Unpacked::new(&zip_of(&[("a/out", link(target))])).is_refused(&["a/out", target]);
    }
}

#[test]
fn links_that_leave_only_together_are_refused() {
    let zip = zip_of(&[("a/b/top", link("../..")), ("out", link("a/b/top/.."))]);
    Unpacked::new(&zip).is_refused(&["\"out\"", "outside"]);
}

#[test]
fn nothing_is_written_through_a_link() {
    Unpacked::new(&zip_of(&[("here", link(".")), ("here/a", file(""))])).is_refused(&["here/a", "is a link"]);
    Unpacked::new(&zip_of(&[("a", link("b")), ("b", link("a"))])).is_refused(&["loops"]);
}

#[test]
fn a_file_and_a_folder_cannot_share_a_name() {
    Unpacked::new(&zip_of(&[("a", file("")), ("a/b", file(""))])).is_refused(&["\"a\"", "same name"]);
    Unpacked::new(&zip_of(&[("a/b", file("")), ("a", file(""))])).is_refused(&["\"a\"", "same name"]);
}

#[test]
fn limits_are_exact_and_named() {
    let zip = zip_of(&[("a", file("12345")), ("b", file("12345"))]);
    assert!(Unpacked::within(&zip, Limits { unpacked_bytes: 10, entries: 2 }).result.is_ok());
    Unpacked::within(&zip, Limits { unpacked_bytes: 9, entries: 2 }).is_refused(&["limit of 9 bytes"]);
    Unpacked::within(&zip, Limits { unpacked_bytes: 10, entries: 1 }).is_refused(&["entries", "limit of 1"]);
    let deep = zip_of(&[("a/b/c/d", file(""))]);
    Unpacked::within(&deep, Limits { unpacked_bytes: 10, entries: 2 }).is_refused(&["entries", "limit of 2"]);
}

#[test]
fn a_directory_that_understates_a_size_does_not_pass_the_limit() {
    let mut zip = zip_of(&[("bomb", file(&"0".repeat(1 << 20)))]);
    patch_directory(&mut zip, 24, &10_u32.to_le_bytes());
    let unpacked = Unpacked::within(&zip, Limits { unpacked_bytes: 100, entries: 1 });
    unpacked.is_refused(&["bomb", "damaged"]);
    assert!(std::fs::metadata(unpacked.root().join("bomb")).unwrap().len() <= 10);
}

#[test]
fn damage_encryption_and_rare_compression_are_named() {
    let whole = zip_of(&[("a.py", file("print()"))]);
    Unpacked::new(&whole[..whole.len() - 30]).is_refused(&["cut short"]);
    for (offset, bytes, word) in [(16, &[1, 2, 3, 4][..], "damaged"), (8, &[1], "encrypted"), (10, &[12], "Deflate")] {
        let mut zip = whole.clone();
        patch_directory(&mut zip, offset, bytes);
        Unpacked::new(&zip).is_refused(&["a.py", word]);
    }
}
