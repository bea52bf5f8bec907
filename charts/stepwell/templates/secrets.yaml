{{- /*
Each secret has a Secret of its own, which is immutable. Where `lookup` finds nothing, as under Argo CD, every render makes
new values, and the cluster then refuses them: otherwise a sync would destroy the journal's key.
*/}}
{{- $needed := list }}
{{- range include "stepwell.services" . | fromYaml }}
{{- $needed = concat $needed (.secrets | default list) }}
{{- end }}
{{- range include "stepwell.bundled" . | fromYaml }}
{{- $needed = append $needed .secret }}
{{- end }}

{{- range $id := omit .Values.secrets "existingSecret" | keys | sortAlpha }}
{{- $key := kebabcase $id }}
{{- $name := include "stepwell.name" (list $ $key) }}
{{- $found := lookup "v1" "Secret" $.Release.Namespace $name }}
{{- $generated := and (has $id $needed) (not (include "stepwell.supplied" (list $ $id))) }}
{{- /* One that is no longer used stays in the release: Helm 3 cannot roll back to an object that it has let go of. */}}
{{- $ours := eq (dig "metadata" "annotations" "meta.helm.sh/release-name" "" $found) $.Release.Name }}
{{- if and $generated (not $found) (eq $id "journalKey") (include "stepwell.hasData" $) }}
{{- fail (printf "This release has a database already, but the Secret %s with its journal key is gone, and a new key would not fit. Put your backup of the key in a Secret and set secrets.journalKey.existingSecret. To start afresh instead, uninstall, and delete the volume claim %s if there is one." $name (include "stepwell.name" (list $ "postgres"))) }}
{{- end }}
{{- if or $generated $ours }}
---
apiVersion: v1
kind: Secret
metadata:
  {{- include "stepwell.metadata" (list $ $key) | nindent 2 }}
  annotations:
    helm.sh/resource-policy: keep
immutable: true
data:
  {{ $key }}: {{ dig "data" $key "" $found | default (randAlphaNum 48 | b64enc) | quote }}
{{- end }}
{{- end }}

{{- define "stepwell.hasData" -}}
{{- $volume := lookup "v1" "PersistentVolumeClaim" .Release.Namespace (include "stepwell.name" (list . "postgres")) -}}
{{- $running := lookup "v1" "Service" .Release.Namespace (include "stepwell.name" (list . "gateway")) -}}
{{- if or $running (and $volume (not .Values.database.existingSecret)) }}true{{ end -}}
{{- end -}}
