apiVersion: towtank/v1
kind: Scenario
name: "E15, E17: an ended pod's branch is disassociated and deleted after 1 min"
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1, trunk: true}
      - {kind: SecurityGroup, name: sg-a}
      - {kind: SecurityGroup, name: sg-b}
  - settle
  - apply: ../../manifests/policy-all-pods.yaml
  - settle
  - mark
  - apply: {apiVersion: v1, kind: Pod, metadata: {name: a}, spec: {containers: [{name: c, image: c}]}}
  - apply: {apiVersion: v1, kind: Pod, metadata: {name: b}, spec: {containers: [{name: c, image: c}]}}
  - settle
  - mark
  - delete: {kind: Pod, name: a}
  - expect: {kind: NetworkInterface, where: {type: branch}, count: 2, for: 59s}
  - expect: {kind: NetworkInterface, where: {type: branch}, count: 1, within: 3s}
  - expect: {kind: Call, where: {operation: DisassociateTrunkInterface}, count: 1}
---
apiVersion: towtank/v1
kind: Scenario
name: "E15, E17: an ended pod's branch also if the pod has only failed"
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1, trunk: true}
      - {kind: SecurityGroup, name: sg-a}
      - {kind: SecurityGroup, name: sg-b}
  - settle
  - apply: ../../manifests/policy-all-pods.yaml
  - settle
  - mark
  - apply: {apiVersion: v1, kind: Pod, metadata: {name: a}, spec: {containers: [{name: c, image: c}]}}
  - apply: {apiVersion: v1, kind: Pod, metadata: {name: b}, spec: {containers: [{name: c, image: c}]}}
  - settle
  - mark
  - patch: {kind: Pod, name: a, with: {status: {phase: Failed}}}
  - expect: {kind: NetworkInterface, where: {type: branch}, count: 2, for: 59s}
  - expect: {kind: NetworkInterface, where: {type: branch}, count: 1, within: 3s}
---
apiVersion: towtank/v1
kind: Scenario
name: "E15, E17: an ended pod's branch or after the ConfigMap's time"
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1, trunk: true}
      - {kind: SecurityGroup, name: sg-a}
      - {kind: SecurityGroup, name: sg-b}
  - settle
  - apply: ../../manifests/policy-all-pods.yaml
  - settle
  - mark
  - apply: {apiVersion: v1, kind: Pod, metadata: {name: a}, spec: {containers: [{name: c, image: c}]}}
  - apply: {apiVersion: v1, kind: Pod, metadata: {name: b}, spec: {containers: [{name: c, image: c}]}}
  - settle
  - mark
  - apply:
      apiVersion: v1
      kind: ConfigMap
      metadata: {name: amazon-vpc-cni, namespace: kube-system}
      data: {branch-eni-cooldown: '120'}
  - expect: {kind: Event, where: {type: Normal, reason: BranchENICoolDownPeriodUpdated, object: Node/n-1}, within: 1m}
  - delete: {kind: Pod, name: a}
  - expect: {kind: NetworkInterface, where: {type: branch}, count: 2, for: 119s}
  - expect: {kind: NetworkInterface, where: {type: branch}, count: 1, within: 3s}
---
apiVersion: towtank/v1
kind: Scenario
name: "E15, E17: an ended pod's branch which is at least 30 s"
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1, trunk: true}
      - {kind: SecurityGroup, name: sg-a}
      - {kind: SecurityGroup, name: sg-b}
  - settle
  - apply: ../../manifests/policy-all-pods.yaml
  - settle
  - mark
  - apply: {apiVersion: v1, kind: Pod, metadata: {name: a}, spec: {containers: [{name: c, image: c}]}}
  - apply: {apiVersion: v1, kind: Pod, metadata: {name: b}, spec: {containers: [{name: c, image: c}]}}
  - settle
  - mark
  - apply:
      apiVersion: v1
      kind: ConfigMap
      metadata: {name: amazon-vpc-cni, namespace: kube-system}
      data: {branch-eni-cooldown: '1'}
  - delete: {kind: Pod, name: a}
  - expect: {kind: NetworkInterface, where: {type: branch}, count: 2, for: 29s}
  - expect: {kind: NetworkInterface, where: {type: branch}, count: 1, within: 3s}
