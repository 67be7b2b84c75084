//! Keeps calls away from the paths on which a runtime loads code.
//!
//! Runtimes differ in how they clean a path before routing it, so a path is refused if any way of
//! cleaning it leads to a load path.

use std::borrow::Cow;

use fissile_wire::runtime::{LOAD_PATH_V1, LOAD_PATH_V2};
use percent_encoding::percent_decode_str;

/// A path that is still escaped after this many rounds is refused unread.
const DECODINGS: usize = 4;

pub fn is_standard(path: &str) -> bool {
    let word = LOAD_PATH_V1.trim_start_matches('/').as_bytes();
    let may_hide = !path.is_ascii() || path.contains('%');
    (may_hide || path.as_bytes().windows(word.len()).any(|window| window.eq_ignore_ascii_case(word)))
        && (spells(path, LOAD_PATH_V1) || spells(path, LOAD_PATH_V2))
}

/// Whether some runtime could take `path` for `load_path`, or for something under it.
pub fn spells(path: &str, load_path: &str) -> bool {
    let load_path = fold_case(load_path);
    let wanted: Vec<_> = segments(&load_path).collect();
    if wanted.is_empty() {
        return false;
    }
    let mut path = path.to_owned();
    for _ in 0..DECODINGS {
        let folded = fold_case(&path);
        let cut = folded.split(['?', '#', '\0']).next().unwrap_or_default();
        // A URL parser takes what follows two slashes for a host.
        let past_host = cut.strip_prefix("//").and_then(|rest| rest.trim_start_matches('/').split_once('/'));
        let readings = [&*folded, cut, past_host.map_or(cut, |(_, rest)| rest)];
        if readings.iter().any(|reading| leads_to(reading, &wanted)) {
            return true;
        }
        match percent_decode_str(&path).decode_utf8_lossy() {
            Cow::Borrowed(_) => return false,
            Cow::Owned(decoded) => path = decoded,
        }
    }
    true
}

fn leads_to(path: &str, wanted: &[&str]) -> bool {
    // Some frameworks ignore a suffix such as `.json`.
    let same = |(seen, wanted): (&&str, &&str)| {
        seen.strip_prefix(*wanted).is_some_and(|suffix| suffix.is_empty() || suffix.starts_with('.'))
    };
    let arrived = |stack: &[&str]| stack.len() >= wanted.len() && stack.iter().zip(wanted).all(same);
    // Checked after every step, since not every server resolves `..`. Those that do differ on
    // whether it may remove an empty segment.
    [false, true].into_iter().any(|keep_empty| {
        let (mut stack, mut empties) = (Vec::new(), vec![0_usize]);
        raw_segments(path).any(|segment| {
            let depth = stack.len();
            match segment {
                "." => {}
                "" => empties[depth] += usize::from(keep_empty),
                ".." if empties[depth] > 0 => empties[depth] -= 1,
                ".." => {
                    stack.pop();
                    empties.truncate(stack.len() + 1);
                }
                _ => {
                    stack.push(segment);
                    empties.push(0);
                }
            }
            arrived(&stack)
        })
    })
}

pub(super) fn segments(path: &str) -> impl Iterator<Item = &str> {
    raw_segments(path).filter(|segment| !segment.is_empty())
}

/// Without matrix parameters or padding.
fn raw_segments(path: &str) -> impl Iterator<Item = &str> {
    let padding = |c: char| c.is_whitespace() || c.is_control();
    path.split('/').map(move |segment| segment.split(';').next().unwrap_or_default().trim_matches(padding))
}

/// Through upper case, which is how `ſ` becomes `s` in a case-blind comparison.
fn fold_case(path: &str) -> String {
    path.to_uppercase().to_lowercase().replace('\\', "/").replace(['\t', '\r', '\n', '\u{307}'], "")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_spelling_reaches_a_load_path() {
        for path in [
            "/specialize",
            "/v2/specialize",
            "/specialize/",
            "/SPECIALIZE",
            "//specialize",
            "/v2//specialize",
            "/./specialize",
            "/x/../specialize",
            "/../../v2/./specialize",
            "/v2/x//../../specialize",
            "/x//../specialize",
            "/x/%2e%2e/specialize",
            "/x/..;/specialize",
            "/%73pecialize",
            "/%2573pecialize",
            "/%2525252573pecialize",
            "/v2%2Fspecialize",
            "/v2\\specialize",
            "/v2%5cspecialize",
            "/v2;a=b/specialize;c",
            "/specialize%3Fx",
            "/specialize%23x",
            "/specialize%00x",
            "/specialize%20",
            "/speci%09alize",
            "/specialize.json",
            "/specialize/more",
            "/specialize/../x",
            "//host/v2/specialize",
            "/%C5%BFpecialize",
        ] {
            assert!(is_standard(path), "{path}");
        }
    }

    #[test]
    fn paths_that_only_resemble_one_pass() {
        for path in ["/", "/v2", "/v2/orders", "/specialized", "/api/specialize", "/v3/specialize", "/a%20b", "/%FF"] {
            assert!(!is_standard(path), "{path}");
        }
    }

    #[test]
    fn an_environments_own_load_path_is_guarded_alike() {
        assert!(spells("/x/../ADMIN//%6coad/", "/admin/load"));
        assert!(!spells("/admin", "/admin/load"));
        assert!(!spells("/anything", "/"));
    }
}
