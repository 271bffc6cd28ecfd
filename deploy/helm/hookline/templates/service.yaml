apiVersion: v1
kind: Service
metadata:
  name: {{ include "hookline.name" . }}
  labels: {{- include "hookline.labels" . | nindent 4 }}
spec:
  selector: {{- include "hookline.labels" . | nindent 4 }}
    hookline/api: "true"
  ports:
    - {name: http, port: 8080, targetPort: http}
  {{- if not .Values.external.enabled }}
    - {name: nats, port: 4222, targetPort: nats}
  # There is no other pod to turn to, and this one says why it refuses, as on a full disk.
  publishNotReadyAddresses: true
  {{- end }}
