{{- if .Values.serviceAccount.create }}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ include "towtank.serviceAccount" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "towtank.labels" . | nindent 4 }}
  {{- with .Values.serviceAccount.annotations }}
  annotations: {{- toYaml . | nindent 4 }}
  {{- end }}
{{- end }}

{{- $global := list }}
{{- $namespaced := list }}
{{- $system := list }}
{{- range include "towtank.parts" . | splitList "," }}
  {{- $global = concat $global ($.Files.Get (printf "rules/%s/cluster.yaml" .) | fromYamlArray) }}
  {{- $namespaced = concat $namespaced ($.Files.Get (printf "rules/%s/read.yaml" .) | fromYamlArray) }}
  {{- if not $.Values.dryRun }}
    {{- $namespaced = concat $namespaced ($.Files.Get (printf "rules/%s/write.yaml" .) | fromYamlArray) }}
    {{- $system = concat $system ($.Files.Get (printf "rules/%s/system.yaml" .) | fromYamlArray) }}
  {{- end }}
{{- end }}
{{- if and (has "neg" .Values.controllers) (not .Values.neg.clusterId) }}
  {{- $global = concat $global (.Files.Get "rules/neg/identity.yaml" | fromYamlArray) }}
{{- end }}

{{- if not .Values.dryRun }}
  {{- $election := .Files.Get "rules/election.yaml" | replace "LEASE" (include "towtank.lease" .) | fromYamlArray }}
  {{- include "towtank.grant" (dict "root" . "name" (include "towtank.lease" .) "namespace" .Release.Namespace "rules" $election) }}
  {{- with $system }}
    {{- include "towtank.grant" (dict "root" $ "name" (printf "%s.system" (include "towtank.globalName" $)) "namespace" "kube-system" "rules" .) }}
  {{- end }}
  {{- range include "towtank.upstreamLease" . | splitList "," | compact }}
    {{- $global = concat $global ($.Files.Get "rules/upstream.yaml" | replace "LEASE" (base .) | fromYamlArray) }}
  {{- end }}
{{- end }}

{{- if .Values.watchNamespace }}
  {{- include "towtank.grant" (dict "root" . "name" (include "towtank.globalName" .) "namespace" .Values.watchNamespace "rules" $namespaced) }}
{{- else }}
  {{- $global = concat $global $namespaced }}
{{- end }}
{{- include "towtank.grant" (dict "root" . "name" (include "towtank.globalName" .) "rules" $global) }}
