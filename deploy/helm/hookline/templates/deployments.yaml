{{- if .Values.external.enabled }}
{{- if not .Values.existingSecret }}
{{- fail "external.enabled needs existingSecret, so that all copies have the same NATS, database, admin token and encryption key" }}
{{- end }}
{{- range $component, $deployment := .Values.external.deployments }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ include "hookline.name" $ }}-{{ $component }}
  labels: {{- include "hookline.labels" $ | nindent 4 }}
spec:
  replicas: {{ $deployment.copies }}
  {{- $settings := dict "replicas" $.Values.external.streamReplicas }}
  {{- include "hookline.pods" (dict "root" $ "component" $component "services" $deployment.services "settings" $settings) | nindent 2 }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ include "hookline.name" $ }}-{{ $component }}
  labels: {{- include "hookline.labels" $ | nindent 4 }}
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {{- include "hookline.labels" $ | nindent 6 }}
      app.kubernetes.io/component: {{ quote $component }}
{{- end }}
{{- end }}
