apiVersion: v2
name: towtank
description: Keeps ELBv2 target groups, VPC Lattice services, hybrid NEGs and network interfaces in step with a cluster
type: application
version: 0.1.0
