//! The flags that set labels, annotations and resources on several kinds.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};
use clap::Args;
use k8s_openapi::api::core::v1::ResourceRequirements;
use k8s_openapi::apimachinery::pkg::api::resource::Quantity;
use kube::api::ObjectMeta;

use crate::flag_values::{Pair, pair};

#[derive(Args)]
#[command(next_help_heading = "Metadata")]
pub struct Metadata {
    /// Labels, as a=b,c=d
    #[arg(long)]
    labels: Option<String>,
    /// An annotation
    #[arg(long, value_name = "KEY=VALUE", value_parser = pair)]
    annotation: Vec<Pair>,
}

pub fn label_pairs(labels: &Option<String>) -> Result<Vec<Pair>> {
    let parts = labels.iter().flat_map(|labels| labels.split(',')).map(str::trim).filter(|part| !part.is_empty());
    parts.map(|part| pair(part).ok().with_context(|| format!("--labels: '{part}' is not KEY=VALUE"))).collect()
}

impl Metadata {
    pub fn apply(&self, metadata: &mut ObjectMeta) -> Result<()> {
        for (key, value) in label_pairs(&self.labels)? {
            metadata.labels.get_or_insert_default().insert(key, value);
        }
        for (key, value) in self.annotation.clone() {
            metadata.annotations.get_or_insert_default().insert(key, value);
        }
        Ok(())
    }
}

#[derive(Args)]
#[command(next_help_heading = "Resources")]
pub struct Resources {
    /// The CPU request, in millicores
    #[arg(long, value_name = "N")]
    mincpu: Option<u32>,
    /// The CPU limit, in millicores
    #[arg(long, value_name = "N")]
    maxcpu: Option<u32>,
    /// The memory request, in MiB
    #[arg(long, value_name = "N")]
    minmemory: Option<u32>,
    /// The memory limit, in MiB
    #[arg(long, value_name = "N")]
    maxmemory: Option<u32>,
}

impl Resources {
    /// As in Fission, a request that has no limit is its own limit. Zero removes a figure.
    pub fn apply(&self, resources: &mut ResourceRequirements) -> Result<()> {
        CPU.apply(resources, self.mincpu, self.maxcpu)?;
        MEMORY.apply(resources, self.minmemory, self.maxmemory)
    }
}

type Amounts = Option<BTreeMap<String, Quantity>>;

struct Resource {
    name: &'static str,
    /// That of its flags.
    unit: &'static str,
}

const CPU: Resource = Resource { name: "cpu", unit: "m" };
const MEMORY: Resource = Resource { name: "memory", unit: "Mi" };

impl Resource {
    fn apply(&self, resources: &mut ResourceRequirements, request: Option<u32>, limit: Option<u32>) -> Result<()> {
        let has_limit = resources.limits.as_ref().is_some_and(|limits| limits.contains_key(self.name));
        self.set(&mut resources.requests, request);
        self.set(&mut resources.limits, if has_limit { limit } else { limit.or(request) });
        if let Some((request, limit)) = self.figure(&resources.requests).zip(self.figure(&resources.limits)) {
            ensure!(request <= limit, "--min{0} ({request}) is more than --max{0} ({limit})", self.name);
        }
        Ok(())
    }

    fn set(&self, amounts: &mut Amounts, flag: Option<u32>) {
        match flag {
            None => return,
            Some(0) => amounts.get_or_insert_default().remove(self.name),
            Some(figure) => {
                amounts.get_or_insert_default().insert(self.name.into(), Quantity(format!("{figure}{}", self.unit)))
            }
        };
        amounts.take_if(|amounts| amounts.is_empty());
    }

    fn figure(&self, amounts: &Amounts) -> Option<u32> {
        amounts.as_ref()?.get(self.name)?.0.strip_suffix(self.unit)?.parse().ok()
    }
}
