use proptest::collection::{btree_map, vec};
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;

use super::*;

/// Few distinct parts, so that entries and links meet.
fn paths(parts: &'static [&'static str]) -> impl Strategy<Value = String> {
    vec(select(parts), 1..4).prop_map(|parts| parts.join("/"))
}

fn archives() -> impl Strategy<Value = Vec<(String, Node)>> {
    let node = prop_oneof![
        ("[a-z]{0,8}", 1..0o1000_u32).prop_map(|(text, mode)| Node::File(text, mode)),
        paths(&["a", "b", "é", ".", ".."]).prop_map(Node::Link),
    ];
    let names = paths(&["a", "b", "é", "a", "b", "é", "a\\b", ".", ".."]);
    btree_map(names, node, 0..6).prop_map(|entries| entries.into_iter().collect())
}

fn assert_contained(unpacked: &Unpacked) {
    for (path, node) in tree(unpacked.scratch.path()) {
        assert!(Path::new(&path).starts_with("code"), "{path} was written outside");
        if let Ok(real) = unpacked.scratch.path().join(&path).canonicalize() {
            assert!(real.starts_with(unpacked.root().canonicalize().unwrap()), "{path} leads to {real:?}");
        }
        if let (Node::File(_, mode) | Node::Folder(mode), Ok(_)) = (node, &unpacked.result) {
            assert!(matches!(mode, 0o644 | 0o755), "{path} has mode {mode:o}");
        }
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 500, rng_seed: RngSeed::Fixed(4), failure_persistence: None, ..ProptestConfig::default()
    })]

    #[test]
    fn no_entry_or_link_reaches_outside(entries in archives()) {
        assert_contained(&Unpacked::new(&zip_of(&entries)));
    }

    #[test]
    fn a_damaged_zip_is_contained_and_never_blamed_on_the_disk(
        entries in archives(),
        damage in vec((any::<Index>(), any::<u8>()), 1..4),
    ) {
        let mut zip = zip_of(&entries);
        for (at, byte) in damage {
            *at.get_mut(&mut zip) = byte;
        }
        let unpacked = Unpacked::new(&zip);
        assert_contained(&unpacked);
        prop_assert!(!unpacked.result.is_err_and(|error| error.is_transient()));
    }

    #[test]
    fn reusing_an_earlier_zip_changes_no_byte(old in archives(), new in archives()) {
        let [old, new] = [old, new].map(|entries| Unpacked::new(&zip_of(&entries)));
        if let (Ok(old_zip), Ok(new_zip)) = (packing::pack("", &old.root()), packing::pack("", &new.root())) {
            prop_assert_eq!(&packing::pack_reusing(&old_zip, &new.root()), &new_zip);
            prop_assert_eq!(&packing::pack_reusing(&new_zip, &new.root()), &new_zip);
        }
    }

    #[test]
    fn what_unpacks_packs_and_unpacks_to_the_same_tree(entries in archives()) {
        let first = Unpacked::new(&zip_of(&entries));
        if first.result.is_ok() {
            let second = Unpacked::new(&packing::pack("", &first.root()).unwrap());
            prop_assert_eq!(tree(&first.root()), tree(&second.root()));
        }
    }
}
