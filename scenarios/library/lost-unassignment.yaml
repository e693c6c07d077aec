# The surplus is given back, but the reply is lost. Until reads can be believed, those
# addresses may or may not be there, so they must not make the last good one a surplus too.
apiVersion: towtank/v1
kind: Scenario
name: lost-unassignment
description: A Windows node keeps its warm address while it is unsure of the ones it gave back.
steps:
  - apply:
      - {kind: NodeGroup, name: pool, count: 1, os: windows}
      - apiVersion: v1
        kind: ConfigMap
        metadata: {name: amazon-vpc-cni, namespace: kube-system}
        data: {enable-windows-ipam: "true", warm-ip-target: "6"}
  - settle
  - fault: {call: "ec2:UnassignPrivateIpAddresses", effect: lostReply, times: 1}
  - patch: {kind: ConfigMap, name: amazon-vpc-cni, with: {data: {warm-ip-target: "1"}}}
  - expect: {kind: NetworkInterface, where: {secondaryAddresses: 1}, within: 5s}
  - expect: {kind: NetworkInterface, where: {secondaryAddresses: 1}, for: 10m}
