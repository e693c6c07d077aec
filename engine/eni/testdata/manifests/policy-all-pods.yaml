apiVersion: vpcresources.k8s.aws/v1beta1
kind: SecurityGroupPolicy
metadata: {name: all}
spec: {securityGroups: {groupIds: [sg-a]}, podSelector: {}}
