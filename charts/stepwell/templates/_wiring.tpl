{{/* Turns an entry of files/services.yaml into the parts of a pod. Unless noted, these take (list $ WIRING). */}}

{{/* That file, without the services that are off. Takes $. */}}
{{- define "stepwell.services" -}}
{{- $services := .Files.Get "files/services.yaml" | fromYaml -}}
{{- range $name, $own := .Values.services -}}
{{- if not (dig "enabled" true $own) -}}
{{- $_ := unset $services $name -}}
{{- range $services -}}
{{- $_ := set . "calls" (without (.calls | default list) $name) -}}
{{- $_ := set . "secrets" (without (.secrets | default list) (printf "%sToken" $name)) -}}
{{- end -}}
{{- end -}}
{{- end -}}
{{- toYaml $services -}}
{{- end -}}

{{- define "stepwell.env" -}}
{{- $ := first . -}}
{{- $wiring := last . -}}
- {name: STEPWELL_METRICS_PORT, value: "9464"}
- {name: STEPWELL_LOG_LEVEL, value: {{ $.Values.logLevel }}}
{{- if $.Values.redactPii }}
- {name: STEPWELL_REDACT_PII, value: "true"}
{{- end }}
{{- range $wiring.calls }}
- {name: STEPWELL_{{ upper . }}_URL, value: "http://{{ include "stepwell.host" (list $ .) }}:8000"}
{{- end }}
{{- range $wiring.secrets }}
{{ include "stepwell.secretEnv" (list $ . (printf "STEPWELL_%s" (snakecase . | upper))) }}
{{- end }}
{{- range $wiring.stores }}
{{- include (printf "stepwell.env.%s" .) $ }}
{{- end }}
{{- if $wiring.platform }}
- {name: STEPWELL_PLATFORM, value: /etc/stepwell/platform.yaml}
{{- end }}
{{- if $wiring.console }}
{{- $inside := printf "http://%s:8000" (include "stepwell.host" (list $ "gateway")) }}
{{- $outside := $.Values.ingress.enabled | ternary (list (include "stepwell.url" $)) list }}
- {name: STEPWELL_CONSOLE_URL, value: {{ append (concat ($.Values.console | default dict | dig "urls" list) $outside) $inside | join "," | quote }}}
{{- end }}
{{- if and $wiring.models $.Values.models.offline }}
- {name: HF_HUB_OFFLINE, value: "1"}
{{- end }}
{{- if and (has "models" $wiring.outside) $.Values.models.default }}
- {name: MODEL_NAME, value: {{ quote $.Values.models.default }}}
{{- end }}
{{- if has "tracing" $wiring.outside }}
{{- range $name, $value := $.Values.tracing.env }}
- {name: {{ $name }}, value: {{ kindIs "string" $value | ternary $value (toJson $value) | quote }}}
{{- end }}
{{- end }}
{{- if include "stepwell.trusts" . }}
{{- range list "SSL_CERT_FILE" "REQUESTS_CA_BUNDLE" "GRPC_DEFAULT_SSL_ROOTS_FILE_PATH" }}
- {name: {{ . }}, value: /run/stepwell/ca.pem}
{{- end }}
{{- end }}
{{- end -}}

{{/* How to reach each store. These take $. */}}
{{- define "stepwell.env.database" -}}
{{- if .Values.database.existingSecret }}
- name: STEPWELL_DATABASE_URL
  valueFrom: {secretKeyRef: {{ dict "name" .Values.database.existingSecret "key" .Values.database.key | toJson }}}
{{- /* Left alone, libpq checks no certificate, and falls back to plain text. Options in the address beat these. */}}
- {name: PGSSLMODE, value: verify-full}
- {name: PGSSLROOTCERT, value: {{ include "stepwell.trusts" (list . dict) | empty | ternary (include "stepwell.publicCA" .) "/run/stepwell/ca.pem" }}}
{{- else }}
- {name: STEPWELL_DATABASE_URL, value: "postgresql://stepwell@{{ include "stepwell.host" (list . "postgres") }}/stepwell"}
{{ include "stepwell.secretEnv" (list . "postgresPassword" "PGPASSWORD") }}
{{- end }}
{{- end -}}

{{- define "stepwell.env.redis" -}}
{{- if .Values.redis.existingSecret }}
- name: STEPWELL_REDIS_URL
  valueFrom: {secretKeyRef: {{ dict "name" .Values.redis.existingSecret "key" .Values.redis.key | toJson }}}
{{- else if include "stepwell.supplied" (list . "redisPassword") }}
- {name: STEPWELL_REDIS_URL_FILE, value: /run/stepwell/redis-url}
{{- else }}
{{ include "stepwell.secretEnv" (list . "redisPassword" "REDIS_PASSWORD") }}
- {name: STEPWELL_REDIS_URL, value: "redis://:$(REDIS_PASSWORD)@{{ include "stepwell.host" (list . "redis") }}:6379/0"}
{{- end }}
{{- end -}}

{{- define "stepwell.env.qdrant" -}}
{{- if .Values.qdrant.enabled }}
- name: STEPWELL_QDRANT_URL
  value: {{ .Values.qdrant.url | default (printf "http://%s:6333" (include "stepwell.host" (list . "qdrant"))) | quote }}
{{ include "stepwell.secretEnv" (list . "qdrantKey" "STEPWELL_QDRANT_KEY") }}
{{- end }}
{{- end -}}

{{- define "stepwell.publicCA" -}}
/etc/ssl/certs/ca-certificates.crt
{{- end -}}

{{/* Not empty if it is given the private CA. */}}
{{- define "stepwell.trusts" -}}
{{- $ca := (first .).Values.privateCA -}}
{{- if not (last .).sealed }}{{ $ca.existingSecret }}{{ $ca.existingConfigMap }}{{ end -}}
{{- end -}}

