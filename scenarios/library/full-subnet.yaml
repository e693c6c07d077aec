# A /28 has eleven addresses. The node takes one, and something else has the rest. No event about
# the node follows when one comes free, so only a timer can notice.
apiVersion: towtank/v1
kind: Scenario
name: full-subnet
description: A trunk that finds its subnet full is reported and retried, and made once there is room.
steps:
  - apply:
      - {kind: Subnet, name: subnet-a, cidr: 10.0.0.0/28}
      - {kind: NodeGroup, name: pool, count: 1}
      - {kind: NetworkInterface, name: eni-other-1}
      - {kind: NetworkInterface, name: eni-other-2}
      - {kind: NetworkInterface, name: eni-other-3}
      - {kind: NetworkInterface, name: eni-other-4}
      - {kind: NetworkInterface, name: eni-other-5}
      - {kind: NetworkInterface, name: eni-other-6}
      - {kind: NetworkInterface, name: eni-other-7}
      - {kind: NetworkInterface, name: eni-other-8}
      - {kind: NetworkInterface, name: eni-other-9}
      - {kind: NetworkInterface, name: eni-other-10}
      - {kind: NodeGroup, name: pool, trunk: true}
  - expect: {kind: Event, where: {type: Warning, reason: TrunkENICreationFailed, object: Node/pool-1}, within: 1m}
  - wait: 20m
  - expect: {kind: Call, where: {operation: CreateNetworkInterface}, count: {min: 10, max: 30}}
  - delete: {kind: NetworkInterface, name: eni-other-1}
  - expect: {kind: NetworkInterface, where: {type: trunk, status: in-use}, count: 1, within: 130s}
  - settle
  - expect: {kind: NetworkInterface, where: {description: aws-k8s-trunk-eni}, count: 1}
