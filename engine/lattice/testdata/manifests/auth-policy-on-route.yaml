apiVersion: application-networking.k8s.aws/v1alpha1
kind: IAMAuthPolicy
metadata: {name: web}
spec:
  targetRef: {group: gateway.networking.k8s.io, kind: HTTPRoute, name: web}
  policy: '{"Statement": [{"Effect": "Allow", "Principal": "111122223333"}]}'
