use base64::{Engine, prelude::BASE64_STANDARD};

use super::*;

fn masked(value: impl AsRef<[u8]>, text: &str) -> String {
    Mask::new([value]).apply(text)
}

#[test]
fn a_value_is_hidden_as_programs_spell_it() {
    let spellings = [
        "p\"ä/s' \\w",
        r#"p\"ä/s' \\w"#,
        r#"p\"\u00e4/s' \\w"#,
        r#"p"ä/s\' \\w"#,
        r#"p"\xc3\xa4/s\' \\w"#,
        "p%22%C3%A4%2Fs%27%20%5Cw",
        "p%22%C3%A4%2Fs%27+%5Cw",
        "p%22%C3%A4/s%27%20%5Cw",
    ];
    for spelling in spellings {
        assert_eq!(masked("p\"ä/s' \\w\n", &format!("bad <{spelling}>!")), "bad <***>!", "{spelling}");
    }
    assert_eq!(masked(b"\xff\x00key", r"got b'\xff\x00key'"), "got b'***'");
}

#[test]
fn base64_is_hidden_at_every_offset() {
    for user in ["", "a:", "ab:", "abc:"] {
        let header = BASE64_STANDARD.encode(format!("{user}correct-horse"));
        let left = masked("correct-horse", &header);
        assert!(left.contains(MASK) && left.len() <= header.len() - 13, "{header} became {left}");
    }
}

#[test]
fn the_password_inside_a_value_is_hidden_on_its_own() {
    for value in [
        "postgres://shop:s3c%40t@db:5432/orders",
        "redis://:s3c@t@cache",
        "Server=db;Password=s3c@t;Port=1",
        r#"{"user": "shop", "api_key": "s3c@t"}"#,
        "db:\n  password: s3c@t\n",
        "machine files login shop password s3c@t",
    ] {
        assert_eq!(masked(value, "shop was refused with 's3c@t'"), "shop was refused with '***'", "{value}");
    }
}

#[test]
fn the_lines_of_a_value_are_hidden_one_by_one() {
    let key = "MIIEvQIBADANBgkqhkiG9w0BAQEFAASC\r\nBKcwggSjAgEAAoIBAQC7\r\nZg1=\r\n";
    let log = "[7] MIIEvQIBADANBgkqhkiG9w0BAQEFAASC\n[7] BKcwggSjAgEAAoIBAQC7\n[7] Zg1=\n";
    assert_eq!(masked(key, log), "[7] ***\n[7] ***\n[7] ***\n");
}

#[test]
fn what_a_cut_leaves_of_a_value_is_hidden() {
    let value = "tk_0123456789abcdefghijklmnopqrstuvwxyz";
    for cut in EDGE_FRAGMENT..value.len() - EDGE_FRAGMENT {
        assert_eq!(masked(value, &format!("{} and {}\n", &value[cut..], &value[..cut])), "*** and ***\n");
    }
    assert_eq!(masked(value, "bad 'tk_0123456789ab...' given"), "bad '***...' given");
}

#[test]
fn short_values_and_layout_leave_the_rest_of_a_text_readable() {
    let mask = Mask::new(["", "1", "dev", "4711", "a:\n                b: long enough"]);
    let text = "line 1: device dev, pin=4711\n                raise Error";
    assert_eq!(mask.apply(text), "line 1: device ***, pin=***\n                raise Error");
}

#[test]
fn values_that_overlap_are_both_hidden() {
    assert_eq!(Mask::new(["abcdef", "abcdefgh", "ghijkl"]).apply("<abcdefghijkl>"), "<***>");
}

#[test]
fn no_value_survives_in_random_text() {
    let mut random = fastrand::Rng::with_seed(1);
    let letters: Vec<char> = "abcXYZ019äß日🔑\"\\/%".chars().collect();
    let mut word = |lengths: Range<usize>| -> String {
        (0..random.usize(lengths)).map(|_| letters[random.usize(..letters.len())]).collect()
    };
    for _ in 0..500 {
        let (before, value, after) = (word(0..20), word(6..40), word(0..20));
        let left = masked(&value, &format!("{before}{value}{after}"));
        assert!(!left.contains(&value) && left.len() <= before.len() + after.len() + 3 * MASK.len(), "{left}");
    }
}
