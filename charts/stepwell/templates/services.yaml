{{- range $name, $wiring := include "stepwell.services" . | fromYaml }}
{{- $whose := list $ $name }}
{{- $exposure := eq $name "gateway" | ternary $.Values.service (dict "type" "ClusterIP") }}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "stepwell.metadata" $whose | nindent 2 }}
  {{- with $exposure.annotations }}
  annotations: {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  type: {{ $exposure.type }}
  {{- if $wiring.headless }}
  {{- /* Nothing maps ports here, so the Service's must be the pod's. */}}
  clusterIP: None
  {{- end }}
  selector: {{- include "stepwell.selector" $whose | nindent 4 }}
  ports:
    - {name: http, port: 8000, targetPort: http}
---
# Apart from the other, so that no load balancer exposes metrics: they name tenants, agents and tools.
apiVersion: v1
kind: Service
metadata:
  name: {{ include "stepwell.name" $whose }}-metrics
  namespace: {{ $.Release.Namespace | quote }}
  labels:
    {{- include "stepwell.labels" $whose | nindent 4 }}
    prometheus-job: stepwell-{{ $name }}
spec:
  selector: {{- include "stepwell.selector" $whose | nindent 4 }}
  ports:
    - {name: metrics, port: 9464, targetPort: metrics}
{{- end }}
