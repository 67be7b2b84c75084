//! Hides Secret values in text that is copied into status, Events or a support dump, for people with no right to Secrets.
//!
//! This guards against accidents. Code that wants to give a value away can always spell it in a way that is not known.

mod spellings;

use std::{
    collections::{BTreeSet, HashMap},
    fmt,
    ops::Range,
};

const MASK: &str = "***";
/// One or two characters keep no secret, and hiding each `1` would ruin the text.
const SHORTEST_VALUE: usize = 3;
/// A shorter value is hidden only as a word of its own, so that `dev` leaves `device` alone.
const SHORTEST_INSIDE_A_WORD: usize = 6;
/// So many bytes in a row of a value are hidden anywhere, which covers one that was cut, wrapped or partly escaped.
const FRAGMENT: usize = 12;
/// At the start or end of a text, which is where it was cut, so few are enough.
const EDGE_FRAGMENT: usize = 4;

/// The values to hide.
#[derive(Clone, Default, PartialEq)]
pub struct Mask {
    spellings: BTreeSet<String>,
}

impl Mask {
    pub fn new<V: AsRef<[u8]>>(values: impl IntoIterator<Item = V>) -> Self {
        let mut mask = Self::default();
        mask.extend(values);
        mask
    }

    pub fn extend<V: AsRef<[u8]>>(&mut self, values: impl IntoIterator<Item = V>) {
        for value in values {
            self.spellings.extend(spellings::of(value.as_ref()));
        }
    }

    /// Each call reads through all values, so give it a whole log rather than one line at a time.
    pub fn apply(&self, text: &str) -> String {
        let mut found = self.fragments_in(text.as_bytes());
        for spelling in &self.spellings {
            found.extend(cut_at_the_edges(spelling.as_bytes(), text));
            if spelling.len() < FRAGMENT {
                found.extend(whole(spelling, text));
            }
        }
        found.sort_by_key(|range| range.start);

        let mut masked = String::new();
        let mut hidden_until = None;
        for range in found {
            let start = text.floor_char_boundary(range.start);
            if hidden_until.is_none_or(|end| start > end) {
                masked.push_str(&text[hidden_until.unwrap_or(0)..start]);
                masked.push_str(MASK);
            }
            hidden_until = hidden_until.max(Some(text.ceil_char_boundary(range.end)));
        }
        masked + &text[hidden_until.unwrap_or(0)..]
    }

    /// The text is what gets indexed, since its size is bounded more tightly than that of Secrets.
    fn fragments_in(&self, text: &[u8]) -> Vec<Range<usize>> {
        let mut is_secret: HashMap<&[u8], bool> = text.windows(FRAGMENT).map(|window| (window, false)).collect();
        for fragment in self.spellings.iter().flat_map(|spelling| spelling.as_bytes().windows(FRAGMENT)) {
            // The indentation and rules of a configuration file are also those of a traceback.
            if let Some(found) = is_secret.get_mut(fragment) {
                *found = fragment.iter().filter(|byte| !b" \t\r\n-=".contains(byte)).count() > FRAGMENT / 2;
            }
        }
        let windows = text.windows(FRAGMENT).enumerate();
        windows.filter(|(_, window)| is_secret[*window]).map(|(start, _)| start..start + FRAGMENT).collect()
    }
}

/// Shows no value.
impl fmt::Debug for Mask {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Mask").finish_non_exhaustive()
    }
}

fn whole<'a>(spelling: &'a str, text: &'a str) -> impl Iterator<Item = Range<usize>> + 'a {
    text.match_indices(spelling).map(|(start, found)| start..start + found.len()).filter(move |range| {
        let is_inside_a_word = text[..range.start].ends_with(char::is_alphanumeric)
            || text[range.end..].starts_with(char::is_alphanumeric);
        range.len() >= SHORTEST_INSIDE_A_WORD || !is_inside_a_word
    })
}

/// The end of a value where the text starts, and the start of a value where the text ends.
fn cut_at_the_edges(spelling: &[u8], text: &str) -> Vec<Range<usize>> {
    let text = text.trim_end().as_bytes();
    let mut found = Vec::new();
    for length in EDGE_FRAGMENT..FRAGMENT.min(spelling.len()) {
        if text.starts_with(&spelling[spelling.len() - length..]) {
            found.push(0..length);
        }
        if text.ends_with(&spelling[..length]) {
            found.push(text.len() - length..text.len());
        }
    }
    found
}

#[cfg(test)]
mod tests;
