"""Writes values.schema.json. Keys, types and descriptions come from values.yaml, and `platform` from proto/."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any, TypeAlias

import yaml

Schema: TypeAlias = dict[str, Any]

CHART = Path(__file__).parent
PLATFORM = CHART.parent.parent / "proto" / "platform.schema.json"

TEXT: Schema = {"type": "string"}
OBJECT: Schema = {"type": "object"}
SETTING: Schema = {"type": ["string", "number", "boolean"]}
LABEL = "[a-z0-9]([a-z0-9-]*[a-z0-9])?"


def closed(properties: Schema, *required: str) -> Schema:
    needs = {"required": list(required)} if required else {}
    return {"type": "object", "additionalProperties": False, "properties": properties} | needs


def matching(pattern: str) -> Schema:
    return {"type": "string", "pattern": f"^({pattern})$"}


def list_of(item: Schema) -> Schema:
    return {"type": "array", "items": item}


def map_of(item: Schema) -> Schema:
    return {"type": "object", "additionalProperties": item}


def whole(least: int) -> Schema:
    return {"type": "integer", "minimum": least}


def ref(name: str) -> Schema:
    return {"$ref": f"#/definitions/{name}"}


AMOUNTS = map_of({"type": ["string", "number"], "minimum": 0})
NAMED: Schema = {"type": "object", "required": ["name"], "properties": {"name": TEXT}}
SHARED: dict[str, Schema] = {
    "resources": closed({"requests": AMOUNTS, "limits": AMOUNTS}),
    "peer": closed(
        {
            "podSelector": ref("selector"),
            "namespaceSelector": ref("selector"),
            "ipBlock": closed({"cidr": matching(r"[0-9a-fA-F:.]+/[0-9]+"), "except": list_of(TEXT)}, "cidr"),
        }
    )
    | {"minProperties": 1},
    "selector": closed({"matchLabels": map_of(TEXT), "matchExpressions": list_of(OBJECT)}),
    "port": closed(
        {
            "port": whole(1) | {"type": ["integer", "string"], "maximum": 65535},
            "endPort": whole(1) | {"maximum": 65535},
            "protocol": {"enum": ["TCP", "UDP", "SCTP"]},
        }
    ),
    # A misspelt `to` would be dropped by the cluster, and leave a rule that opens every address.
    "egress": closed({"to": list_of(ref("peer")), "ports": list_of(ref("port"))}),
}

RULES: dict[str, Schema] = {
    "platform": ref("Platform"),
    "console.urls": list_of(matching(r"https?://[\w.-]+(:\d{1,5})?(/[^\s,]*)?")),
    "logLevel": {"enum": ["debug", "info", "warning", "error"]},
    "fullnameOverride": matching(f"|{LABEL}") | {"maxLength": 40},
    "image.repository": TEXT | {"minLength": 1},
    "*.bundled.image.*": {"type": ["string", "number"], "minLength": 1},
    "*image.tag": matching(r"|[\w][\w.-]*(@sha256:[0-9a-f]{64})?") | {"type": ["string", "number"]},
    "image.pullPolicy": {"enum": ["Always", "IfNotPresent", "Never"]},
    "imagePullSecrets": list_of(closed({"name": TEXT}, "name")),
    "*.key": matching(r"[\w.-]+"),
    "tracing.env": {
        "type": "object",
        "additionalProperties": False,
        "patternProperties": {"^(OTEL|LANGFUSE|LANGSMITH|PHOENIX)_[A-Z0-9_]+$": SETTING},
    },
    "*.resources": ref("resources"),
    "*.replicas": whole(0),
    "*.terminationGracePeriodSeconds": whole(0),
    "services.*.runs": whole(1) | {"maximum": 9_999_999},
    "services.*.cells": whole(1) | {"maximum": 9_999_999},
    "services.*.jobs": whole(1) | {"maximum": 9_999_999},
    "services.*.pages": whole(1) | {"maximum": 9_999_999},
    "services.*.ingestions": whole(1) | {"maximum": 9_999_999},
    "services.*.parseMegabytes": whole(1) | {"maximum": 9_999_999},
    "*.extraEnv": list_of(closed({"name": TEXT, "value": TEXT, "valueFrom": OBJECT}, "name")),
    "*.extraVolumes": list_of(NAMED),
    "*.extraVolumeMounts": list_of(NAMED | {"required": ["name", "mountPath"]}),
    "*[lL]abels": map_of(TEXT),
    "*[aA]nnotations": map_of(TEXT),
    "*nodeSelector": map_of(TEXT),
    "*tolerations": list_of(OBJECT),
    "*affinity": closed(dict.fromkeys(("nodeAffinity", "podAffinity", "podAntiAffinity"), OBJECT)),
    "*podSecurityContext": closed(
        {name: whole(1) | {"type": ["integer", "null"]} for name in ("runAsUser", "runAsGroup", "fsGroup")}
    ),
    "*.command": list_of(TEXT),
    "keda.namespace": matching(LABEL),
    "service.type": {"enum": ["ClusterIP", "NodePort", "LoadBalancer"]},
    "networkPolicy.*From": list_of(ref("peer")),
    "networkPolicy.egress.*": list_of(ref("egress")),
    "monitoring.serviceMonitor.interval": matching("[1-9][0-9]*[smh]"),
}
"""By the first pattern that a value's path fits. Any other has its default's type, and a number is 1 or more.

