{{/*
What every pod has. These take a dict of root and component, and of own: values that replace the top-level ones.
A pod's labels hold no version, so that an upgrade restarts only the pods that it changes.
*/}}
{{- define "stepwell.podMetadata" -}}
{{- $selector := include "stepwell.selector" (list .root .component) | fromYaml -}}
labels: {{- merge $selector .root.Values.podLabels | toYaml | nindent 2 }}
{{- with merge (dict) (.annotations | default dict) (.own.podAnnotations | default dict) .root.Values.podAnnotations }}
annotations: {{- toYaml . | nindent 2 }}
{{- end }}
{{- end -}}

{{- define "stepwell.podSpec" -}}
{{- $values := .root.Values -}}
{{- $own := .own -}}
serviceAccountName: {{ include "stepwell.fullname" .root }}
automountServiceAccountToken: false
{{- /* A Service named stepwell-NAME would otherwise set STEPWELL_NAME_* variables, which are settings. */}}
enableServiceLinks: false
securityContext:
  runAsNonRoot: true
  {{- with $own.seccompProfile }}
  seccompProfile: {type: Localhost, localhostProfile: {{ quote . }}}
  {{- else }}
  seccompProfile: {type: RuntimeDefault}
  {{- end }}
  fsGroupChangePolicy: OnRootMismatch
  {{- range $key, $id := $own.podSecurityContext | default $values.podSecurityContext }}
  {{- if $id }}
  {{ $key }}: {{ int64 $id }}
  {{- end }}
  {{- end }}
{{- range $key := list "imagePullSecrets" "nodeSelector" "tolerations" "affinity" "priorityClassName" "runtimeClassName" }}
{{- with get $own $key | default (get $values $key) }}
{{ $key }}: {{- toYaml . | nindent 2 }}
{{- end }}
{{- end }}
{{- end -}}

{{/* What every container has. Takes (list $ IMAGE). */}}
{{- define "stepwell.container" -}}
image: {{ include "stepwell.image" . | quote }}
imagePullPolicy: {{ (first .).Values.image.pullPolicy }}
terminationMessagePolicy: FallbackToLogsOnError
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
{{- end -}}

{{/* The resources of a container that does a small job. */}}
{{- define "stepwell.smallResources" -}}
resources:
  requests: {cpu: 50m, memory: 128Mi}
  limits: {memory: 512Mi}
{{- end -}}

{{/*
A Job that runs once for each revision. Takes a dict of root, component, wiring, command and env.

It is no hook: one that runs before an install has no bundled Postgres yet, and with --wait one that runs after it never
starts, since the services wait for its work. A Job's pod cannot be edited, so the name follows the pod as well as the
revision, which is always 1 under `helm template`.
*/}}
{{- define "stepwell.job" -}}
{{- $pod := include "stepwell.jobPod" . -}}
{{- $whose := list .root .component -}}
apiVersion: batch/v1
kind: Job
metadata:
  name: {{ include "stepwell.name" $whose }}-{{ print .root.Release.Revision $pod | sha256sum | trunc 8 }}
  namespace: {{ .root.Release.Namespace | quote }}
  labels: {{- include "stepwell.labels" $whose | nindent 4 }}
spec:
  backoffLimit: 4
  template: {{- $pod | nindent 4 }}
{{- end -}}

{{- define "stepwell.jobPod" -}}
{{- $ := .root -}}
{{- $pod := dict "root" $ "component" .component "own" dict -}}
metadata: {{- include "stepwell.podMetadata" $pod | nindent 2 }}
spec:
  {{- include "stepwell.podSpec" $pod | nindent 2 }}
  restartPolicy: Never
  {{- with include "stepwell.prepare" (list $ .wiring) }}
  initContainers: {{- . | nindent 4 }}
  {{- end }}
  containers:
    - name: {{ .component }}
      {{- include "stepwell.container" (list $ dict) | nindent 6 }}
      command: [sh, -c, {{ $.Files.Get "files/retry.sh" | toJson }}, retry]
      args: {{ toJson .command }}
      env: {{- .env | trim | nindent 8 }}
      {{- include "stepwell.smallResources" $ | nindent 6 }}
      volumeMounts: {{- include "stepwell.mounts" (list $ .wiring) | nindent 8 }}
  volumes: {{- include "stepwell.volumes" (list $ .wiring) | nindent 4 }}
{{- end -}}
