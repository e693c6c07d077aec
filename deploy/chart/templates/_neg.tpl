{{- /* The neg controller's flags, as a list. */}}
{{- define "towtank.negArgs" -}}
{{- $mapping := list }}
{{- range $from, $to := .zoneMapping }}{{ $mapping = append $mapping (printf "%s=%s" $from $to) }}{{ end }}
{{- $flags := dict "project-id" .projectId "network" .network "cluster-id" .clusterId "default-neg-zone" .defaultZone }}
{{- $_ := set $flags "zone-mapping" (join "," $mapping) }}
{{- $_ := set $flags "neg-zones" (join "," .zones) }}
{{- $args := list (printf "--neg-watch-pods=%t" .watchPods) }}
{{- range $flag, $value := $flags }}
  {{- if $value }}{{ $args = append $args (printf "--%s=%s" $flag $value) }}{{ end }}
{{- end }}
{{- toYaml $args }}
{{- end }}

{{- define "towtank.googleFolder" -}}
/var/run/google
{{- end }}

{{- /* The credential configuration of workload identity federation, or nothing. It holds no secret. */}}
{{- define "towtank.googleCredentials" -}}
{{- if has "neg" .Values.controllers }}
  {{- $federation := .Values.neg.federation }}
  {{- if $federation.provider }}
    {{- $config := dict "type" "external_account" "audience" (printf "//iam.googleapis.com/%s" $federation.provider) }}
    {{- $_ := set $config "subject_token_type" "urn:ietf:params:oauth:token-type:jwt" }}
    {{- $_ := set $config "token_url" "https://sts.googleapis.com/v1/token" }}
    {{- $_ := set $config "credential_source" (dict "file" (printf "%s/token" (include "towtank.googleFolder" .))) }}
    {{- with $federation.serviceAccount }}
      {{- $_ := set $config "service_account_impersonation_url" (printf "https://iamcredentials.googleapis.com/v1/projects/-/serviceAccounts/%s:generateAccessToken" .) }}
    {{- end }}
    {{- toJson $config }}
  {{- else if or $federation.serviceAccount $federation.audience }}
    {{- fail "workload identity federation needs neg.federation.provider; on GKE, use serviceAccount.annotations instead" }}
  {{- end }}
{{- end }}
{{- end }}
