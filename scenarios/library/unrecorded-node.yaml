# The controller dies between letting a CNINode go and making it again, and the Node
# is deleted before it is back. The instance runs on, and only EC2 remembers it.
apiVersion: towtank/v1
kind: Scenario
name: unrecorded-node
description: Branches are deleted although their Node and CNINode both went while the controller was down.
steps:
  - apply:
      - {kind: NodeGroup, name: pool, count: 1, trunk: true}
      - apiVersion: v1
        kind: Pod
        metadata: {name: web}
        spec:
          containers:
            - name: web
              image: web:1
              resources: {limits: {vpc.amazonaws.com/pod-eni: 1}}
  - settle
  - expect: {kind: NetworkInterface, where: {type: branch}, count: 1}
  - fault: {call: "kube:PatchCNINode", effect: crashAfter, times: 1}
  - delete: {kind: CNINode}
  - expect: {kind: CNINode, count: 0, within: 5s}
  - controller: stop
  - delete: {kind: Node, name: pool-1}
  - controller: start
  - expect: {kind: NetworkInterface, where: {type: branch}, count: 0, within: 16m}
  - expect: {kind: NetworkInterface, where: {type: trunk}, count: 1}