{{/* Not empty if it needs the operator's password for the bundled Redis in a URL. A generated one needs no escaping. */}}
{{- define "stepwell.escapes" -}}
{{- if and (has "redis" (last .).stores) (not (first .).Values.redis.existingSecret) -}}
{{- include "stepwell.supplied" (list (first .) "redisPassword") -}}
{{- end -}}
{{- end -}}

{{/* The operator's Secrets that it is given, by their purposes. */}}
{{- define "stepwell.credentials" -}}
{{- range $purpose := (last .).outside }}
{{- with (get (first $).Values $purpose | default dict).existingSecret }}
{{ $purpose }}: {{ quote . }}
{{- end }}
{{- end }}
{{- end -}}

{{- define "stepwell.prepare" -}}
{{- $ := first . -}}
{{- if or (include "stepwell.trusts" .) (include "stepwell.escapes" .) -}}
- name: prepare
  {{- include "stepwell.container" (list $ ((last .).image | default dict)) | nindent 2 }}
  command: [python, -I, -c, {{ $.Files.Get "files/prepare.py" | toJson }}, /run/stepwell]
  env:
    {{- if include "stepwell.trusts" . }}
    - {name: PRIVATE_CA, value: /run/private-ca/ca.pem}
    - {name: PUBLIC_CA, value: {{ include "stepwell.publicCA" $ }}}
    {{- end }}
    {{- if include "stepwell.escapes" . }}
    - {name: REDIS_HOST, value: {{ include "stepwell.host" (list $ "redis") }}}
    {{- include "stepwell.secretEnv" (list $ "redisPassword" "REDIS_PASSWORD") | nindent 4 }}
    {{- end }}
  {{- include "stepwell.smallResources" $ | nindent 2 }}
  volumeMounts:
    - {name: prepared, mountPath: /run/stepwell}
    {{- if include "stepwell.trusts" . }}
    - {name: private-ca, mountPath: /run/private-ca, readOnly: true}
    {{- end }}
{{- end -}}
{{- end -}}

{{- define "stepwell.mounts" -}}
{{- $ := first . -}}
{{- $wiring := last . -}}
- {name: tmp, mountPath: /tmp}
- {name: home, mountPath: /var/lib/stepwell}
{{- if $wiring.platform }}
{{- /* The whole folder, since the kubelet never updates a file that is mounted by subPath. */}}
- {name: platform, mountPath: /etc/stepwell, readOnly: true}
{{- end }}
{{- if and $wiring.models $.Values.models.existingClaim }}
- {name: models, mountPath: /models, readOnly: true}
{{- else if and $wiring.models (not $.Values.models.offline) }}
- {name: models, mountPath: /models}
{{- end }}
{{- if include "stepwell.prepare" . }}
- {name: prepared, mountPath: /run/stepwell, readOnly: true}
{{- end }}
{{- if and (has "sites" $wiring.outside) (include "stepwell.trusts" .) }}
- {name: prepared, subPath: chromium, mountPath: /etc/chromium/policies/managed, readOnly: true}
{{- end }}
{{- range $purpose, $_ := include "stepwell.credentials" . | fromYaml }}
- {name: secrets-{{ $purpose }}, mountPath: /run/secrets/{{ $purpose }}, readOnly: true}
{{- end }}
{{- end -}}

{{- define "stepwell.volumes" -}}
{{- $ := first . -}}
{{- $wiring := last . -}}
- {name: tmp, emptyDir: {}}
- {name: home, emptyDir: {}}
{{- if $wiring.platform }}
- {name: platform, configMap: {name: {{ include "stepwell.name" (list $ "platform") }}}}
{{- end }}
{{- if and $wiring.models $.Values.models.existingClaim }}
- {name: models, persistentVolumeClaim: {claimName: {{ quote $.Values.models.existingClaim }}, readOnly: true}}
{{- else if and $wiring.models (not $.Values.models.offline) }}
- {name: models, emptyDir: {}}
{{- end }}
{{- if include "stepwell.prepare" . }}
- {name: prepared, emptyDir: {medium: Memory, sizeLimit: 8Mi}}
{{- end }}
{{- if include "stepwell.trusts" . }}
{{- $ca := $.Values.privateCA }}
- name: private-ca
  {{- if $ca.existingSecret }}
  secret:
    secretName: {{ quote $ca.existingSecret }}
  {{- else }}
  configMap:
    name: {{ quote $ca.existingConfigMap }}
  {{- end }}
    items: [{key: {{ quote $ca.key }}, path: ca.pem}]
{{- end }}
{{- range $purpose, $name := include "stepwell.credentials" . | fromYaml }}
- {name: secrets-{{ $purpose }}, secret: {secretName: {{ quote $name }}}}
{{- end }}
{{- end -}}

{{/* The 5 s pause, 25 s for requests, 5 s to close, and for a patient service the longest call that a draft may make. */}}
{{- define "stepwell.grace" -}}
{{- $call := 0 -}}
{{- if (last .).patient -}}
{{- $call = 300 -}}
{{- range (first .).Values.platform.tenants -}}
{{- $call = max $call (dig "ceilings" "call_seconds" 0 . | ceil | int64) -}}
{{- end -}}
{{- end -}}
{{- add 35 $call -}}
{{- end -}}

{{/* Not empty if KEDA scales the planners. Takes $. */}}
{{- define "stepwell.usesKeda" -}}
{{- if and .Values.keda.enabled .Values.services.planner.autoscaling.enabled (.Capabilities.APIVersions.Has "keda.sh/v1alpha1") -}}
true
{{- end -}}
{{- end -}}
