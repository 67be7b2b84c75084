use std::fs;
use std::os::unix::fs::symlink;

use fissile_unpack::Packer;

use super::*;

pub fn pack(name: &str, path: &Path) -> Result<Vec<u8>, Error> {
    let mut packer = Packer::default();
    packer.add(name, path)?;
    Ok(packer.write(Cursor::new(Vec::new()))?.into_inner())
}

#[test]
fn order_times_and_private_modes_do_not_change_the_bytes() {
    let made = |names: [&str; 2], mode, age| {
        let folder = TempDir::new().unwrap();
        for name in names {
            let mut file = fs::File::create(folder.path().join(name)).unwrap();
            file.write_all(name.as_bytes()).unwrap();
            file.set_permissions(fs::Permissions::from_mode(mode)).unwrap();
            file.set_modified(std::time::UNIX_EPOCH + std::time::Duration::from_secs(age)).unwrap();
        }
        pack("", folder.path()).unwrap()
    };
    assert_eq!(made(["a", "b"], 0o600, 1_000_000_000), made(["b", "a"], 0o664, 1_700_000_000));
}

#[test]
fn a_link_to_a_file_outside_is_packed_as_the_file_and_one_to_a_folder_is_refused() {
    let scratch = TempDir::new().unwrap();
    let app = scratch.path().join("app");
    fs::create_dir(&app).unwrap();
    fs::write(scratch.path().join("shared.py"), "s").unwrap();
    symlink("../shared.py", app.join("lib.py")).unwrap();
    Unpacked::new(&pack("", &app).unwrap()).holds(&[("lib.py", file("s"))]);

    symlink("..", app.join("up")).unwrap();
    assert!(matches!(pack("", &app), Err(Error::LinkEscapes { name, .. }) if name == "up"));
}

#[test]
fn two_files_cannot_take_one_name() {
    let unpacked = Unpacked::new(&zip_of(&[("a/x", file("1")), ("b/x", file("2"))]));
    let mut packer = Packer::default();
    packer.add("x", &unpacked.root().join("a/x")).unwrap();
    packer.add("x", &unpacked.root().join("a/x")).unwrap();
    assert!(matches!(packer.add("x", &unpacked.root().join("b/x")), Err(Error::SameName { .. })));
}

#[test]
fn limits_count_a_link_that_becomes_a_file() {
    let folder = TempDir::new().unwrap();
    fs::create_dir(folder.path().join("app")).unwrap();
    fs::write(folder.path().join("shared"), "12345").unwrap();
    for (name, target) in [("a", "../shared"), ("b", "../shared"), ("c", "absent")] {
        symlink(target, folder.path().join("app").join(name)).unwrap();
    }
    let within = |unpacked_bytes, entries| {
        let mut packer = Packer::within(Limits { unpacked_bytes, entries });
        packer.add("", &folder.path().join("app")).and_then(|()| packer.write(Cursor::new(Vec::new())))
    };
    assert!(within(10, 3).is_ok());
    assert!(matches!((within(9, 3), within(10, 2)), (Err(Error::TooLarge { .. }), Err(Error::TooManyEntries { .. }))));
}

/// Packs `folder` with the help of the zip `earlier`.
pub fn pack_reusing(earlier: &[u8], folder: &Path) -> Vec<u8> {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, earlier).unwrap();
    let mut packer = Packer::default().reusing(file.path());
    packer.add("", folder).unwrap();
    packer.write(Cursor::new(Vec::new())).unwrap().into_inner()
}

#[test]
fn an_unchanged_file_is_copied_from_the_earlier_zip_and_not_compressed_again() {
    let folder = TempDir::new().unwrap();
    fs::write(folder.path().join("library"), String::from_iter((0..50_000).map(|number| number.to_string()))).unwrap();
    let mut quick = Packer::default().quick();
    quick.add("", folder.path()).unwrap();
    let earlier = quick.write(Cursor::new(Vec::new())).unwrap().into_inner();
    assert_ne!(pack("", folder.path()).unwrap().len(), earlier.len());
    assert_eq!(pack_reusing(&earlier, folder.path()).len(), earlier.len());
}

#[test]
fn a_change_that_keeps_size_and_checksum_or_only_touches_the_mode_is_packed() {
    let folder = TempDir::new().unwrap();
    let (text, script) = (folder.path().join("text"), folder.path().join("script"));
    // These two have one CRC-32.
    fs::write(&text, "plumless").unwrap();
    fs::write(&script, "true").unwrap();
    let earlier = pack("", folder.path()).unwrap();
    fs::write(&text, "buckeroo").unwrap();
    fs::set_permissions(&script, fs::Permissions::from_mode(0o755)).unwrap();
    assert_eq!(pack_reusing(&earlier, folder.path()), pack("", folder.path()).unwrap());
}

#[test]
fn an_earlier_zip_with_any_byte_damaged_gives_the_same_files() {
    let source = Unpacked::new(&zip_of(&[("a", file("some text, and some text")), ("b", file(""))]));
    let whole = pack("", &source.root()).unwrap();
    for position in 0..whole.len() {
        let mut damaged = whole.clone();
        damaged[position] ^= 0x55;
        Unpacked::new(&pack_reusing(&damaged, &source.root()))
            .holds(&[("a", file("some text, and some text")), ("b", file(""))]);
    }
}
