use std::collections::HashMap;

use parking_lot::Mutex;
use serde_json::{Value, json};

use super::{Broker, Node, PASSWORD, Stored, USER};
use crate::Request;

/// The one account of moto.
const ACCOUNT: &str = "123456789012";

/// moto, an emulator of SQS.
pub struct Sqs {
    node: Node,
    /// Reading a queue empties it.
    taken: Mutex<HashMap<String, Vec<Stored>>>,
}

impl Sqs {
    pub fn started() -> Self {
        Self { node: Node::started("sqs", &[]), taken: Mutex::default() }
    }

    pub fn api(&self, action: &str, queue: &str, mut request: Value) -> Value {
        request["QueueUrl"] = self.url(queue).into();
        let call = Request::new("POST", format!("http://{}/", self.node.address()))
            .header("content-type", "application/x-amz-json-1.0")
            .header("x-amz-target", &format!("AmazonSQS.{action}"));
        serde_json::from_str(&call.body(request.to_string()).send().ok()).unwrap_or_default()
    }

    fn url(&self, queue: &str) -> String {
        format!("http://{}/{ACCOUNT}/{queue}", self.node.address())
    }

    pub fn create_with(&self, queue: &str, attributes: Value) {
        self.api("CreateQueue", queue, json!({"QueueName": queue, "Attributes": attributes}));
    }
}

impl Broker for Sqs {
    fn kind(&self) -> &'static str {
        "aws-sqs-queue"
    }

    fn metadata(&self) -> Value {
        json!({"queueURL": self.url("in"), "awsRegion": "us-east-1", "awsAccessKeyID": USER, "awsSecretAccessKey": "unchecked"})
    }

    fn secure(&mut self) -> Value {
        let endpoint = format!("https://{}", self.node.tls_address());
        json!({"awsEndpoint": endpoint, "AWS_SECRET_ACCESS_KEY": format!("{PASSWORD}\n"), "ca": self.node.file("ca.crt")})
    }

    /// moto would forget its queues, so it only refuses every request.
    fn kill(&mut self) {
        std::fs::write(self.node.folder.path().join("away"), "").unwrap();
    }

    fn start(&mut self) {
        std::fs::remove_file(self.node.folder.path().join("away")).unwrap();
    }

    fn create(&self, queue: &str) {
        self.create_with(queue, json!({}));
    }

    fn send(&self, queue: &str, trace: &str, bodies: &[String]) {
        let attributes = json!({"Trace": {"DataType": "String", "StringValue": trace}});
        for batch in bodies.chunks(10) {
            let entry = |(id, body): (usize, _)| json!({"Id": id.to_string(), "MessageBody": body, "MessageAttributes": attributes});
            let sent = self.api(
                "SendMessageBatch",
                queue,
                json!({"Entries": Value::from_iter(batch.iter().enumerate().map(entry))}),
            );
            assert_eq!(sent["Successful"].as_array().map(Vec::len), Some(batch.len()), "{sent}");
        }
    }

    fn messages(&self, queue: &str) -> Vec<Stored> {
        let request = json!({"MaxNumberOfMessages": 10, "AttributeNames": ["All"], "MessageAttributeNames": ["All"]});
        let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
        let mut taken = self.taken.lock();
        let taken = taken.entry(queue.to_owned()).or_default();
        while let Some(batch @ [_, ..]) =
            self.api("ReceiveMessage", queue, request.clone())["Messages"].as_array().map(Vec::as_slice)
        {
            let handle = |(id, message): (usize, &Value)| json!({"Id": id.to_string(), "ReceiptHandle": message["ReceiptHandle"]});
            self.api(
                "DeleteMessageBatch",
                queue,
                json!({"Entries": Value::from_iter(batch.iter().enumerate().map(handle))}),
            );
            taken.extend(batch.iter().map(|message| {
                let attributes = message["MessageAttributes"].as_object().into_iter().flatten();
                Stored {
                    key: text(&message["Attributes"]["MessageGroupId"]),
                    headers: attributes.map(|(name, value)| (name.clone(), text(&value["StringValue"]))).collect(),
                    body: text(&message["Body"]),
                }
            }));
        }
        taken.clone()
    }
}