Helm answers a miss by quoting the regular expression, so likely slips are left to templates/checks.yaml.
"""


def values_schema() -> Schema:
    text = (CHART / "values.yaml").read_text("utf-8")
    root = _section(yaml.compose(text), text.splitlines(), "")
    root["properties"]["global"] = OBJECT | {"description": "Set by Helm when this is a subchart; not used"}
    root["properties"]["enabled"] = {"type": "boolean", "description": "For a parent chart's condition; not used"}
    repeated = _shared(root)
    definitions = repeated | SHARED | _platform()
    return {"$schema": "http://json-schema.org/draft-07/schema#"} | root | {"definitions": definitions}


def _shared(root: Schema) -> dict[str, Schema]:
    """Takes out what occurs more than once, such as a service's values, and names it by the first path that has it."""

    def inner_first(schema: Schema, prefix: str) -> Iterator[tuple[Schema, str, str]]:
        for name, each in schema.get("properties", {}).items():
            yield from inner_first(each, f"{prefix}{name}.")
            yield schema["properties"], name, prefix + name

    places = [(*place, json.dumps(place[0][place[1]])) for place in inner_first(root, "")]
    count = Counter(text for *_, text in places)
    paths: dict[str, str] = {}
    found: dict[str, Schema] = {}
    for properties, name, path, text in places:
        if count[text] > 1 and len(text) > 100:
            found.setdefault(paths.setdefault(text, path), properties[name])
            properties[name] = ref(paths[text])
    return found


def _section(node: yaml.MappingNode, lines: list[str], prefix: str) -> Schema:
    """A key with a description is a value, and one without is a section."""
    entries: dict[str, tuple[str, yaml.Node]] = {}
    yaml.SafeLoader("").flatten_mapping(node)
    for key, value in node.value:
        said = re.fullmatch(r" *# -- (.+)", lines[key.start_mark.line - 1])
        entries[key.value] = said[1] if said else entries.get(key.value, ("",))[0], value
    properties = {}
    for name, (description, value) in entries.items():
        if description:
            properties[name] = {"description": description} | _value(prefix + name, value)
        elif isinstance(value, yaml.MappingNode) and value.value and not value.flow_style:
            properties[name] = _section(value, lines, f"{prefix}{name}.")
        else:
            raise ValueError(f"{prefix}{name} has no description. Put `# -- WHAT IT IS` on the line above it.")
    # Helm drops a key that is set to null, and the templates count on all but the lists and maps.
    needed = [name for name, (said, value) in entries.items() if not said or isinstance(value, yaml.ScalarNode)]
    return closed(properties, *needed)


def _value(path: str, node: yaml.Node) -> Schema:
    for pattern, rule in RULES.items():
        if fnmatchcase(path, pattern):
            return rule
    kinds = {"str": TEXT, "bool": {"type": "boolean"}, "int": whole(1)}
    if (kind := node.tag.rpartition(":")[2]) not in kinds:
        raise ValueError(f"{path} is a list or a map. Say in RULES what it may hold.")
    return kinds[kind]


def _platform() -> dict[str, Schema]:
    """With the short forms that the services accept, and those of their checks that proto/ does not show."""
    whole_file = _plain(json.loads(PLATFORM.read_text("utf-8").replace("#/$defs/", "#/definitions/")))
    found: dict[str, Schema] = whole_file.pop("$defs") | {"Platform": whole_file}
    issuer, tenant, secret, command, webhook, model = (
        found[name]["properties"] for name in ("Issuer", "Tenant", "Secret", "Command", "Webhook", "ModelConfig")
    )
    issuer["issuer"] = issuer["jwks_url"] = matching(
        r"https://[^\s/@]+(/\S*)?|http://(localhost|127\.0\.0\.1|\[::1\])(:\d+)?(/\S*)?"
    )
    issuer["audience"] = {"anyOf": [issuer["audience"], issuer["audience"]["items"]]}
    issuer["groups"] = map_of({"anyOf": [issuer["groups"]["additionalProperties"], ref("Grant")]})
    tenant["hosts"] = tenant["caller_hosts"] = secret["hosts"] = list_of(TEXT)
    tenant["models"] = tenant["models"] | {"type": ["object", "array"], "items": TEXT}
    tenant["workspace"]["anyOf"].append({"type": "boolean"})
    secret["value"] = webhook["secret"] = TEXT
    webhook["url"] = matching(r"(https?|env|file)://\S+")
    for key in ("events", "agents"):
        webhook[key] = {"anyOf": [webhook[key], TEXT]}
    command["args"], command["read"] = list_of(SETTING), list_of(matching("/.*"))
    command["env"]["patternProperties"] = dict.fromkeys(command["env"]["patternProperties"], SETTING)
    model["headers"] = map_of(SETTING)
    return found


def _plain(schema: Any, names: bool = False) -> Any:
    """Without notes, and refusing a name that fits no pattern, as the services do. `names` marks a map of schemas."""
    if isinstance(schema, list):
        return [_plain(each) for each in schema]
    if not isinstance(schema, dict):
        return schema
    if names:
        return {name: _plain(each) for name, each in schema.items()}
    kept = {
        key: _plain(value, key in ("properties", "patternProperties", "$defs"))
        for key, value in schema.items()
        if key not in ("title", "default", "$schema")
    }
    if "le" in kept:
        kept["maximum"] = kept.pop("le")
    return kept | ({"additionalProperties": False} if "patternProperties" in kept else {})


def _lines(schema: Any, indent: str = "") -> str:
    """A line for each value."""
    text = json.dumps(schema)
    if not isinstance(schema, dict) or "description" in schema or len(text) < 400:
        return text
    entries = (f"{indent} {json.dumps(key)}: {_lines(each, indent + ' ')}" for key, each in schema.items())
    return "{\n" + ",\n".join(entries) + f"\n{indent}}}"


def written() -> str:
    return _lines(values_schema()) + "\n"


if __name__ == "__main__":
    (CHART / "values.schema.json").write_text(written(), "utf-8")
