//! Which traces are recorded.

use anyhow::{Context, bail};

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Sampler {
    follows_parent: bool,
    /// Out of 2^63. The test of an id against it is that of OpenTelemetry's SDKs, so that they choose the same traces.
    bound: u64,
}

impl Sampler {
    /// From `OTEL_TRACES_SAMPLER` and its argument.
    pub fn new(name: &str, argument: Option<&str>) -> anyhow::Result<Self> {
        let name = name.to_ascii_lowercase();
        let of_roots = name.strip_prefix("parentbased_");
        let ratio = match (of_roots.unwrap_or(&name), argument) {
            ("always_on", _) | ("traceidratio", None) => 1.0,
            ("always_off", _) => 0.0,
            ("traceidratio", Some(text)) => {
                let ratio = text.parse::<f64>().ok().filter(|ratio| (0.0..=1.0).contains(ratio));
                ratio.with_context(|| format!("OTEL_TRACES_SAMPLER_ARG is {text:?}; write a number from 0 to 1"))?
            }
            _ => bail!(
                "OTEL_TRACES_SAMPLER is {name:?}; write always_on, always_off or traceidratio, \
                 with or without parentbased_ in front"
            ),
        };
        Ok(Self { follows_parent: of_roots.is_some(), bound: (ratio * (1_u64 << 63) as f64) as u64 })
    }

    pub fn samples(&self, trace_id: u128, is_parent_sampled: Option<bool>) -> bool {
        is_parent_sampled.filter(|_| self.follows_parent).unwrap_or((trace_id as u64 >> 1) < self.bound)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Of 10,000 traces, to the nearest percent.
    fn percent(name: &str, is_parent_sampled: Option<bool>) -> usize {
        let (sampler, mut random) = (Sampler::new(name, Some("0.1")).unwrap(), fastrand::Rng::with_seed(1));
        ((0..10_000).filter(|_| sampler.samples(random.u128(..), is_parent_sampled)).count() + 50) / 100
    }

    #[test]
    fn only_a_parent_based_sampler_lets_the_caller_decide() {
        let by_parent = |name| [None, Some(false), Some(true)].map(|parent| percent(name, parent));
        assert_eq!(by_parent("always_on"), [100, 100, 100]);
        assert_eq!(by_parent("always_off"), [0, 0, 0]);
        assert_eq!(by_parent("traceidratio"), [10, 10, 10]);
        assert_eq!(by_parent("parentbased_always_on"), [100, 0, 100]);
        assert_eq!(by_parent("parentbased_always_off"), [0, 0, 100]);
        assert_eq!(by_parent("ParentBased_TraceIdRatio"), [10, 0, 100]);
    }
}
