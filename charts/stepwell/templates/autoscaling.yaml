{{- range $name, $own := .Values.services }}
{{- if and $own.autoscaling.enabled (dig "enabled" true $own) (not $.Values.maintenance) }}
{{- $whose := list $ $name }}
{{- $scale := $own.autoscaling }}
---
{{- if and (eq $name "planner") (include "stepwell.usesKeda" $) }}
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata: {{- include "stepwell.metadata" $whose | nindent 2 }}
spec:
  scaleTargetRef:
    name: {{ include "stepwell.name" $whose }}
  minReplicaCount: {{ int $scale.minReplicas }}
  maxReplicaCount: {{ int $scale.maxReplicas }}
  triggers:
    {{- /* The queue builds only once every planner is full, so the second of these scales before anybody waits. */}}
    {{- $busy := div (mul $own.runs 7) 10 | max 1 }}
    {{- range $metric, $target := dict "stepwell_queue_depth" $.Values.keda.queueDepth "stepwell_runs_active" $busy }}
    - type: metrics-api
      metricType: AverageValue
      metadata:
        url: http://{{ include "stepwell.host" (list $ "gateway-metrics") }}:9464/metrics
        format: prometheus
        valueLocation: {{ $metric }}
        targetValue: {{ int64 $target | quote }}
    {{- end }}
    - type: cpu
      metricType: Utilization
      metadata:
        value: {{ int $scale.targetCPUUtilizationPercentage | quote }}
{{- else }}
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  {{- include "stepwell.metadata" $whose | nindent 2 }}
  {{- if eq $name "planner" }}
  annotations:
    # An upgrade to KEDA makes the ScaledObject before it deletes this, which KEDA would refuse as a rival.
    validations.keda.sh/hpa-ownership: "false"
  {{- end }}
spec:
  scaleTargetRef:
    apiVersion: apps/v1
    kind: Deployment
    name: {{ include "stepwell.name" $whose }}
  minReplicas: {{ int $scale.minReplicas }}
  maxReplicas: {{ int $scale.maxReplicas }}
  metrics:
    - type: Resource
      resource:
        name: cpu
        target: {type: Utilization, averageUtilization: {{ int $scale.targetCPUUtilizationPercentage }}}
{{- end }}
{{- end }}
{{- end }}
