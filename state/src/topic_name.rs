//! Which topic is meant.

use fissile_wire::state::{Destination, KAFKA_OUTBOX};

use crate::usage::{Account, Kind};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Topic {
    pub namespace: String,
    pub name: String,
}

impl Topic {
    pub fn new(namespace: &str, name: &str) -> Self {
        Self { namespace: namespace.into(), name: name.into() }
    }

    pub fn kafka_outbox() -> Self {
        Self::new(KAFKA_OUTBOX.0, KAFKA_OUTBOX.1)
    }

    pub fn of_destination(namespace: &str, destination: &Destination) -> Option<Self> {
        match destination {
            Destination::Function { .. } => None,
            Destination::Topic(name) => Some(Self::new(namespace, name)),
            Destination::KafkaTopic(_) => Some(Self::kafka_outbox()),
        }
    }

    pub fn account(&self) -> Account {
        Kind::Events.of(&self.namespace, &self.name)
    }
}
