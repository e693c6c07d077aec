apiVersion: elbv2.k8s.aws/v1beta1
kind: TargetGroupBinding
metadata: {name: web}
spec: {serviceRef: {name: web, port: http}, targetGroupName: web, multiClusterTargetGroup: true}
