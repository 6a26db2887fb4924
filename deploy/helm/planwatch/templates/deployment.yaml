{{- $shared := .Values.postgresql.enabled }}
{{- if and (gt (int .Values.replicas) 1) (not $shared) }}
{{- fail "more than one replica needs postgresql.enabled=true" }}
{{- end }}
{{- if and $shared (not .Values.existingSecret) }}
{{- fail "postgresql.enabled needs existingSecret, holding DATABASE_URL, DIGEST_KEY and PLANWATCH_TOKEN" }}
{{- end }}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "planwatch.metadata" . | nindent 2 }}
spec:
  replicas: {{ .Values.replicas }}
  strategy:
    type: {{ ternary "RollingUpdate" "Recreate" $shared }}
  selector:
    matchLabels:
      {{- include "planwatch.selector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "planwatch.selector" . | nindent 8 }}
        {{- with .Values.podLabels }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
      annotations:
        checksum/config: {{ .Values.config | sha256sum | quote }}
        {{- with .Values.podAnnotations }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
    spec:
      serviceAccountName: {{ include "planwatch.name" . }}
      # Their PLANWATCH_* variables would look like configuration.
      enableServiceLinks: false
      terminationGracePeriodSeconds: {{ .Values.terminationGracePeriodSeconds }}
      imagePullSecrets: {{ .Values.image.pullSecrets | toJson }}
      nodeSelector: {{ .Values.nodeSelector | toJson }}
      tolerations: {{ .Values.tolerations | toJson }}
      affinity: {{ .Values.affinity | toJson }}
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: planwatch
          image: {{ printf "%s:%s" .Values.image.repository (.Values.image.tag | default .Chart.AppVersion | toString) | quote }}
          args: [serve]
          {{- with .Values.existingSecret }}
          envFrom:
            - secretRef:
                name: {{ . }}
          {{- end }}
          env:
            - { name: PLANWATCH_CONFIG, value: /etc/planwatch/planwatch.toml }
            - { name: PLANWATCH_DATA_DIR, value: /var/lib/planwatch/data }
            - { name: PLANWATCH_HTTP__LISTEN, value: "0.0.0.0:7420" }
            {{- if $shared }}
            - { name: PLANWATCH_DATABASE_URL_ENV, value: DATABASE_URL }
            - { name: PLANWATCH_DIGEST_KEY_ENV, value: DIGEST_KEY }
            - { name: PLANWATCH_HTTP__TOKEN_ENV, value: PLANWATCH_TOKEN }
            {{- end }}
            {{- with .Values.env }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
          ports:
            - { name: http, containerPort: 7420 }
          startupProbe:
            httpGet: { path: /healthz, port: http }
            periodSeconds: 5
            failureThreshold: 60
          livenessProbe:
            httpGet: { path: /healthz, port: http }
            periodSeconds: 20
            timeoutSeconds: 5
          readinessProbe:
            httpGet: { path: /readyz, port: http }
            timeoutSeconds: 5
          resources: {{ .Values.resources | toJson }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - { name: config, mountPath: /etc/planwatch, readOnly: true }
            - { name: data, mountPath: /var/lib/planwatch }
            - { name: tmp, mountPath: /tmp }
            {{- with .Values.extraVolumeMounts }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
      volumes:
        - name: config
          configMap:
            name: {{ include "planwatch.name" . }}
        - name: data
          {{- if $shared }}
          emptyDir: {}
          {{- else }}
          persistentVolumeClaim:
            claimName: {{ .Values.persistence.existingClaim | default (include "planwatch.name" .) }}
          {{- end }}
        - name: tmp
          emptyDir: {}
        {{- with .Values.extraVolumes }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
