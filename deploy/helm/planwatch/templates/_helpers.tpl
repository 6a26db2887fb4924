{{- define "planwatch.name" -}}
{{- ternary .Release.Name (printf "%s-planwatch" .Release.Name) (contains "planwatch" .Release.Name) | trunc 63 | trimSuffix "-" -}}
{{- end }}

{{- define "planwatch.selector" -}}
app.kubernetes.io/name: planwatch
app.kubernetes.io/instance: {{ .Release.Name }}
{{- end }}

{{- define "planwatch.metadata" -}}
name: {{ include "planwatch.name" . }}
labels:
  {{- include "planwatch.selector" . | nindent 2 }}
  app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
  app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}
