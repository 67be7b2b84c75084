//! Archives for tests.

use std::fs::File;

/// Files by name and content.
pub fn tar_of(files: &[(&str, &str)]) -> Vec<u8> {
    let mut tar = tar::Builder::new(Vec::new());
    for (name, content) in files {
        let mut header = tar::Header::new_ustar();
        header.set_size(content.len() as u64);
        header.set_mode(0o644);
        tar.append_data(&mut header, name, content.as_bytes()).unwrap();
    }
    tar.into_inner().unwrap()
}

pub fn names_in(archive: &File) -> Vec<String> {
    fissile_unpack::file_names(archive, Default::default()).unwrap()
}
