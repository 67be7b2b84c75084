use fissile_wire::tls::Pem;
use tempfile::TempDir;

use super::*;
use crate::job::test_archives::{names_in, tar_of};

fn inline(bytes: &[u8]) -> Code {
    Code::Inline { bytes: bytes.to_vec().into(), sha256: Sha256::of(bytes).to_string() }
}

fn zip_holding(name: &str) -> Vec<u8> {
    let file = tempfile::NamedTempFile::new().unwrap();
    let mut packer = fissile_unpack::Packer::default();
    packer.add(name, file.path()).unwrap();
    packer.write(Cursor::new(Vec::new())).unwrap().into_inner()
}

async fn place_in(folder: &TempDir, code: &Code, keep_archive: bool) -> Result<Placed, Error> {
    let own = rcgen::generate_simple_self_signed(["test".to_owned()]).unwrap();
    let certificate = own.cert.pem().into_bytes();
    let pem = Pem { authority: certificate.clone(), certificate, key: own.signing_key.serialize_pem().into_bytes() };
    place(code, keep_archive, &folder.path().join("code"), &Credentials::new(pem).unwrap()).await
}

#[tokio::test]
async fn new_code_replaces_old_whether_file_or_folder_and_nothing_else_stays() {
    let folder = TempDir::new().unwrap();
    let target = folder.path().join("code");
    place_in(&folder, &inline(b"plain"), false).await.unwrap();
    assert_eq!(fs::read(&target).unwrap(), b"plain");

    place_in(&folder, &inline(&zip_holding("a.py")), false).await.unwrap();
    place_in(&folder, &inline(&zip_holding("b.py")), false).await.unwrap();
    assert!(target.join("b.py").is_file() && !target.join("a.py").exists());

    place_in(&folder, &inline(&zip_holding("c.py")), true).await.unwrap();
    assert_eq!(fs::read(&target).unwrap(), zip_holding("c.py"));
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
}

#[tokio::test]
async fn a_zip_of_dotnet_assemblies_also_stays_beside_its_folder() {
    let (folder, zip) = (TempDir::new().unwrap(), zip_holding("Orders.dll"));
    place_in(&folder, &inline(&zip), false).await.unwrap();
    assert!(folder.path().join("code/Orders.dll").is_file());
    assert_eq!(fs::read(folder.path().join("code.tmp")).unwrap(), zip);
}

#[tokio::test]
async fn a_tar_is_unpacked_unless_it_is_kept_and_dotnet_gets_a_zip_of_it() {
    let (folder, tar) = (TempDir::new().unwrap(), tar_of(&[("Orders.dll", "")]));
    place_in(&folder, &inline(&tar), true).await.unwrap();
    assert_eq!(fs::read(folder.path().join("code")).unwrap(), tar);

    place_in(&folder, &inline(&tar), false).await.unwrap();
    assert!(folder.path().join("code/Orders.dll").is_file());
    let beside = File::open(folder.path().join("code.tmp")).unwrap();
    assert_eq!((Format::of(&beside).unwrap(), names_in(&beside)), (Some(Format::Zip), vec!["Orders.dll".to_owned()]));
}

#[tokio::test]
async fn code_with_a_wrong_digest_or_a_damaged_zip_leaves_nothing() {
    let folder = TempDir::new().unwrap();
    let altered = Code::Inline { bytes: b"new".to_vec().into(), sha256: Sha256::of(b"old").to_string() };
    for (code, word) in [(altered, "checksum"), (inline(&zip_holding("a.py")[..40]), "damaged")] {
        let error = place_in(&folder, &code, false).await.unwrap_err();
        assert!(error.to_string().contains(word) && !error.is_transient(), "{error}");
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 0);
    }
}

#[tokio::test]
async fn one_top_folder_is_pointed_out_unless_the_entry_point_names_it() {
    let folder = TempDir::new().unwrap();
    let nested = place_in(&folder, &inline(&zip_holding("app/main.py")), false).await.unwrap();
    assert!(nested.hint("main.main").unwrap().contains("\"app\""));
    assert!(nested.hint("application.main").is_some());
    assert_eq!(nested.hint("app.main.main"), None);
    assert_eq!(place_in(&folder, &inline(&zip_holding("main.py")), false).await.unwrap().hint("x"), None);
}
