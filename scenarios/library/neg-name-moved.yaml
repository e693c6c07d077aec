# A NEG's description names its Service for good, and a NEG that is in use cannot be deleted.
# So a name that moves to another Service takes its NEGs along.
apiVersion: towtank/v1
kind: Scenario
name: neg-name-moved
description: The name of a NEG in use moves to another Service, and then to a renamed one, with no outage; in the end the NEG is deleted.
steps:
  - apply:
      - {kind: BackendService, name: edge, negs: [shop]}
      - apiVersion: v1
        kind: Service
        metadata:
          name: blue
          annotations: &shop
            solutions.cloud.google.com/hybrid-neg: '{"exposed_ports":{"80":{"name":"shop"}}}'
        spec: {selector: {app: blue}, ports: [{port: 80}]}
      - {apiVersion: v1, kind: Pod, metadata: {name: blue, labels: {app: blue}}, spec: {containers: [{name: main, image: example.com/shop:1}]}}
      - {apiVersion: v1, kind: Pod, metadata: {name: green, labels: {app: green}}, spec: {containers: [{name: main, image: example.com/shop:2}]}}
  - settle
  - mark

  # The new Service asks first, and waits.
  - apply:
      apiVersion: v1
      kind: Service
      metadata: {name: green, annotations: *shop}
      spec: {selector: {app: green}, ports: [{port: 80}]}
  - settle
  - expect: {kind: Event, where: {type: Warning, reason: SyncNetworkEndpointGroupFailed, object: Service/green}}
  - expect: {kind: NetworkEndpoint, labels: {app: green}, count: 0}
  - patch: {kind: Service, name: blue, with: {metadata: {annotations: {solutions.cloud.google.com/hybrid-neg: null}}}}
  - settle
  - expect: {kind: NetworkEndpoint, labels: {app: green}, where: {health: HEALTHY}, count: 1}
  - expect: {kind: NetworkEndpoint, count: 1}
  - expect: {kind: Service, name: blue, where: {metadata: {finalizers: []}}}

  # The Service that the NEGs were made for does not get them back by asking, even of a new process.
  - controller: stop
  - patch: {kind: Service, name: blue, with: {metadata: {annotations: *shop}}}
  - controller: start
  - settle
  - expect: {kind: NetworkEndpoint, labels: {app: blue}, count: 0}
  - delete: {kind: Service, name: blue}

  # A rename.
  - apply:
      apiVersion: v1
      kind: Service
      metadata: {name: shop, annotations: *shop}
      spec: {selector: {app: green}, ports: [{port: 80}]}
  - delete: {kind: Service, name: green}
  - settle
  - expect: {kind: NetworkEndpoint, labels: {app: green}, where: {health: HEALTHY}, count: 1}
  - expect: {kind: Outage, count: 0}

  - delete: {kind: BackendService, name: edge}
  - delete: {kind: Service, name: shop}
  - settle
  - expect: {kind: NEG, count: 0}
