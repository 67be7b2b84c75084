//! Tells which tool has applied an object, and so will undo a change that is made by hand.

use kube::api::ObjectMeta;

use crate::spec::{NAME_ANNOTATION, UID_ANNOTATION};

/// A label or an annotation, and the owner that its value names. Flux comes before the Helm that it drives.
const MARKS: [(&str, &str); 5] = [
    ("argocd.argoproj.io/tracking-id", "Argo CD application"),
    ("argocd.argoproj.io/instance", "Argo CD application"),
    ("kustomize.toolkit.fluxcd.io/name", "Flux Kustomization"),
    ("helm.toolkit.fluxcd.io/name", "Flux HelmRelease"),
    ("meta.helm.sh/release-name", "Helm release"),
];
const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";

/// In words that can start a sentence.
pub fn of(metadata: &ObjectMeta) -> Option<String> {
    let mark = |key: &str| [&metadata.annotations, &metadata.labels].into_iter().flatten().find_map(|it| it.get(key));
    let is_written_by =
        |manager: &str| metadata.managed_fields.iter().flatten().any(|it| it.manager.as_deref() == Some(manager));
    if mark(UID_ANNOTATION).is_some() {
        return Some(format!("Spec folder {}", mark(NAME_ANNOTATION).map_or("", String::as_str)).trim().to_owned());
    }
    // Argo CD's id goes on after a colon, with the object's own name.
    let named = MARKS.iter().find_map(|(key, owner)| Some(format!("{owner} {}", mark(key)?.split(':').next()?)));
    let unnamed = [
        (is_written_by("argocd-controller"), "Argo CD"),
        (mark("kapp.k14s.io/app").is_some(), "A kapp application"),
        (mark(LAST_APPLIED).is_some() || is_written_by("kubectl"), "kubectl apply"),
    ];
    named.or_else(|| unnamed.into_iter().find_map(|(is_owner, owner)| is_owner.then(|| owner.to_owned())))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn the_tool_that_drives_the_others_is_named() {
        let owner = |metadata| of(&serde_json::from_value(metadata).unwrap()).unwrap_or_default();
        assert_eq!(owner(json!({"annotations": {"fission-uid": "1", "fission-name": "shop"}})), "Spec folder shop");
        let argo = json!({"argocd.argoproj.io/tracking-id": "shop:fission.io/Function:a/b", LAST_APPLIED: "{}"});
        assert_eq!(owner(json!({"annotations": argo})), "Argo CD application shop");
        let helm = json!({"meta.helm.sh/release-name": "a"});
        assert_eq!(
            owner(json!({"annotations": helm, "labels": {"helm.toolkit.fluxcd.io/name": "b"}})),
            "Flux HelmRelease b"
        );
        assert_eq!(owner(json!({"managedFields": [{"manager": "kubectl"}]})), "kubectl apply");
        assert_eq!(owner(json!({"managedFields": [{"manager": "kubectl-create"}], "labels": {"app": "shop"}})), "");
    }
}
