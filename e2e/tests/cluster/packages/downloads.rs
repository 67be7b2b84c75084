use std::io::Write;
use std::time::Duration;

use fissile_e2e::cluster::peak_kib;
use fissile_e2e::{cluster, condition, eventually, eventually_within, free_port, serve_files};

use super::web::Web;
use super::*;

fn from_url(name: &str, url: String) -> Value {
    package(name, json!({"deployment": {"type": "url", "url": url}}))
}

#[test]
fn a_url_is_downloaded_once_and_then_serves_from_the_store() {
    let (namespace, web) = (Namespace::new("download"), Web::start());
    let zip = manifest::zip(&[("./main.py", "from lib.text import main"), ("lib\\text.py", &answering("stored"))]);
    web.file("/code.zip", &zip);
    namespace.apply(from_url("once", web.answer("/latest", "302 Found\r\nlocation: /code.zip", b"")));

    let package = namespace.wait_ready("Package", "once");
    assert_eq!(package["status"]["contentHash"], manifest::sha256(&zip));
    assert_eq!((&package["status"]["buildstatus"], &package["metadata"]["generation"]), (&json!("none"), &json!(1)));

    web.answer("/code.zip", "410 Gone", b"");
    namespace.environment(0);
    assert_eq!(expose(&namespace, "once").get().ok(), "stored");
    assert_eq!(web.requests("/code.zip"), 1);
    namespace.wait_pods("fission.io/job", 0);

    let stranger = Namespace::new("download-stranger");
    stranger.apply(from_url("guess", format!("store://{}", manifest::sha256(&zip))));
    stranger.wait_reason("Package", "guess", "ArchiveMissing");
}

#[test]
fn a_bad_archive_is_refused_by_name_and_never_runs() {
    let (namespace, web) = (Namespace::new("refused"), Web::start());
    let (code, claimed) = (answering("unverified"), manifest::sha256("something else"));
    let mut altered = from_url("altered", web.file("/code.py", &code));
    altered["spec"]["deployment"]["checksum"] = json!({"type": "sha256", "sum": claimed});
    let escaping = manifest::zip(&[("main.py", &code), ("../outside.py", &code)]);
    namespace.apply(json!([
        manifest::environment(0),
        altered,
        from_url("escaping", web.file("/escaping.zip", &escaping)),
        from_url("huge", web.answer("/huge", "200 OK\r\ncontent-length: 99999999999", b"")),
        from_url("unapplied", "archive://app".into()),
        manifest::package("literal", &escaping),
    ]));

    assert_mentions(
        &namespace.wait_reason("Package", "altered", "ChecksumMismatch"),
        &["checksum", &claimed, &manifest::sha256(&code)],
    );
    assert_mentions(&namespace.wait_reason("Package", "huge", "ArchiveRefused"), &["limit of 2147483648 bytes"]);
    assert_mentions(&namespace.wait_reason("Package", "unapplied", "UnusableUrl"), &["spec apply"]);
    for name in ["escaping", "literal"] {
        assert_mentions(&namespace.wait_reason("Package", name, "ArchiveRefused"), &["../outside.py"]);
    }
    for (name, cause) in [("altered", "checksum"), ("literal", "../outside.py")] {
        let route = expose(&namespace, name);
        namespace.wait_not_ready("Function", name, cause);
        assert!(route.get().status >= 500);
    }
    assert_eq!(web.requests("/code.py"), 1);
}

#[test]
fn a_failed_download_is_named_and_retried_until_it_works() {
    let (namespace, web) = (Namespace::new("retried"), Web::start());
    namespace.apply(json!([
        from_url("missing", web.url("/later.py?token=$(hush)")),
        from_url("dead", format!("http://{}:{}/code.py", cluster::NODE, free_port())),
        from_url("short", web.answer("/short.py", "200 OK\r\ncontent-length: 100", b"def")),
    ]));
    for (name, words) in [("dead", "refused"), ("short", "cut short"), ("missing", "404")] {
        let message = namespace.wait_reason("Package", name, "DownloadFailed");
        assert!(message.contains(words) && !message.contains("hush"), "{message}");
    }
    namespace.kubectl(&["delete", "package", "dead", "short"]).ok();
    web.file("/later.py?token=$(hush)", answering("late"));
    namespace.wait_ready("Package", "missing");
}

