{{- with include "towtank.googleCredentials" . }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "towtank.name" $ }}-google
  namespace: {{ $.Release.Namespace | quote }}
  labels: {{- include "towtank.labels" $ | nindent 4 }}
data:
  credentials.json: {{ quote . }}
{{- end }}
