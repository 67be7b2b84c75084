//! Whatever the bytes, unpacking does not panic, stays inside its folder and its limits, and never blames the disk.
#![no_main]

use std::{io::Cursor, os::unix::fs::PermissionsExt};

use fissile_unpack::{FILE_MODE, Limits, PROGRAM_MODE, unpack};

const LIMITS: Limits = Limits { unpacked_bytes: 1 << 20, entries: 64 };

libfuzzer_sys::fuzz_target!(|zip: &[u8]| {
    let scratch = tempfile::tempdir().unwrap();
    let root = scratch.path().canonicalize().unwrap().join("code");
    let result = unpack(Cursor::new(zip), &root, LIMITS);
    if let Err(error) = &result {
        assert!(!error.is_transient(), "{error}");
    }
    let mut written = 0;
    for found in walkdir::WalkDir::new(root.parent().unwrap()).min_depth(1) {
        let found = found.unwrap();
        let (path, metadata) = (found.path(), found.metadata().unwrap());
        assert!(path.starts_with(&root), "{path:?} was written outside");
        assert!(path.canonicalize().map_or(true, |real| real.starts_with(&root)), "{path:?} leads outside");
        written += if metadata.is_file() { metadata.len() } else { 0 };
        if result.is_ok() && !metadata.is_symlink() {
            assert!([FILE_MODE, PROGRAM_MODE].contains(&(metadata.permissions().mode() & 0o7777)));
        }
    }
    assert!(written <= LIMITS.unpacked_bytes);
});
