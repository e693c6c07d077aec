{{- $writes := not .Values.dryRun }}
{{- $hooks := include "towtank.hasWebhooks" . }}
{{- $federation := include "towtank.googleCredentials" . }}
{{- $env := .Values.env | default list }}
{{- if $federation }}
  {{- $env = prepend $env (dict "name" "GOOGLE_APPLICATION_CREDENTIALS" "value" (printf "%s/credentials.json" (include "towtank.googleFolder" .))) }}
{{- end }}
apiVersion: apps/v1
kind: Deployment
metadata: {{- include "towtank.metadata" . | nindent 2 }}
spec:
  # A dry run takes no lease, so a second replica would log everything again.
  replicas: {{ ternary .Values.replicas (min .Values.replicas 1) $writes }}
  strategy:
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  selector:
    matchLabels: {{- include "towtank.selector" . | nindent 6 }}
  template:
    metadata:
      labels: {{- include "towtank.labels" . | nindent 8 }}
      annotations:
        {{- $scrape := dict "prometheus.io/scrape" "true" "prometheus.io/port" (toString .Values.metricsPort) }}
        {{- with $federation }}{{ $_ := set $scrape "checksum/google-credentials" (sha256sum .) }}{{ end }}
        {{- mergeOverwrite $scrape (.Values.podAnnotations | default dict) | toYaml | nindent 8 }}
    spec:
      serviceAccountName: {{ include "towtank.serviceAccount" . }}
      priorityClassName: {{ .Values.priorityClassName | quote }}
      imagePullSecrets: {{ toJson .Values.imagePullSecrets }}
      nodeSelector: {{ toJson .Values.nodeSelector }}
      tolerations: {{ toJson .Values.tolerations }}
      affinity:
        {{- with .Values.affinity }}
        {{- toYaml . | nindent 8 }}
        {{- else }}
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 100
              podAffinityTerm:
                topologyKey: kubernetes.io/hostname
                labelSelector:
                  matchLabels: {{- include "towtank.selector" $ | nindent 20 }}
        {{- end }}
      securityContext: {{- include "towtank.podSecurityContext" . | nindent 8 }}
      containers:
        - name: controller
          image: "{{ .Values.image.repository }}:{{ .Values.image.tag }}"
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args:
            - controller
            - --controllers={{ join "," .Values.controllers }}
            {{- with .Values.clusterName }}
            - {{ printf "--cluster-name=%s" . | quote }}
            {{- end }}
            - --log-level={{ .Values.logLevel }}
            - --metrics-bind-addr=:{{ .Values.metricsPort }}
            - --health-probe-bind-addr=:{{ .Values.probePort }}
            {{- range $flag, $value := dict "aws-region" .Values.region "aws-vpc-id" .Values.vpcId "watch-namespace" .Values.watchNamespace }}
            {{- if $value }}
            - {{ printf "--%s=%s" $flag $value | quote }}
            {{- end }}
            {{- end }}
            {{- if has "neg" .Values.controllers }}
            {{- include "towtank.negArgs" .Values.neg | nindent 12 }}
            {{- end }}
            {{- if .Values.sweepOnly }}
            - --disable-controller
            {{- end }}
            {{- if $writes }}
            - --leader-election-id={{ include "towtank.lease" . }}
            - --leader-election-namespace={{ .Release.Namespace }}
            - --upstream-lease={{ include "towtank.upstreamLease" . }}
            {{- if has "eni" .Values.controllers }}
            - --controller-users=system:serviceaccount:{{ .Release.Namespace }}:{{ include "towtank.serviceAccount" . }}
            {{- end }}
            {{- if $hooks }}
            - --webhook-bind-port={{ .Values.webhook.port }}
            - --webhook-cert-dir=/certificate
            {{- end }}
            {{- else }}
            - --dry-run
            {{- end }}
            {{- range .Values.extraArgs }}
            - {{ quote . }}
            {{- end }}
          env: {{ toJson $env }}
          ports:
            - {name: metrics, containerPort: {{ .Values.metricsPort }}}
            - {name: probes, containerPort: {{ .Values.probePort }}}
            {{- if $hooks }}
            - {name: webhook, containerPort: {{ .Values.webhook.port }}}
            {{- end }}
          startupProbe: {httpGet: {path: /healthz, port: probes}, periodSeconds: 2, failureThreshold: 60}
          livenessProbe: {httpGet: {path: /healthz, port: probes}, timeoutSeconds: 5}
          readinessProbe: {httpGet: {path: /readyz, port: probes}, periodSeconds: 5, timeoutSeconds: 5}
          resources: {{ toJson .Values.resources }}
          securityContext: {{- include "towtank.containerSecurityContext" . | nindent 12 }}
          {{- if and $hooks (semverCompare ">=1.30-0" .Capabilities.KubeVersion.Version) }}
          # The API server goes on calling the webhooks until it sees the pod leave.
          lifecycle: {preStop: {sleep: {seconds: 5}}}
          {{- end }}
      {{- if or $hooks $federation }}
          volumeMounts:
            {{- if $hooks }}
            - {name: certificate, mountPath: /certificate, readOnly: true}
            {{- end }}
            {{- if $federation }}
            - {name: google, mountPath: {{ include "towtank.googleFolder" . }}, readOnly: true}
            {{- end }}
      volumes:
        {{- if $hooks }}
        - name: certificate
          secret: {secretName: {{ include "towtank.name" . }}-webhook}
        {{- end }}
        {{- if $federation }}
        - name: google
          projected:
            sources:
              - configMap: {name: {{ include "towtank.name" . }}-google}
              - serviceAccountToken:
                  path: token
                  expirationSeconds: 3600
                  audience: {{ .Values.neg.federation.audience | default (printf "https://iam.googleapis.com/%s" .Values.neg.federation.provider) | quote }}
        {{- end }}
      {{- end }}
{{- if and $writes (gt (int .Values.replicas) 1) }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {{- include "towtank.metadata" . | nindent 2 }}
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {{- include "towtank.selector" . | nindent 6 }}
{{- end }}