#[test]
fn a_missed_entry_point_in_one_top_folder_is_explained() {
    let namespace = Namespace::new("top-folder");
    namespace.environment(0);
    let route = namespace.serve("nested", manifest::zip(&[("project/main.py", answering("nested"))]));
    assert!(route.get().status >= 500);
    namespace.wait_not_ready("Function", "nested", "top folder \"project\"");
}

#[test]
#[ignore = "moves a gibibyte"]
fn a_gibibyte_loads_with_the_store_and_the_agent_under_64_mib() {
    let namespace = Namespace::new("gibibyte");
    let folder = tempfile::tempdir().unwrap();
    let mut zip = zip::ZipWriter::new(std::fs::File::create(folder.path().join("large.zip")).unwrap());
    let stored = zip::write::SimpleFileOptions::default().compression_method(zip::CompressionMethod::Stored);
    zip.start_file("main.py", stored).unwrap();
    zip.write_all(b"import os\ndef main(): return str(os.path.getsize('weights'))\n").unwrap();
    zip.start_file("weights", stored).unwrap();
    (0..1024).for_each(|_| zip.write_all(&vec![7; 1 << 20]).unwrap());
    zip.finish().unwrap();
    let server = serve_files(folder.path());

    namespace.environment(1);
    namespace.apply(from_url("large", format!("http://{}/large.zip", server.address())));
    let mut downloader = 0;
    eventually_within(Duration::from_secs(600), "the download", || {
        downloader = namespace.pods("fission.io/job").iter().filter_map(peak_kib).fold(downloader, u64::max);
        let ready = condition(&namespace.get("Package", "large"), "Ready").clone();
        if ready["status"] == "True" { Ok(()) } else { Err(ready.to_string()) }
    });
    let mut function = manifest::function("large");
    function["spec"]["functionTimeout"] = json!(600);
    function["spec"]["InvokeStrategy"]["ExecutionStrategy"]["SpecializationTimeout"] = json!(600);
    namespace.apply(json!([function, manifest::route("large", &namespace.path("large"))]));
    let call = namespace.wait_routed("large").request("GET").timeout(Duration::from_secs(600));
    assert_eq!(call.send().ok(), (1 << 30).to_string());

    let agent = peak_kib(&namespace.wait_pods("functionName=large", 1)[0]).unwrap();
    let store = peak_kib(&fissile_e2e::platform::pods("store")[0]).unwrap();
    println!("peak resident KiB: download {downloader}, agent {agent}, store {store}");
    assert!([downloader, agent, store].iter().all(|peak| (1..64 << 10).contains(peak)));
}

#[test]
fn an_idle_functions_large_archive_is_unpacked_ahead_and_no_other_function_sees_it() {
    let (namespace, web) = (Namespace::new("prepared"), Web::start());
    let code = "import os\ndef main(): return [os.stat('main.py').st_ino, os.listdir('/userfunc')]";
    let noise = Vec::from_iter(std::iter::repeat_with(|| fastrand::u8(..)).take(1 << 20));
    let zip = manifest::zip(&[("main.py", code.as_bytes()), ("noise", &noise)]);
    namespace.apply(json!([manifest::environment(1), from_url("large", web.file("/code.zip", &zip))]));
    namespace.wait_ready("Package", "large");
    let route = expose(&namespace, "large");
    let inode_when_prepared = || {
        namespace.wait_pool(1);
        namespace.patch("Function", "large", json!({"spec": {"idletimeout": 1}}));
        let inode = eventually("the archive to be unpacked", || {
            let pod = namespace.wait_pool(1)[0]["metadata"]["name"].as_str().unwrap().to_owned();
            let found =
                namespace.kubectl(&["exec", &pod, "--", "stat", "-c%i", "/userfunc/.prepared/deployarchive/main.py"]);
            found.stdout.trim().parse::<u64>().map_err(|_| found.stderr)
        });
        namespace.patch("Function", "large", json!({"spec": {"idletimeout": 600}}));
        let is_current = |it: &Value| it["status"]["observedGeneration"] == it["metadata"]["generation"];
        namespace.wait_for("Function", "large", "the longer idletimeout", is_current);
        inode
    };

    route.get().ok();
    namespace.wait_pods("functionName=large", 1);
    let inode = inode_when_prepared();
    assert_eq!(route.get().json(), json!([inode, ["deployarchive"]]));

    namespace.wait_pods("functionName=large", 1);
    inode_when_prepared();
    let other = namespace.serve("other", "import os\ndef main(): return os.listdir('/userfunc')");
    assert_eq!(other.get().json(), json!(["deployarchive"]));
}
