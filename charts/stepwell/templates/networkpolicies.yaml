{{- if .Values.networkPolicy.enabled }}
{{- $policy := .Values.networkPolicy }}
{{- $services := include "stepwell.services" . | fromYaml }}
{{- $bundled := include "stepwell.bundled" . | fromYaml }}

{{- /* Every kind of pod, with what it calls and the ports that it serves. Both ends of each rule come from this. */}}
{{- $pods := dict "migrate" (dict "stores" (list "database")) }}
{{- range $name, $wiring := $services }}
{{- $_ := set $pods $name (set $wiring "ports" (list 8000)) }}
{{- end }}
{{- range $bundled }}
{{- $_ := set $pods .component (dict "ports" (values .ports | sortAlpha) "sealed" true) }}
{{- end }}
{{- if .Values.platform }}{{ $_ := set $pods "vet" (dict "sealed" true) }}{{ end }}
{{- $demos := list }}
{{- if .Values.tests.enabled }}
{{- $_ := set $pods "test" (dict "ports" (list 8000) "calls" (list "gateway" "test")) }}
{{- $demos = append $demos "test" }}
{{- end }}
{{- if .Values.demo.enabled }}
{{- $_ := set $pods "demo" (dict "ports" (list 8000) "sealed" true) }}
{{- $_ := set $pods "demo-publish" (dict "calls" (list "gateway")) }}
{{- $demos = append $demos "demo" }}
{{- end }}
{{- range $name, $pod := $pods }}
{{- $calls := $pod.calls | default list }}
{{- range $pod.stores }}
{{- with get $bundled . }}{{ $calls = append $calls .component }}{{ end }}
{{- end }}
{{- if or (has "models" $pod.outside) (has "tools" $pod.outside) (has "sites" $pod.outside) }}{{ $calls = concat $calls $demos }}{{ end }}
{{- $_ := set $pod "calls" $calls }}
{{- end }}

{{- /* What lies outside the release is opened only while something is set up to use it. */}}
{{- $used := dict "models" true "tools" true "oidc" .Values.platform.oidc "webhooks" false }}
{{- $_ := set $used "tracing" (or .Values.tracing.env .Values.tracing.existingSecret) }}
{{- $_ := set $used "database" .Values.database.existingSecret }}
{{- $_ := set $used "redis" .Values.redis.existingSecret }}
{{- $_ := set $used "qdrant" .Values.qdrant.url }}
{{- range .Values.platform.tenants }}
{{- if .webhooks }}{{ $_ := set $used "webhooks" true }}{{ end }}
{{- end }}

{{- range $name, $pod := $pods }}
{{- $ingress := list }}
{{- $egress := list }}
{{- range $caller, $its := $pods }}
{{- if has $name $its.calls }}
{{- $ingress = append $ingress (include "stepwell.rule" (list $ $caller "from" $pod.ports) | fromYaml) }}
{{- end }}
{{- end }}
{{- if eq $name "gateway" }}
{{- $public := dict "ports" (list (dict "port" 8000)) }}
{{- with $policy.gatewayFrom }}{{ $_ := set $public "from" . }}{{ end }}
{{- $ingress = append $ingress $public }}
{{- end }}
{{- if hasKey $services $name }}
{{- $scrapers := $policy.metricsFrom | default list }}
{{- if and (eq $name "gateway") (include "stepwell.usesKeda" $) }}
{{- $namespace := dict "matchLabels" (dict "kubernetes.io/metadata.name" $.Values.keda.namespace) }}
{{- $scrapers = append $scrapers (dict "namespaceSelector" $namespace) }}
{{- end }}
{{- /* A rule with no peers would admit everybody. */}}
{{- with $scrapers }}{{ $ingress = append $ingress (dict "from" . "ports" (list (dict "port" 9464))) }}{{ end }}
{{- end }}
{{- /* With nowhere to go, the bridge needs no name server either. */}}
{{- if not (or $pod.sealed (and (has "grounding" $pod.outside) (not $policy.egress.grounding))) }}
{{- range $pod.calls }}
{{- $egress = append $egress (include "stepwell.rule" (list $ . "to" (get $pods .).ports) | fromYaml) }}
{{- end }}
{{- $egress = concat $egress ($policy.egress.dns | default list) }}
{{- range concat ($pod.stores | default list) ($pod.outside | default list) }}
{{- if dig . true $used }}{{ $egress = concat $egress (get $policy.egress . | default list) }}{{ end }}
{{- end }}
{{- end }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {{- include "stepwell.metadata" (list $ $name) | nindent 2 }}
spec:
  podSelector:
    matchLabels: {{- include "stepwell.selector" (list $ $name) | nindent 6 }}
  policyTypes: [Ingress, Egress]
  {{- with $ingress }}
  ingress: {{- include "stepwell.rules" . | nindent 4 }}
  {{- end }}
  {{- with $egress }}
  egress: {{- include "stepwell.rules" . | nindent 4 }}
  {{- end }}
{{- end }}
{{- end }}

{{- /* With the protocol that the cluster would fill in, which `kubectl apply` would take for drift each time. */}}
{{- define "stepwell.rules" -}}
{{- range . }}{{ range .ports }}{{ $_ := set . "protocol" (.protocol | default "TCP") }}{{ end }}{{ end -}}
{{- toYaml . -}}
{{- end -}}

{{- /* Takes (list $ COMPONENT FROM-OR-TO PORTS). */}}
{{- define "stepwell.rule" -}}
{{ index . 2 }}:
  - podSelector:
      matchLabels: {{- include "stepwell.selector" (slice . 0 2) | nindent 8 }}
ports:
  {{- range last . }}
  - port: {{ . }}
  {{- end }}
{{- end -}}
