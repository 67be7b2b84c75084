//! Names the inputs of a job, so that equal ones can be recognized.

use fissile_crds::sha256_hex;
use serde_json::Value;

pub fn short_hash(value: &Value) -> String {
    sha256_hex(value.to_string().as_bytes())[..32].to_owned()
}
