{{- /* `helm upgrade --reuse-values` brings no defaults for values that the release lacks. */}}
{{- $hook := .Values.uninstallHook | default dict }}
{{- $timeout := dig "timeoutSeconds" 570 $hook | int }}
{{- $revokes := and (has "targetgroup" .Values.controllers) (not .Values.dryRun) (gt (int .Values.replicas) 0) }}
{{- if and $revokes (dig "enabled" true $hook) }}
# Keeps the controller until it has revoked the security-group rules of deleted bindings.
apiVersion: batch/v1
kind: Job
metadata:
  name: {{ include "towtank.name" . }}-uninstall
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "towtank.labels" . | nindent 4 }}
  annotations:
    helm.sh/hook: pre-delete
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
spec:
  # The command gives up first, so that its pod stays to say why.
  activeDeadlineSeconds: {{ add $timeout 30 }}
  backoffLimit: 0
  ttlSecondsAfterFinished: 3600
  template:
    metadata:
      # The pod webhook spares this name. With another instance, the Service and the disruption budget do not select the pod.
      labels:
        app.kubernetes.io/name: towtank
        app.kubernetes.io/instance: {{ printf "%s-uninstall" .Release.Name | quote }}
      annotations: {{ toJson (.Values.podAnnotations | default dict) }}
    spec:
      restartPolicy: Never
      serviceAccountName: {{ include "towtank.serviceAccount" . }}
      priorityClassName: {{ .Values.priorityClassName | quote }}
      imagePullSecrets: {{ toJson .Values.imagePullSecrets }}
      nodeSelector: {{ toJson .Values.nodeSelector }}
      tolerations: {{ toJson .Values.tolerations }}
      {{- with dig "nodeAffinity" dict (.Values.affinity | default dict) }}
      affinity: {nodeAffinity: {{ toJson . }}}
      {{- end }}
      securityContext: {{- include "towtank.podSecurityContext" . | nindent 8 }}
      containers:
        - name: wait-for-rules
          image: "{{ .Values.image.repository }}:{{ .Values.image.tag }}"
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args:
            - wait-for-rules
            - --timeout={{ $timeout }}s
            {{- with .Values.watchNamespace }}
            - {{ printf "--watch-namespace=%s" . | quote }}
            {{- end }}
          env: {{ toJson (.Values.env | default list) }}
          resources: {{ toJson .Values.resources }}
          securityContext: {{- include "towtank.containerSecurityContext" . | nindent 12 }}
{{- end }}
