#!/usr/bin/env python3
"""Derives the kustomize bases, the OLM bundle and docs/rights.md from the Helm chart and the CRDs.

With --check it writes nothing, and fails if a file is not current.
"""

import json
import subprocess
import sys
from pathlib import Path
from typing import Any

import yaml

Manifest = dict[str, Any]
Files = dict[Path, str]

CONFIG = Path(__file__).resolve().parent
CHART = CONFIG / "helm/fissile"
BUNDLE = CONFIG / "olm/manifests"
HEADER = "# Written by `make generate`. Do not edit.\n"
# Everything in these is generated, so a file that no longer is must go.
GENERATED_FOLDERS = [CONFIG / "platform", CONFIG / "monitoring", CHART / "monitoring", BUNDLE]


def parse(text: str) -> list[Manifest]:
    return [document for document in yaml.load_all(text, yaml.CSafeLoader) if document]


class Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: object) -> bool:
        return True

    def represent_text(self, text: str) -> yaml.ScalarNode:
        return self.represent_scalar("tag:yaml.org,2002:str", text, style="|" if "\n" in text else None)


Dumper.add_representer(str, Dumper.represent_text)


def dump(*manifests: Manifest) -> str:
    return HEADER + yaml.dump_all(manifests, Dumper=Dumper, sort_keys=False, width=120)


def render(template: str, *settings: str) -> list[Manifest]:
    command = ["helm", "template", "fissile", str(CHART), "--namespace=fission", "--kube-version=1.34.0"]
    command += [f"--show-only=templates/{template}.yaml", *(f"--set={setting}" for setting in settings)]
    return parse(subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout)


def kustomization(resources: list[str]) -> str:
    return dump({"apiVersion": "kustomize.config.k8s.io/v1beta1", "kind": "Kustomization", "resources": resources})


def kustomize_bases(crds: Files) -> Files:
    templates = ["rbac", "user-roles", "operator", "router", "store", "state", "webhook"]
    monitors = render("monitoring", "monitoring.podMonitor=true", "monitoring.alerts=true")
    return {
        **{CONFIG / f"platform/{template}.yaml": dump(*render(template)) for template in templates},
        CONFIG / "platform/kustomization.yaml": kustomization([f"{template}.yaml" for template in templates]),
        CONFIG / "monitoring/monitors.yaml": dump(*monitors),
        CONFIG / "monitoring/kustomization.yaml": kustomization(["monitors.yaml"]),
        # With no extension, so that Helm does not take it for a CRD.
        CHART / "crds/Kustomization": kustomization([path.name for path in crds]),
        CONFIG / "default/claim.yaml": dump(*render("claim")),
    }


def permissions(rights: Manifest, *scopes: str) -> list[Manifest]:
    granted = []
    for account, by_scope in rights.items():
        rules = [rule for scope in scopes for rule in by_scope.get(scope, []) if rule.get("olm", True)]
        if rules:
            rules = [{key: value for key, value in rule.items() if key not in ("reason", "olm")} for rule in rules]
            granted.append({"serviceAccountName": f"fissile-{account}", "rules": rules})
    return granted


def webhook_definition(webhook: Manifest) -> Manifest:
    return {
        "type": "ValidatingAdmissionWebhook",
        "generateName": webhook["name"],
        "deploymentName": "operator",
        "containerPort": 443,
        "targetPort": 9443,
        "webhookPath": "/validate",
        # OLM has no matchConditions. It removes the webhook with the operator, so none is left to block an update.
        **{key: value for key, value in webhook.items() if key not in ("name", "clientConfig", "matchConditions")},
    }


def owned_kind(crd: Manifest, descriptors: Manifest) -> Manifest:
    """Adds to a kind's descriptors what its schema already says."""
    kind, version = crd["spec"]["names"]["kind"], crd["spec"]["versions"][0]
    schema = version["schema"]["openAPIV3Schema"]
    owned = {"name": crd["metadata"]["name"], "version": version["name"], "kind": kind, "displayName": kind}
    owned["description"] = schema["properties"]["spec"].get("description") or schema["description"]
    if "status" in schema["properties"]:
        conditions = {"path": "conditions", "displayName": "Conditions"}
        shown = [{**conditions, "x-descriptors": ["urn:alm:descriptor:io.kubernetes.conditions"]}]
        descriptors = {**descriptors, "statusDescriptors": shown + descriptors.get("statusDescriptors", [])}
    for part in ("spec", "status"):
        for descriptor in descriptors.get(f"{part}Descriptors", []):
            field = schema["properties"][part]
            for step in descriptor["path"].split("."):
                field = field["properties"][step]
            descriptor["description"] = field.get("description", descriptor["displayName"])
    return owned | descriptors


def examples() -> str:
    """One sample of each kind."""
    by_kind: dict[str, Manifest] = {}
    for path in [CONFIG / "samples/hello.yaml", *sorted(CONFIG.glob("samples/more/*.yaml"))]:
        for sample in parse(path.read_text()):
            by_kind.setdefault(sample["kind"], sample)
    return json.dumps(list(by_kind.values()), indent=2)


def may_stay_pending(deployment: Manifest) -> None:
    """OLM finishes an upgrade only while every Deployment is Available and within its progress deadline.

    With these settings that holds for a lone pod whose claim is unbound. A file lock keeps a second writer out.
    """
    deployment["spec"] |= {
        "strategy": {"type": "RollingUpdate", "rollingUpdate": {"maxSurge": 0, "maxUnavailable": 1}},
        "progressDeadlineSeconds": 2**31 - 1,
    }


