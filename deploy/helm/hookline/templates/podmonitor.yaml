{{- if .Values.podMonitor }}
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: {{ include "hookline.name" . }}
  labels: {{- include "hookline.labels" . | nindent 4 }}
spec:
  jobLabel: app.kubernetes.io/name
  selector:
    matchLabels: {{- include "hookline.labels" . | nindent 6 }}
  podMetricsEndpoints:
    - {port: http, scheme: {{ include "hookline.scheme" . }}}
{{- end }}
