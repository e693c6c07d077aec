apiVersion: v1
kind: Namespace
metadata: {name: default, labels: {application-networking.k8s.aws/pod-readiness-gate-inject: enabled}}
