//! Kubernetes quantities, such as `250m` and `128Mi`.

use k8s_openapi::apimachinery::pkg::api::resource::Quantity;

/// Close enough to compare. `None` if it is malformed or negative.
pub fn value(quantity: &Quantity) -> Option<f64> {
    let text = quantity.0.strip_prefix('+').unwrap_or(&quantity.0);
    let (number, suffix) = text.split_at(text.find(|c: char| !c.is_ascii_digit() && c != '.').unwrap_or(text.len()));
    let decimal = ["n", "u", "m", "", "k", "M", "G", "T", "P", "E"].into_iter().zip((-9..).step_by(3));
    let mut binary = ["Ki", "Mi", "Gi", "Ti", "Pi", "Ei"].into_iter().zip(1..);
    if let Some((_, power)) = binary.find(|(name, _)| *name == suffix) {
        return Some(number.parse::<f64>().ok()? * 1024_f64.powi(power));
    }
    let exponent = match decimal.into_iter().find(|(name, _)| *name == suffix) {
        Some((_, exponent)) => exponent,
        None => suffix.strip_prefix(['e', 'E'])?.parse::<i32>().ok()?,
    };
    // Parsed as one number, so that 100m equals 0.1 exactly.
    format!("{number}e{exponent}").parse().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_notation_is_read() {
        let read = |text: &str| value(&Quantity(text.into()));
        for (text, expected) in [("100m", 0.1), ("2", 2.0), ("1.5Ki", 1536.0), ("1e3", 1e3), ("1E", 1e18), (".5", 0.5)]
        {
            assert_eq!(read(text), Some(expected), "{text}");
        }
        for text in ["", "Mi", "128MB", "-1", "1 Gi", "1.2.3", "1K"] {
            assert_eq!(read(text), None, "{text}");
        }
    }
}
