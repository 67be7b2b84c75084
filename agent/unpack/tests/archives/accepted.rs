use super::*;

const FOLDER: Node = Node::Folder(0o755);

#[test]
fn windows_separators_make_folders() {
    let zip = zip_of(&[("lib\\", file("")), ("lib\\util.py", file("u"))]);
    Unpacked::new(&zip).holds(&[("lib", FOLDER), ("lib/util.py", file("u"))]);
}

#[test]
fn what_the_finder_adds_is_left_out() {
    let zip = zip_of(&[("app/a.py", file("a")), ("__MACOSX/app/._a.py", file("x")), (".DS_Store", file("x"))]);
    let unpacked = Unpacked::new(&zip);
    unpacked.holds(&[("app", FOLDER), ("app/a.py", file("a"))]);
    assert_eq!(unpacked.result.unwrap().top_folder.as_deref(), Some("app"));
}

#[test]
fn a_dot_prefix_and_an_entry_for_the_root_mean_the_top() {
    let unpacked = Unpacked::new(&zip_of(&[("./", FOLDER), ("/", FOLDER), ("./a.py", file("a"))]));
    unpacked.holds(&[("a.py", file("a"))]);
    assert_eq!(unpacked.result.unwrap().top_folder, None);
}

#[test]
fn names_are_utf8_with_or_without_the_flag_and_else_cp437() {
    let mut zip = zip_of(&[("größe-日本.txt", file("a"))]);
    Unpacked::new(&zip).holds(&[("größe-日本.txt", file("a"))]);
    patch_directory(&mut zip, 8, &[0, 0]);
    Unpacked::new(&zip).holds(&[("größe-日本.txt", file("a"))]);

    let mut zip = zip_of(&[("cafe", file("a"))]);
    patch_directory(&mut zip, 46, b"caf\x82");
    Unpacked::new(&zip).holds(&[("café", file("a"))]);
}

#[test]
fn zip64_and_streamed_zips_unpack() {
    let zip64 = zip_with(SimpleFileOptions::DEFAULT.large_file(true), &[("a", file("a"))]);
    Unpacked::new(&zip64).holds(&[("a", file("a"))]);

    let mut streamed = ZipWriter::new_stream(Vec::new());
    streamed.start_file("a", SimpleFileOptions::DEFAULT).unwrap();
    streamed.write_all(b"a").unwrap();
    Unpacked::new(&streamed.finish().unwrap().into_inner()).holds(&[("a", file("a"))]);
}

#[test]
fn any_uid_can_read_the_result_and_programs_stay_programs() {
    let zip = zip_of(&[
        ("private/", Node::Folder(0o700)),
        ("private/key", Node::File("k".into(), 0o400)),
        ("run", Node::File("r".into(), 0o700)),
        ("sourced", Node::File("#!/bin/sh".into(), 0o666)),
    ]);
    Unpacked::new(&zip).holds(&[
        ("private", FOLDER),
        ("private/key", file("k")),
        ("run", Node::File("r".into(), 0o755)),
        ("sourced", file("#!/bin/sh")),
    ]);
}

#[test]
fn without_modes_a_script_is_executable_and_text_is_not() {
    for (text, mode) in [("#!/bin/sh\n", 0o755), ("plain", 0o644)] {
        for attributes in [0_u32, 0x20] {
            let mut zip = zip_of(&[("build.sh", file(text))]);
            patch_directory(&mut zip, 5, &[0]);
            patch_directory(&mut zip, 38, &attributes.to_le_bytes());
            Unpacked::new(&zip).holds(&[("build.sh", Node::File(text.into(), mode))]);
        }
    }
}

#[test]
fn links_that_stay_inside_are_kept() {
    let zip = zip_of(&[("bin/tool", link("../current/tool")), ("current", link("v2")), ("v2/tool", file("t"))]);
    let unpacked = Unpacked::new(&zip);
    assert_eq!(std::fs::read_to_string(unpacked.root().join("bin/tool")).unwrap(), "t");
}

#[test]
fn of_two_entries_with_one_name_the_later_wins() {
    Unpacked::new(&zip_of(&[("a", file("earlier")), ("./a", file("later"))])).holds(&[("a", file("later"))]);
}
