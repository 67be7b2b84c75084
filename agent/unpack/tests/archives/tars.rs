//! Tars, alone and as the layers of an image.

use fissile_unpack::{Format, Layers, file_names, inspect, unpack_for};
use flate2::{Compression, write::GzEncoder};
use tar::EntryType::{self, Char, Directory, GNULongName, Link, Regular, Symlink, XGlobalHeader, XHeader};

use super::*;

const FOLDER: Node = Node::Folder(0o755);

/// The text is a link's target, or else the content. Names are written as they are, which the library's setters refuse.
fn tar_of(entries: &[(EntryType, &str, &str)]) -> Vec<u8> {
    let mut tar = tar::Builder::new(Vec::new());
    for (kind, name, text) in entries {
        let mut header = tar::Header::new_gnu();
        let (target, content) = if matches!(kind, Symlink | Link) { (*text, "") } else { ("", *text) };
        header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
        header.as_old_mut().linkname[..target.len()].copy_from_slice(target.as_bytes());
        header.set_entry_type(*kind);
        header.set_size(content.len() as u64);
        header.set_mode(if name.ends_with(".sh") { 0o4700 } else { 0o600 });
        header.set_cksum();
        tar.append(&header, content.as_bytes()).unwrap();
    }
    tar.into_inner().unwrap()
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

fn merged(layers: &[&[(EntryType, &str, &str)]], sub_path: &str) -> Unpacked {
    let scratch = TempDir::new().unwrap();
    let root = scratch.path().join("code");
    let mut image = Layers::new(&root, Limits::default()).unwrap();
    let applied = layers.iter().try_for_each(|layer| image.apply(Cursor::new(gzip(&tar_of(layer)))));
    Unpacked { result: applied.and_then(|()| image.finish(sub_path)), scratch }
}

#[test]
fn tars_load_as_real_tools_write_them() {
    let long = "é".repeat(100);
    let tar = tar_of(&[
        (XGlobalHeader, "pax_global_header", "16 comment=3f2a\n"),
        (Directory, "./", ""),
        (Regular, "./._app", "attributes"),
        (Regular, "./app/main.py", "old"),
        (Link, "./app/main.py", "./app/main.py"),
        (Link, "./app/copy.py", "./app/main.py"),
        (Regular, "./app/main.py", "new"),
        (Regular, "./app/run.sh", ""),
        (Regular, "./app/.wh.kept", ""),
        (Symlink, "./app/start", "run.sh"),
        (Char, "./app/null", ""),
        (GNULongName, "././@LongLink", &format!("app/{long}")),
        (Regular, "app/cut", "long"),
    ]);
    let in_two_members = [gzip(&tar[..700]), gzip(&tar[700..])].concat();
    let padded = [gzip(&tar), vec![0; 900]].concat();
    for archive in [gzip(&tar), in_two_members, padded, tar] {
        let unpacked = Unpacked::new(&archive);
        unpacked.holds(&[
            ("app", FOLDER),
            ("app/main.py", file("new")),
            ("app/copy.py", file("old")),
            ("app/run.sh", Node::File(String::new(), 0o755)),
            ("app/.wh.kept", file("")),
            ("app/start", link("run.sh")),
            (&format!("app/{long}"), file("long")),
        ]);
        assert_eq!(unpacked.result.unwrap().top_folder.as_deref(), Some("app"));
        assert!(file_names(Cursor::new(archive), Limits::default()).unwrap().contains(&"app/start".to_owned()));
    }
}

#[test]
fn other_files_are_no_archives() {
    let text = format!("{}ustar  \n{}", "#".repeat(257), "#".repeat(300));
    for content in [Vec::new(), text.clone().into(), gzip(text.as_bytes()), gzip(b"")] {
        assert_eq!(Format::of(Cursor::new(content)).unwrap(), None);
    }
}

#[test]
fn a_tar_is_refused_for_what_a_zip_is() {
    let huge_name = "a".repeat(1 << 20);
    for (entries, words) in [
        (&[(Regular, "../up", "")][..], "leaves"),
        (&[(Regular, "/top", "")], "leaves"),
        (&[(Symlink, "out", "/top")], "outside"),
        (&[(Symlink, "a/b/top", "../.."), (Symlink, "out", "a/b/top/..")], "outside"),
        (&[(Link, "out", "../up")], "outside"),
        (&[(Symlink, "here", ".."), (Regular, "here/a", "")], "is a link"),
        (&[(XHeader, "x", "22 GNU.sparse.major=1\n"), (Regular, "holes", "")], "sparse"),
        (&[(GNULongName, "././@LongLink", &huge_name), (Regular, "a", "")], "over 256 KiB"),
    ] {
        let tar = gzip(&tar_of(entries));
        let unpacked = Unpacked::new(&tar);
        unpacked.is_refused(&[words]);
        assert!(
            tree(unpacked.scratch.path()).iter().all(|(path, node)| path.starts_with("code") && *node != link(".."))
        );
        assert!(inspect(Cursor::new(tar), Limits::default()).unwrap_err().to_string().contains(words));
    }
    Unpacked::new(&tar_of(&[(Link, "a", "absent")])).is_refused(&["hard link"]);
}

#[test]
fn limits_count_hard_links_and_what_is_left_out() {
    let tar = tar_of(&[(Regular, "a", "12345"), (Link, "b", "a"), (Regular, ".DS_Store", "12345")]);
    assert!(Unpacked::within(&tar, Limits { unpacked_bytes: 15, entries: 3 }).result.is_ok());
    Unpacked::within(&tar, Limits { unpacked_bytes: 14, entries: 3 }).is_refused(&["limit of 14 bytes"]);
    Unpacked::within(&tar, Limits { unpacked_bytes: 15, entries: 2 }).is_refused(&["entries", "limit of 2"]);
}

#[test]
fn damage_anywhere_in_a_tar_gz_is_named_or_harmless() {
    let tar = tar_of(&[(Regular, "a", &"text ".repeat(300))]);
    Unpacked::new(&tar[..1000]).is_refused(&["cut short"]);
    let whole = gzip(&tar);
    for at in 2..whole.len() {
        Unpacked::new(&whole[..at]).is_refused(&["damaged"]);
        let mut altered = whole.clone();
        altered[at] ^= 0x55;
        match Unpacked::new(&altered) {
            unpacked if unpacked.result.is_ok() => unpacked.holds(&[("a", file(&"text ".repeat(300)))]),
            unpacked => unpacked.is_refused(&[]),
        }
    }
}

#[test]
fn upper_layers_replace_and_white_out_lower_ones_but_not_themselves() {
    let lower = [
        (Regular, "gone/a", ""),
        (Symlink, "gone/link", "a"),
        (Regular, "opaque/old", ""),
        (Symlink, "opaque/link", "/top"),
        (Regular, "was-folder/a", ""),
        (Regular, "was-file", ""),
        (Symlink, "was-link", "gone"),
        (Regular, "joined/a", ""),
    ];
    let upper = [
        (Regular, ".wh.gone", ""),
        (Regular, "opaque/new", ""),
        (Regular, "opaque/.wh..wh..opq", ""),
        (Symlink, "was-folder", "joined"),
        (Directory, "was-file", ""),
        (Regular, "was-link", "file"),
        (Directory, "joined", ""),
        (Regular, "joined/b", ""),
    ];
    merged(&[&lower, &[], &upper], "").holds(&[
        ("opaque", FOLDER),
        ("opaque/new", file("")),
        ("was-folder", link("joined")),
        ("was-file", FOLDER),
        ("was-link", file("file")),
        ("joined", FOLDER),
        ("joined/a", file("")),
        ("joined/b", file("")),
    ]);
    merged(&[&lower, &[(Regular, ".wh..wh..opq", ""), (Regular, "a", "")]], "").holds(&[("a", file(""))]);
    merged(&[&lower, &[(Regular, ".wh...", "")]], "").is_refused(&["whiteout"]);
}

#[test]
fn only_links_that_the_sub_path_uses_must_stay_inside() {
    let base = [(Symlink, "etc/mtab", "/proc/mounts"), (Symlink, "srv", "/"), (Regular, "app/a", "")];
    merged(&[&base], "app").holds(&[("etc", FOLDER), ("app", FOLDER), ("app/a", file(""))]);
    merged(&[&base], "").is_refused(&["etc/mtab"]);
    merged(&[&base], "srv/app").is_refused(&["\"srv\""]);
    merged(&[&base, &[(Symlink, "app/b", "../srv/top")]], "app").is_refused(&["app/b"]);
    let scratch = TempDir::new().unwrap();
    unpack_for(Cursor::new(tar_of(&base)), &scratch.path().join("code"), Limits::default(), "app").unwrap();
}
