apiVersion: v2
name: towtank
description: Keeps ELBv2 target groups in step with a cluster's Services
type: application
version: 0.1.0
