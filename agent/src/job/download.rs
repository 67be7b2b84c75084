//! From a URL to a checked archive in the store.

use fissile_wire::{
    job::{Cause, Download, Failure, Outcome},
    store::{self, Sha256},
};

use super::{Shelf, Work, check_archive, platform, web};
use crate::archive::create_file;

pub(super) async fn run(task: &Download, shelf: &Shelf, work: &Work) -> Result<Outcome, Failure> {
    let check = |file: &std::fs::File, found: &Sha256| {
        let sum = task.sha256.as_ref().map_or(Ok(()), |expected| expected.expect(found.clone()));
        sum.map_err(|mismatch| Failure::new(Cause::Checksum, mismatch))?;
        check_archive(file, task.limits)
    };
    let disk = platform("cannot use the pod's volume");
    if let Some(sha256) = store::parse_url(&task.url) {
        let file = shelf.fetch(&sha256, &work.partial()).await?;
        check(&file, &sha256)?;
        return Ok(Outcome::Stored { sha256, size: file.metadata().map_err(disk)?.len() });
    }
    let mut file = create_file(&work.partial()).map_err(disk)?;
    let sha256 = web::get(&task.url, &task.network, task.limits, &mut file).await?;
    check(&file, &sha256)?;
    shelf.upload(&file, sha256).await
}
