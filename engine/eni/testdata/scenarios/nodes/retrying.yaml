apiVersion: towtank/v1
kind: Scenario
name: a failed resync, which the controller retries on a timer, counts as being retried
x-spec: {lastStepFails: "n-1 is still being retried: reading instance n-1"}
steps:
  - apply: {kind: NodeGroup, name: n, count: 1, trunk: true}
  - settle
  - fault: {call: "ec2:DescribeInstances", effect: error, code: UnauthorizedOperation}
  - expect: {kind: Event, where: {type: Warning, reason: InterfaceCheckFailed, object: Node/n-1}, within: 6m}
  # The node has all that it needs, so only the retry keeps this step from passing.
  - settle
---
apiVersion: towtank/v1
kind: Scenario
name: a failed resync no longer counts as being retried once it has succeeded
steps:
  - apply: {kind: NodeGroup, name: n, count: 1, trunk: true}
  - settle
  - fault: {call: "ec2:DescribeInstances", effect: error, code: UnauthorizedOperation}
  - expect: {kind: Event, where: {type: Warning, reason: InterfaceCheckFailed, object: Node/n-1}, within: 6m}
  - heal
  - settle
