//! Finds the kind that a watch trigger names. Admission and the watch must agree on it, or an author
//! could be checked for one resource and be sent another.

use kube::{Client, api::ApiResource, core::discovery::v2::APIGroupDiscovery};

#[derive(Clone, Debug, PartialEq)]
pub struct Kind {
    pub resource: ApiResource,
    pub namespaced: bool,
    pub watchable: bool,
}

/// `text` is a kind or its plural in any letter case, with an optional `.group`. Without a group, the
/// first in the API server's order wins, as with kubectl: the core group, built-in groups, custom ones.
pub async fn resolve(client: &Client, text: &str) -> kube::Result<Option<Kind>> {
    if let Some(kind) = find(&client.list_core_api_versions_aggregated().await?.items, text) {
        return Ok(Some(kind));
    }
    Ok(find(&client.list_api_groups_aggregated().await?.items, text))
}

fn find(groups: &[APIGroupDiscovery], text: &str) -> Option<Kind> {
    let (name, wanted_group) = text.split_once('.').map_or((text, None), |(name, group)| (name, Some(group)));
    groups.iter().find_map(|discovered| {
        let group = discovered.metadata.as_ref().and_then(|meta| meta.name.as_deref()).unwrap_or_default();
        if wanted_group.is_some_and(|wanted| wanted.is_empty() || !wanted.eq_ignore_ascii_case(group)) {
            return None;
        }
        let versions = discovered.versions.iter();
        versions.flat_map(|version| version.resources.iter().map(move |found| (version, found))).find_map(
            |(version, found)| {
                let (kind, plural) = (found.response_kind.as_ref()?.kind.as_deref()?, found.resource.as_deref()?);
                let gvk = kube::api::GroupVersionKind::gvk(group, version.version.as_deref()?, kind);
                [kind, plural].iter().any(|spelling| spelling.eq_ignore_ascii_case(name)).then(|| Kind {
                    resource: ApiResource::from_gvk_with_plural(&gvk, plural),
                    namespaced: found.scope.as_deref() == Some("Namespaced"),
                    watchable: found.verbs.iter().any(|verb| verb == "watch"),
                })
            },
        )
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_kind_is_found_by_any_spelling_and_a_group_settles_a_tie() {
        let group = |name: &str| {
            let jobs =
                json!({"resource": "jobs", "responseKind": {"kind": "Job"}, "scope": "Namespaced", "verbs": ["watch"]});
            json!({"metadata": {"name": name}, "versions": [{"version": "v1", "resources": [jobs]}]})
        };
        let groups: Vec<_> = serde_json::from_value(json!([group("batch"), group("example.com")])).unwrap();
        let found = |text| find(&groups, text).map(|kind| kind.resource.api_version);
        for text in ["job", "JOB", "jobs", "Jobs.Batch"] {
            assert_eq!(found(text).as_deref(), Some("batch/v1"), "{text}");
        }
        assert_eq!(found("jobs.example.com").as_deref(), Some("example.com/v1"));
        assert_eq!(found("jobs.example"), None);
    }
}
