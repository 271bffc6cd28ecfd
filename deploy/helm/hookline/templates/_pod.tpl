{{- define "hookline.name" -}}
{{- ternary .Release.Name (printf "%s-hookline" .Release.Name) (contains "hookline" .Release.Name) | trunc 45 | trimSuffix "-" -}}
{{- end -}}

{{- define "hookline.labels" -}}
app.kubernetes.io/name: hookline
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end -}}

{{- define "hookline.scheme" -}}
{{- ternary "https" "http" (hasKey .Values.settings "tls-cert") -}}
{{- end -}}

{{/* A workload's selector and pod template. It takes root, component, services and the settings that it adds. */}}
{{- define "hookline.pods" -}}
{{- $values := .root.Values -}}
{{- $labels := printf "%s\napp.kubernetes.io/component: %q" (include "hookline.labels" .root) .component -}}
{{- $scheme := include "hookline.scheme" .root | upper -}}
selector:
  matchLabels: {{- $labels | nindent 4 }}
template:
  metadata:
    labels: {{- $labels | nindent 6 }}
      hookline/api: {{ has "query" .services | quote }}
  spec:
    automountServiceAccountToken: false
    # A Service named hookline would otherwise set HOOKLINE_ variables of its own.
    enableServiceLinks: false
    terminationGracePeriodSeconds: {{ $values.terminationGracePeriodSeconds }}
    imagePullSecrets: {{ toJson $values.imagePullSecrets }}
    nodeSelector: {{ toJson $values.nodeSelector }}
    tolerations: {{ toJson $values.tolerations }}
    topologySpreadConstraints:
      - maxSkew: 1
        topologyKey: kubernetes.io/hostname
        whenUnsatisfiable: ScheduleAnyway
        labelSelector:
          matchLabels: {{- $labels | nindent 12 }}
    securityContext:
      runAsNonRoot: true
      fsGroup: 65532
      # Otherwise each start would open the credentials file to the group.
      fsGroupChangePolicy: OnRootMismatch
      seccompProfile: {type: RuntimeDefault}
    containers:
      - name: hookline
        image: {{ $values.image | quote }}
        env:
          - {name: HOOKLINE_SERVICES, value: {{ join "," .services | quote }}}
          {{- range $name, $value := mergeOverwrite (deepCopy .settings) $values.settings }}
          - name: HOOKLINE_{{ $name | upper | replace "-" "_" }}
            value: {{ ternary (join "," $value) (toString $value) (kindIs "slice" $value) | quote }}
          {{- end }}
        {{- with $values.existingSecret }}
        envFrom: [{secretRef: {name: {{ quote . }}}}]
        {{- end }}
        ports:
          - {name: http, containerPort: 8080}
          {{- if not $values.external.enabled }}
          - {name: nats, containerPort: 4222}
          {{- end }}
        livenessProbe:
          httpGet: {path: /healthz, port: http, scheme: {{ $scheme }}}
          timeoutSeconds: 5
        readinessProbe:
          httpGet: {path: /readyz, port: http, scheme: {{ $scheme }}}
          # Outlasts an election in NATS, which every copy sees at once.
          periodSeconds: 5
          failureThreshold: 4
          timeoutSeconds: 3
        resources: {{ toJson $values.resources }}
        securityContext:
          allowPrivilegeEscalation: false
          readOnlyRootFilesystem: true
          capabilities: {drop: [ALL]}
        volumeMounts:
          - {name: data, mountPath: /data}
          - {name: tmp, mountPath: /tmp}
          {{- range $values.extraVolumeMounts }}
          - {{ toJson . }}
          {{- end }}
    volumes:
      - {name: tmp, emptyDir: {}}
      {{- if $values.external.enabled }}
      - {name: data, emptyDir: {}}
      {{- end }}
      {{- range $values.extraVolumes }}
      - {{ toJson . }}
      {{- end }}
{{- end -}}