---
apiVersion: towtank/v1
kind: Scenario
name: "E15, E17: an ended pod's branch and is reported if it is no number"
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1, trunk: true}
      - {kind: SecurityGroup, name: sg-a}
      - {kind: SecurityGroup, name: sg-b}
  - settle
  - apply: ../../manifests/policy-all-pods.yaml
  - settle
  - mark
  - apply: {apiVersion: v1, kind: Pod, metadata: {name: a}, spec: {containers: [{name: c, image: c}]}}
  - apply: {apiVersion: v1, kind: Pod, metadata: {name: b}, spec: {containers: [{name: c, image: c}]}}
  - settle
  - mark
  - apply:
      apiVersion: v1
      kind: ConfigMap
      metadata: {name: amazon-vpc-cni, namespace: kube-system}
      data: {branch-eni-cooldown: 2m}
  - expect: {kind: Event, where: {type: Warning, reason: InvalidSetting, object: ConfigMap/amazon-vpc-cni}, within: 1m}
  - delete: {kind: Pod, name: a}
  - expect: {kind: NetworkInterface, where: {type: branch}, count: 2, for: 59s}
  - expect: {kind: NetworkInterface, where: {type: branch}, count: 1, within: 3s}
---
apiVersion: towtank/v1
kind: Scenario
name: "E15, E17: an ended pod's branch cools afresh after a restart"
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1, trunk: true}
      - {kind: SecurityGroup, name: sg-a}
      - {kind: SecurityGroup, name: sg-b}
  - settle
  - apply: ../../manifests/policy-all-pods.yaml
  - settle
  - mark
  - apply: {apiVersion: v1, kind: Pod, metadata: {name: a}, spec: {containers: [{name: c, image: c}]}}
  - apply: {apiVersion: v1, kind: Pod, metadata: {name: b}, spec: {containers: [{name: c, image: c}]}}
  - settle
  - mark
  - delete: {kind: Pod, name: a}
  - wait: 50s
  - controller: crash
  - expect: {kind: NetworkInterface, where: {type: branch}, count: 2, for: 64s}
  - expect: {kind: NetworkInterface, where: {type: branch}, count: 1, within: 3s}
---
apiVersion: towtank/v1
kind: Scenario
name: "E15, E17: an ended pod's branch is deleted though it cannot be disassociated"
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1, trunk: true}
      - {kind: SecurityGroup, name: sg-a}
      - {kind: SecurityGroup, name: sg-b}
  - settle
  - apply: ../../manifests/policy-all-pods.yaml
  - settle
  - mark
  - apply: {apiVersion: v1, kind: Pod, metadata: {name: a}, spec: {containers: [{name: c, image: c}]}}
  - apply: {apiVersion: v1, kind: Pod, metadata: {name: b}, spec: {containers: [{name: c, image: c}]}}
  - settle
  - mark
  - fault: {call: "ec2:DisassociateTrunkInterface", effect: error, code: UnauthorizedOperation}
  - delete: {kind: Pod, name: a}
  - expect: {kind: NetworkInterface, where: {type: branch}, count: 2, for: 59s}
  - expect: {kind: NetworkInterface, where: {type: branch}, count: 1, within: 3s}
---
apiVersion: towtank/v1
kind: Scenario
name: "E15, E17: an ended pod's branch needs one request if it is gone already"
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1, trunk: true}
      - {kind: SecurityGroup, name: sg-a}
      - {kind: SecurityGroup, name: sg-b}
  - settle
  - apply: ../../manifests/policy-all-pods.yaml
  - settle
  - mark
  - apply: {apiVersion: v1, kind: Pod, metadata: {name: a}, spec: {containers: [{name: c, image: c}]}}
  - apply: {apiVersion: v1, kind: Pod, metadata: {name: b}, spec: {containers: [{name: c, image: c}]}}
  - settle
  - mark
  - delete: {kind: NetworkInterface, where: {pod: a}}
  - delete: {kind: Pod, name: a}
  - wait: 10m
  - expect: {kind: Call, where: {operation: DeleteNetworkInterface}, count: 1}
