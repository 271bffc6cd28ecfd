{{- if not .Values.external.enabled }}
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: {{ include "hookline.name" . }}
  labels: {{- include "hookline.labels" . | nindent 4 }}
spec:
  replicas: 1
  serviceName: {{ include "hookline.name" . }}
  {{- $services := list "ingest" "dispatcher" "projector" "query" "notifier" }}
  {{- include "hookline.pods" (dict "root" . "component" "server" "services" $services "settings" (dict)) | nindent 2 }}
  volumeClaimTemplates:
    - metadata: {name: data}
      spec:
        accessModes: [ReadWriteOnce]
        {{- with .Values.storage.className }}
        storageClassName: {{ quote . }}
        {{- end }}
        resources:
          requests: {storage: {{ .Values.storage.size | quote }}}
{{- end }}
