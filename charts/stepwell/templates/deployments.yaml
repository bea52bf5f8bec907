{{- if not .Values.maintenance }}
{{- range $name, $wiring := include "stepwell.services" . | fromYaml }}
{{- $own := get $.Values.services $name }}
{{- $whose := list $ $name }}
{{- $wired := list $ (set $wiring "image" $own.image) }}
{{- $pod := dict "root" $ "component" $name "own" $own }}
---
apiVersion: apps/v1
kind: Deployment
metadata: {{- include "stepwell.metadata" $whose | nindent 2 }}
spec:
  {{- if not $own.autoscaling.enabled }}
  replicas: {{ int $own.replicas }}
  {{- end }}
  revisionHistoryLimit: 3
  strategy:
    type: RollingUpdate
    # New pods are unready until the schema is theirs, and the old ones serve meanwhile.
    rollingUpdate: {maxUnavailable: 0, maxSurge: 25%}
  selector:
    matchLabels: {{- include "stepwell.selector" $whose | nindent 6 }}
  template:
    metadata: {{- include "stepwell.podMetadata" $pod | nindent 6 }}
    spec:
      {{- include "stepwell.podSpec" $pod | nindent 6 }}
      terminationGracePeriodSeconds: {{ int64 $own.terminationGracePeriodSeconds | default (include "stepwell.grace" $wired) }}
      topologySpreadConstraints:
        {{- range list "kubernetes.io/hostname" "topology.kubernetes.io/zone" }}
        - topologyKey: {{ . }}
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {{- include "stepwell.selector" $whose | nindent 14 }}
        {{- end }}
      {{- with include "stepwell.prepare" $wired }}
      initContainers: {{- . | nindent 8 }}
      {{- end }}
      containers:
        - name: {{ $name }}
          {{- include "stepwell.container" (list $ $own.image) | nindent 10 }}
          args: [service, {{ $name }}, --host, 0.0.0.0, --port, "8000"]
          ports:
            - {name: http, containerPort: 8000}
            - {name: metrics, containerPort: 9464}
          env:
            {{- include "stepwell.env" $wired | nindent 12 }}
            {{- range $wiring.settings }}
            {{- $value := get $own . }}
            {{- $value = kindIs "bool" $value | ternary (empty $value | ternary "off" "on") (int64 $value) }}
            - {name: STEPWELL_{{ snakecase . | upper }}, value: {{ quote $value }}}
            {{- end }}
            {{- with $own.extraEnv }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
          {{- with include "stepwell.credentials" $wired | fromYaml }}
          envFrom:
            {{- range . }}
            - secretRef: {name: {{ quote . }}}
            {{- end }}
          {{- end }}
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: 90
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 10
            timeoutSeconds: 10
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 5
            # The service gives each of its checks 4 s.
            timeoutSeconds: 5
            failureThreshold: 3
          lifecycle:
            # It stops listening on SIGTERM, so callers must first have learnt that it is going.
            preStop: {sleep: {seconds: 5}}
          resources: {{- toYaml $own.resources | nindent 12 }}
          volumeMounts:
            {{- include "stepwell.mounts" $wired | nindent 12 }}
            {{- with $own.extraVolumeMounts }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
      volumes:
        {{- include "stepwell.volumes" $wired | nindent 8 }}
        {{- with $own.extraVolumes }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {{- include "stepwell.metadata" $whose | nindent 2 }}
spec:
  # Neither a lone pod nor an unready one holds up the draining of a node.
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {{- include "stepwell.selector" $whose | nindent 6 }}
{{- end }}
{{- end }}
