apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "planwatch.metadata" . | nindent 2 }}
  annotations: {{ .Values.serviceAccount.annotations | toJson }}
