//! The `traceparent` header of W3C Trace Context.

use http::{HeaderName, HeaderValue};

pub const TRACEPARENT: HeaderName = HeaderName::from_static("traceparent");
pub(crate) const TRACESTATE: HeaderName = HeaderName::from_static("tracestate");

const LENGTH: usize = 55;
const SAMPLED: u8 = 1;
const RANDOM: u8 = 2;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Traceparent {
    pub trace_id: u128,
    pub span_id: u64,
    pub is_sampled: bool,
    /// Whoever began the trace has promised that its id is random.
    pub is_random: bool,
}

impl Traceparent {
    pub fn parse(text: &[u8]) -> Option<Self> {
        let (known, rest) = text.split_at_checked(LENGTH)?;
        let mut fields = known.split(|byte| *byte == b'-');
        let [version] = bytes(fields.next()?)?;
        let trace_id = u128::from_be_bytes(bytes(fields.next()?)?);
        let span_id = u64::from_be_bytes(bytes(fields.next()?)?);
        let [flags] = bytes(fields.next()?)?;
        // A later version may have more fields.
        let ends_well = rest.is_empty() || version > 0 && rest.starts_with(b"-");
        let parsed = Self { trace_id, span_id, is_sampled: flags & SAMPLED != 0, is_random: flags & RANDOM != 0 };
        (ends_well && version != u8::MAX && trace_id != 0 && span_id != 0).then_some(parsed)
    }

    pub fn header(&self) -> HeaderValue {
        let flags = (u8::from(self.is_sampled) * SAMPLED) | (u8::from(self.is_random) * RANDOM);
        let mut text = [b'-'; LENGTH];
        let fields =
            [(0, &[0][..]), (3, &self.trace_id.to_be_bytes()), (36, &self.span_id.to_be_bytes()), (53, &[flags])];
        for (at, field) in fields {
            hex::encode_to_slice(field, &mut text[at..at + 2 * field.len()]).expect("a byte has two digits");
        }
        HeaderValue::from_bytes(&text).expect("digits and hyphens are a header value")
    }
}

fn bytes<const N: usize>(digits: &[u8]) -> Option<[u8; N]> {
    let mut bytes = [0; N];
    let is_valid = !digits.iter().any(u8::is_ascii_uppercase) && hex::decode_to_slice(digits, &mut bytes).is_ok();
    is_valid.then_some(bytes)
}

#[cfg(test)]
mod tests {
    use super::*;

    const IDS: &str = "0af7651916cd43dd8448eb211c80319c-00f067aa0ba902b7";

    fn rewritten(text: &str) -> Option<String> {
        Traceparent::parse(text.as_bytes()).map(|parsed| parsed.header().to_str().unwrap().to_owned())
    }

    #[test]
    fn what_is_known_of_a_header_is_written_again() {
        for flags in ["00", "01", "02", "03"] {
            assert_eq!(rewritten(&format!("00-{IDS}-{flags}")), Some(format!("00-{IDS}-{flags}")));
        }
        assert_eq!(rewritten(&format!("cc-{IDS}-f1-more")), Some(format!("00-{IDS}-01")));
    }

    #[test]
    fn a_malformed_header_names_no_span() {
        let malformed = [
            String::new(),
            "00-1-2-01".into(),
            "é".repeat(40),
            "-".repeat(LENGTH),
            format!("ff-{IDS}-01"),
            format!("00-{IDS}-01-more"),
            format!("01-{IDS}-01.more"),
            format!("00-{IDS}-0x"),
            format!("00-{}-01", IDS.to_uppercase()),
            format!("00-{:032}-{:016}-01", 0, 1),
            format!("00-{:032}-{:016}-01", 1, 0),
            format!("00-{:030}-{:018}-01", 1, 1),
        ];
        for text in malformed {
            assert_eq!(rewritten(&text), None, "{text}");
        }
    }
}
