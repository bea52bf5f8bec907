{{- if .Values.ingress.enabled }}
{{- $ingress := .Values.ingress }}
{{- $body := dig "limits" "body_bytes" 20000000 .Values.platform | int64 }}
{{- range .Values.platform.tenants }}
{{- $body = max $body (dig "limits" "body_bytes" 0 . | int64) }}
{{- end }}
{{- $annotations := dict }}
{{- /* Events must not be held back, and a request with `wait` is silent until its run parks or ends. */}}
{{- /* ingress-nginx upgrades to a WebSocket unasked, and the same timeouts bound the silence on a host's link. */}}
{{- range $name, $value := dict "buffering" "off" "read-timeout" "3600" "send-timeout" "3600" "body-size" (toString $body) }}
{{- $_ := set $annotations (printf "nginx.ingress.kubernetes.io/proxy-%s" $name) $value }}
{{- end }}
{{- $certificate := $ingress.tls.existingSecret }}
{{- if and (not $certificate) (pick $ingress.annotations "cert-manager.io/issuer" "cert-manager.io/cluster-issuer") }}
{{- $certificate = include "stepwell.name" (list . "tls") }}
{{- end -}}
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  {{- include "stepwell.metadata" (list . "gateway") | nindent 2 }}
  annotations: {{- mergeOverwrite $annotations $ingress.annotations | toYaml | nindent 4 }}
spec:
  {{- with $ingress.className }}
  ingressClassName: {{ quote . }}
  {{- end }}
  {{- if $ingress.tls.enabled }}
  tls:
    - hosts: [{{ quote $ingress.host }}]
      {{- with $certificate }}
      secretName: {{ quote . }}
      {{- end }}
  {{- end }}
  rules:
    - host: {{ quote $ingress.host }}
      http:
        paths:
          - path: /
            pathType: Prefix
            backend:
              service:
                name: {{ include "stepwell.name" (list . "gateway") }}
                port: {number: 8000}
{{- end }}