---
apiVersion: towtank/v1
kind: Scenario
name: "E15, E17: an ended pod's branch is never abandoned, and keeps its VLAN id meanwhile"
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1, trunk: true}
      - {kind: SecurityGroup, name: sg-a}
      - {kind: SecurityGroup, name: sg-b}
  - settle
  - apply: ../../manifests/policy-all-pods.yaml
  - settle
  - mark
  - apply: {apiVersion: v1, kind: Pod, metadata: {name: a}, spec: {containers: [{name: c, image: c}]}}
  - apply: {apiVersion: v1, kind: Pod, metadata: {name: b}, spec: {containers: [{name: c, image: c}]}}
  - settle
  - mark
  - fault: {call: "ec2:DeleteNetworkInterface", effect: error, code: UnauthorizedOperation}
  - delete: {kind: Pod}
  - wait: 1h
  - apply: {apiVersion: v1, kind: Pod, metadata: {name: c}, spec: {containers: [{name: c, image: c}]}}
  - expect: {kind: NetworkInterface, where: {pod: c, vlan: 3}, count: 1, within: 5s}
  - heal
  - expect: {kind: NetworkInterface, where: {type: branch}, count: 1, within: 125s}
---
apiVersion: towtank/v1
kind: Scenario
name: "E15, E17: an ended pod's branch is not held up by many pods that fail slowly"
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1, trunk: true, instanceType: m5.2xlarge}
      - {kind: SecurityGroup, name: sg-a}
      - {kind: SecurityGroup, name: sg-b}
  - settle
  - apply:
      apiVersion: v1
      kind: Pod
      metadata: {name: a}
      spec: {containers: [{name: c, image: c, resources: {limits: {vpc.amazonaws.com/pod-eni: 1}}}], nodeName: n-1}
  - settle
  - fault: {call: "ec2:CreateNetworkInterface", effect: error}
  - apply:
      kind: Repeat
      count: 30
      items:
        - apiVersion: v1
          kind: Pod
          metadata: {name: p-%n}
          spec: {containers: [{name: c, image: c, resources: {limits: {vpc.amazonaws.com/pod-eni: 1}}}], nodeName: n-1}
  - wait: 10m
  - delete: {kind: Pod, name: a}
  - expect: {kind: NetworkInterface, where: {type: branch}, count: 0, within: 3m}
---
apiVersion: towtank/v1
kind: Scenario
name: "E15, E17: an ended pod's branch is not one whose pod has an annotation that cannot be read"
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1, trunk: true}
      - {kind: SecurityGroup, name: sg-a}
      - {kind: SecurityGroup, name: sg-b}
  - settle
  - apply: ../../manifests/policy-all-pods.yaml
  - settle
  - mark
  - apply: {apiVersion: v1, kind: Pod, metadata: {name: a}, spec: {containers: [{name: c, image: c}]}}
  - apply: {apiVersion: v1, kind: Pod, metadata: {name: b}, spec: {containers: [{name: c, image: c}]}}
  - settle
  - mark
  - controller: stop
  - patch: {kind: Pod, name: a, with: {metadata: {annotations: {vpc.amazonaws.com/pod-eni: garbage}}}}
  - controller: start
  - expect: {kind: Event, where: {type: Warning, reason: InvalidAnnotation, object: Pod/a}, within: 1m}
  - wait: 10m
  - expect: {kind: Call, where: {api: ec2, write: true}, count: 0}
  - delete: {kind: Pod, name: a}
  - expect: {kind: NetworkInterface, where: {type: branch}, count: 2, for: 59s}
  - expect: {kind: NetworkInterface, where: {type: branch}, count: 1, within: 3s}
---
apiVersion: towtank/v1
kind: Scenario
name: "E15, E17: an ended pod's branch is left alone if only an annotation says that it is ours"
steps:
  - apply:
      - {kind: NodeGroup, name: n, count: 1, trunk: true}
      - {kind: SecurityGroup, name: sg-a}
      - {kind: SecurityGroup, name: sg-b}
  - settle
  - apply: {kind: NetworkInterface, name: eni-victim, status: in-use}
  - controller: stop
  - apply:
      apiVersion: v1
      kind: Pod
      metadata: {name: a, annotations: {vpc.amazonaws.com/pod-eni: '[{"eniId":"eni-victim","vlanId":1}]'}}
      spec: {containers: [{name: c, image: c}], nodeName: n-1}
  - controller: start
  - wait: 10s
  - mark
  - delete: {kind: Pod}
  - wait: 10m
  - expect: {kind: Call, where: {api: ec2, write: true}, count: 0}
