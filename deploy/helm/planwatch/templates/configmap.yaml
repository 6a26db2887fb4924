apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "planwatch.metadata" . | nindent 2 }}
data:
  planwatch.toml: {{ .Values.config | toJson }}