def olm_bundle(crds: Files, rights: Manifest) -> Files:
    settings = [
        "operator.env.FISSILE_WEBHOOK_CERT_DIR=/tmp/k8s-webhook-server/serving-certs",
        "operator.env.FISSILE_CREATE_STORE_CLAIM=8Gi",
        "operator.env.FISSILE_CREATE_STATE_CLAIM=8Gi",
        # OpenShift, where most bundles go, refuses a group that it did not assign.
        "storage.fsGroup=null",
    ]
    templates = ["operator", "router", "store", "state", "user-roles"]
    objects = [item for template in templates for item in render(template, *settings)]
    for item in objects:
        item["metadata"].pop("namespace", None)
    deployments = [item for item in objects if item["kind"] == "Deployment"]
    may_stay_pending(next(item for item in deployments if item["metadata"]["name"] == "state"))
    # A bundle must not hold a Deployment's account. OLM creates each one that is listed with rights, even with none.
    accounts = [item for item in objects if item["kind"] == "ServiceAccount"]
    no_rights = [{"serviceAccountName": account["metadata"]["name"], "rules": []} for account in accounts]
    version = parse((CHART / "Chart.yaml").read_text())[0]["version"]
    image = parse((CHART / "values.yaml").read_text())[0]["image"]
    images = {name: f"{image['registry']}/{name}:{image['tag']}" for name in ("fissile", "fissile-agent")}

    [csv] = parse((CONFIG / "olm/template.yaml").read_text())
    descriptors = {owned["kind"]: owned for owned in csv["spec"]["customresourcedefinitions"]["owned"]}
    definitions = [parse(text)[0] for text in crds.values()]
    internal = [crd["metadata"]["name"] for crd in definitions if crd["spec"]["names"]["kind"] not in descriptors]
    csv["metadata"]["name"] = f"fissile.v{version}"
    csv["metadata"]["annotations"] |= {
        "containerImage": images["fissile"],
        "operators.operatorframework.io/internal-objects": json.dumps(internal),
        "alm-examples": examples(),
    }
    csv["spec"] |= {
        "version": version,
        "customresourcedefinitions": {
            "owned": [owned_kind(crd, descriptors.get(crd["spec"]["names"]["kind"], {})) for crd in definitions]
        },
        "relatedImages": [{"name": name, "image": reference} for name, reference in images.items()],
        "webhookdefinitions": [
            webhook_definition(webhook) for item in render("webhook") for webhook in item.get("webhooks", [])
        ],
        "install": {
            "strategy": "deployment",
            "spec": {
                "clusterPermissions": permissions(rights, "served", "cluster"),
                "permissions": permissions(rights, "own") + no_rights,
                "deployments": [
                    {"name": item["metadata"]["name"], "label": item["metadata"]["labels"], "spec": item["spec"]}
                    for item in deployments
                ],
            },
        },
    }
    others = [item for item in objects if item not in deployments + accounts]
    return {
        BUNDLE / "fissile.clusterserviceversion.yaml": dump(csv),
        **{BUNDLE / f"{item['metadata']['name']}.{item['kind'].lower()}.yaml": dump(item) for item in others},
    }


def rights_page(rights: Manifest) -> str:
    scopes = {"served": "Served namespaces", "cluster": "Cluster", "own": "Own namespace"}
    lines = [
        "<!-- Written by `make generate` from config/helm/fissile/rights.yaml. Do not edit. -->",
        "# RBAC permissions",
        "",
        "What each of Fissile's service accounts may do.",
        "The store and the state service get no token, nor by default does a function.",
        "Under OLM, the rights marked *Own namespace* apply in every namespace.",
    ]
    for account, by_scope in rights.items():
        lines += ["", f"## `fissile-{account}`", "", "| Where | Resources | Verbs | Why |", "|---|---|---|---|"]
        for scope, rules in by_scope.items():
            for rule in rules:
                resources = ", ".join(rule["resources"])
                resources += "".join(f" named `{name}`" for name in rule.get("resourceNames", []))
                only = {True: " Only under OLM.", False: " Not under OLM.", None: ""}[rule.get("olm")]
                lines.append(f"| {scopes[scope]} | {resources} | {', '.join(rule['verbs'])} | {rule['reason']}{only} |")
    return "\n".join(lines) + "\n"


def chart_copies() -> Files:
    """A chart can read only files inside its own folder."""
    monitoring = [CONFIG / "alerts/rules.yaml", *CONFIG.glob("dashboards/*.json")]
    return {CHART / "monitoring" / path.name: path.read_text() for path in monitoring}


def update(files: Files, check: bool) -> list[Path]:
    """Gives the files that were not current, and writes them unless `check` is set."""
    stale = [path for path, text in files.items() if not path.is_file() or path.read_text() != text]
    folders = [folder for folder in GENERATED_FOLDERS if any(path.parent == folder for path in files)]
    stale += [path for folder in folders for path in folder.glob("*") if path not in files]
    for path in [] if check else stale:
        if path in files:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(files[path])
        else:
            path.unlink()
    return stale


def main(check: bool) -> int:
    crds = {path: path.read_text() for path in sorted(CHART.glob("crds/*.yaml"))}
    [rights] = parse((CHART / "rights.yaml").read_text())
    # First, since rendering the chart reads them.
    stale = update(chart_copies(), check)
    page = {CONFIG.parent / "docs/rights.md": rights_page(rights)}
    stale += update(kustomize_bases(crds) | olm_bundle(crds, rights) | page, check)
    if check and stale:
        names = ", ".join(str(path.relative_to(CONFIG.parent)) for path in stale)
        print(f"Run `make generate`. Not current: {names}", file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main(check="--check" in sys.argv))
