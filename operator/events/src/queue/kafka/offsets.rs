//! Questions to the brokers about a topic and a group. All of them block.

use std::{collections::HashMap, time::Duration};

use fissile_crds::Verdict;
use jiff::Timestamp;
use rdkafka::{
    Offset, TopicPartitionList,
    consumer::{CommitMode, Consumer},
    error::{KafkaError, KafkaResult, RDKafkaErrorCode as Code},
};

use super::member::Client;
use crate::queue::broker::Reason;

const TIMEOUT: Duration = Duration::from_secs(4);

pub struct Offsets<'a> {
    pub client: &'a Client,
    pub topic: &'a str,
}

impl Offsets<'_> {
    /// Each partition's messages beyond the group's offset.
    pub fn lag(&self) -> KafkaResult<Vec<(i32, u64)>> {
        let partitions = self.partitions()?;
        let committed = self.committed(&partitions)?;
        let (first, end) = (self.at(&partitions, Offset::Beginning)?, self.at(&partitions, Offset::End)?);
        let lag = |index: usize| u64::try_from(end[index]? - committed[index].max(first[index])?).ok();
        Ok(partitions.iter().enumerate().map(|(index, partition)| (*partition, lag(index).unwrap_or(0))).collect())
    }

    /// Gives the group an offset wherever it has none: that of the first message since `start`. Left to
    /// Kafka, "latest" is decided anew by each member that finds none, which skips what came in between.
    ///
    /// If the group has other members, which alone may commit, it returns those offsets by partition instead.
    pub fn pin(&self, start: Timestamp) -> KafkaResult<HashMap<i32, i64>> {
        let partitions = self.partitions()?;
        let committed = self.committed(&partitions)?;
        let unset: Vec<_> =
            partitions.iter().zip(committed).filter(|(_, at)| at.is_none()).map(|(id, _)| *id).collect();
        if unset.is_empty() {
            return Ok(HashMap::new());
        }
        // In this order, so that a message which arrives between the two questions is not passed over.
        let end = self.at(&unset, Offset::End)?;
        let since = self.at(&unset, Offset::Offset(start.as_millisecond()))?;
        let starts = since.into_iter().zip(end).map(|(since, end)| since.or(end).unwrap_or(0));
        let first: HashMap<_, _> = unset.into_iter().zip(starts).collect();
        let mut offsets = TopicPartitionList::new();
        for (partition, offset) in &first {
            offsets.add_partition_offset(self.topic, *partition, Offset::Offset(*offset))?;
        }
        match self.client.commit(&offsets, CommitMode::Sync) {
            Err(KafkaError::ConsumerCommit(
                Code::UnknownMemberId | Code::IllegalGeneration | Code::RebalanceInProgress,
            )) => Ok(first),
            committed => committed.map(|()| HashMap::new()),
        }
    }

    pub fn partitions(&self) -> KafkaResult<Vec<i32>> {
        let metadata = self.client.fetch_metadata(Some(self.topic), TIMEOUT)?;
        let topic = metadata.topics().first().ok_or(KafkaError::MetadataFetch(Code::UnknownTopicOrPartition))?;
        match topic.error() {
            Some(error) => Err(KafkaError::MetadataFetch(error.into())),
            None => Ok(topic.partitions().iter().map(|partition| partition.id()).collect()),
        }
    }

    fn committed(&self, partitions: &[i32]) -> KafkaResult<Vec<Option<i64>>> {
        self.read(partitions, &self.client.committed_offsets(self.list(partitions, Offset::Invalid)?, TIMEOUT)?)
    }

    /// The offsets at the beginning, at the end, or at a time in milliseconds.
    fn at(&self, partitions: &[i32], time: Offset) -> KafkaResult<Vec<Option<i64>>> {
        self.read(partitions, &self.client.offsets_for_times(self.list(partitions, time)?, TIMEOUT)?)
    }

    fn list(&self, partitions: &[i32], offset: Offset) -> KafkaResult<TopicPartitionList> {
        let mut list = TopicPartitionList::new();
        partitions.iter().try_for_each(|partition| list.add_partition_offset(self.topic, *partition, offset))?;
        Ok(list)
    }

    fn read(&self, partitions: &[i32], answer: &TopicPartitionList) -> KafkaResult<Vec<Option<i64>>> {
        let offset = |partition: &i32| {
            let Some(element) = answer.find_partition(self.topic, *partition) else { return Ok(None) };
            element.error().map(|()| element.offset().to_raw().filter(|offset| *offset >= 0))
        };
        partitions.iter().map(offset).collect()
    }
}

/// What a failed question means for the trigger. `earlier` is the last failure of a connection.
pub fn explain(error: &KafkaError, earlier: Option<(Code, String)>, servers: &str, topic: &str) -> Verdict {
    match (error.rdkafka_error_code(), earlier) {
        (Some(Code::UnknownTopicOrPartition | Code::UnknownTopic), _) => {
            Verdict::no(Reason::TopicNotFound, format!("the topic {topic} does not exist at {servers}; create it"))
        }
        (Some(code @ (Code::TopicAuthorizationFailed | Code::GroupAuthorizationFailed)), _) => Verdict::no(
            Reason::AuthenticationFailed,
            format!("Kafka at {servers} refused the use of {topic}: {code}; grant it"),
        ),
        (_, Some((Code::Authentication | Code::SaslAuthenticationFailed, cause))) => Verdict::no(
            Reason::AuthenticationFailed,
            format!("Kafka refused the credentials ({cause}); correct the Secret"),
        ),
        (_, Some((_, cause))) => {
            Verdict::no(Reason::BrokerUnreachable, format!("cannot reach Kafka at {servers}: {cause}"))
        }
        (_, None) => Verdict::no(Reason::BrokerUnreachable, format!("cannot reach Kafka at {servers}: {error}")),
    }
}
