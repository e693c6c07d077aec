{{- define "towtank.name" -}}
{{- ternary .Release.Name (printf "%s-towtank" .Release.Name) (contains "towtank" .Release.Name) | trunc 52 | trimSuffix "-" -}}
{{- end }}

{{- /* The name of what lies outside the release's namespace. */}}
{{- define "towtank.globalName" -}}
{{ include "towtank.name" . }}.{{ .Release.Namespace }}
{{- end }}

{{- /* Not upstream's lease: holding that could shut a running upstream out unnoticed. */}}
{{- define "towtank.lease" -}}
{{ include "towtank.name" . }}-leader
{{- end }}

{{- /* The names of the rules and webhooks to install, with commas. */}}
{{- define "towtank.parts" -}}
{{- $parts := .Values.controllers }}
{{- if has "targetgroup" $parts }}
  {{- $_ := required (printf "the targetgroup controller owns security-group rules by their cluster's name; set clusterName to one that no other cluster in the VPC has. If this upgrades a release that had none, set clusterName=%s, the name that its rules carry" .Release.Name) .Values.clusterName }}
{{- end }}
{{- if has "lattice" $parts }}
  {{- $_ := required "the lattice controller knows its resources by their cluster's name; set clusterName" .Values.clusterName }}
  {{- $_ := required "the lattice controller makes its target groups in one VPC; set vpcId" .Values.vpcId }}
  {{- if .Values.watchNamespace }}{{ fail "the lattice controller follows routes across namespaces; give it a release without watchNamespace" }}{{ end }}
{{- end }}
{{- if and (has "neg" $parts) .Values.neg.watchPods }}{{ $parts = append $parts "neg-pods" }}{{ end }}
{{- if has "eni" $parts }}
  {{- $_ := required "the eni controller deletes interfaces by their cluster's name; set clusterName" .Values.clusterName }}
  {{- $_ := required "the eni controller deletes interfaces in one VPC; set vpcId" .Values.vpcId }}
  {{- if .Values.watchNamespace }}{{ fail "the eni controller must see every pod; give it a release without watchNamespace" }}{{ end }}
  {{- $parts = append (ternary (without $parts "eni") $parts .Values.sweepOnly) "eni-sweep" }}
{{- else if .Values.sweepOnly }}
  {{- fail "sweepOnly concerns the eni controller; add that to controllers" }}
{{- end }}
{{- join "," $parts }}
{{- end }}

{{- /* Not empty if the pods have a certificate, and a Service for webhooks. */}}
{{- define "towtank.hasWebhooks" -}}
{{- if and (not .Values.dryRun) (without .Values.controllers "neg") }}true{{ end }}
{{- end }}

{{- define "towtank.upstreamLease" -}}
{{- if kindIs "string" .Values.upstreamLease }}
  {{- .Values.upstreamLease }}
{{- else }}
  {{- $known := dict "targetgroup" "aws-load-balancer-controller-leader" "lattice" "amazon-vpc-lattice.io" "neg" "hybrid-neg-controller-manager" "eni" "kube-system/cp-vpc-resource-controller" }}
  {{- $leases := list }}
  {{- range include "towtank.parts" . | splitList "," }}{{ $leases = append $leases (get $known .) }}{{ end }}
  {{- compact $leases | join "," }}
{{- end }}
{{- end }}

{{- define "towtank.serviceAccount" -}}
{{ .Values.serviceAccount.name | default (include "towtank.name" .) }}
{{- end }}

{{- /* The pod webhook spares pods by this name, so it is fixed. */}}
{{- define "towtank.selector" -}}
app.kubernetes.io/name: towtank
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "towtank.labels" -}}
{{ include "towtank.selector" . }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
helm.sh/chart: {{ .Chart.Name }}-{{ .Chart.Version }}
{{- end }}

{{- define "towtank.metadata" -}}
name: {{ include "towtank.name" . }}
namespace: {{ .Release.Namespace | quote }}
labels: {{- include "towtank.labels" . | nindent 2 }}
{{- end }}

{{- define "towtank.podSecurityContext" -}}
runAsNonRoot: true
runAsUser: 65532
runAsGroup: 65532
fsGroup: 65532
seccompProfile: {type: RuntimeDefault}
{{- end }}

{{- define "towtank.containerSecurityContext" -}}
allowPrivilegeEscalation: false
readOnlyRootFilesystem: true
capabilities: {drop: [ALL]}
{{- end }}

{{- /* A role and its binding. Takes root, name and rules, and a namespace unless it is cluster-wide. */}}
{{- define "towtank.grant" -}}
{{- $kind := ternary "ClusterRole" "Role" (empty .namespace) }}
{{- $metadata := dict "name" .name "labels" (include "towtank.labels" .root | fromYaml) }}
{{- with .namespace }}{{ $_ := set $metadata "namespace" . }}{{ end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}
metadata: {{- toYaml $metadata | nindent 2 }}
rules: {{- toYaml .rules | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
metadata: {{- toYaml $metadata | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: {{ $kind }}, name: {{ .name | quote }}}
subjects:
  - {kind: ServiceAccount, name: {{ include "towtank.serviceAccount" .root | quote }}, namespace: {{ .root.Release.Namespace | quote }}}
{{- end }}
