// Package vpcresources holds the names and formats by which the ENI controller,
// the VPC CNI and the kubelet understand each other. Its sub-packages hold the
// custom resources of vpcresources.k8s.aws.
package vpcresources

import corev1 "k8s.io/api/core/v1"

// Group is the API group of CNINode and SecurityGroupPolicy.
const Group = "vpcresources.k8s.aws"

// The extended resources. A pod that has been given one has an annotation of the same name.
const (
	// PodENI is a branch interface.
	PodENI corev1.ResourceName = "vpc.amazonaws.com/pod-eni"
	// WindowsAddress is an address of a Windows node's primary interface.
	WindowsAddress corev1.ResourceName = "vpc.amazonaws.com/PrivateIPv4Address"
)

// Labels and annotations.
const (
	// TrunkLabel, with any value, asks for a trunk on a Node.
	TrunkLabel = "vpc.amazonaws.com/has-trunk-attached"
	// ENIConfigLabel names a Node's ENIConfig.
	ENIConfigLabel = "vpc.amazonaws.com/eniConfig"
	// ComputeTypeLabel, set to "auto", marks a Node of EKS Auto Mode.
	ComputeTypeLabel = "eks.amazonaws.com/compute-type"
	// FargateLabel marks a pod that runs on Fargate.
	FargateLabel = "eks.amazonaws.com/fargate-profile"
	// FargateGroupsAnnotation holds such a pod's security groups.
	FargateGroupsAnnotation = "fargate.amazonaws.com/pod-sg"
	// NoPolicyAnnotation says that the webhook found no SecurityGroupPolicy for a pod.
	// A pod has it only if the API server cannot tell that by itself.
	NoPolicyAnnotation = "towtank/no-security-group-policy"
	// SavedSpecAnnotation holds, on a Node, the spec of a CNINode that is being made again.
	SavedSpecAnnotation = "towtank/cninode-spec"
	// FormerInstancePrefix, followed by an id, is an annotation of a Node whose name an
	// earlier instance had. It stays until that instance's interfaces are gone.
	FormerInstancePrefix = "towtank/former-"
	// Finalizer holds a CNINode until its instance's interfaces are gone.
	Finalizer = "networking.k8s.aws/resource-cleanup"
)

// The tags of network interfaces. A CNINode has ClusterTag and InstanceTag too.
const (
	// OwnerTag has one of the two values that follow.
	OwnerTag        = "eks:eni:owner"
	OwnerController = "eks-vpc-resource-controller"
	OwnerCNI        = "amazon-vpc-cni"

	// ClusterTag names the cluster of the CNI's interfaces.
	ClusterTag = "cluster.k8s.amazonaws.com/name"
	// ClusterTagPrefix, followed by the cluster's name, marks the controller's.
	ClusterTagPrefix = "kubernetes.io/cluster/"
	InstanceTag      = "node.k8s.amazonaws.com/instance_id"
	VLANTag          = "vpcresources.k8s.aws/vlan-id"
	TrunkTag         = "vpcresources.k8s.aws/trunk-eni-id"
	// PodTag holds the UID of the pod for which a branch was made.
	PodTag = "towtank/pod-uid"
	// ClusterUIDTag holds the UID of the namespace default, which lasts as long as
	// its cluster does. Unlike a name, no other cluster has it by mistake.
	ClusterUIDTag = "towtank/cluster-uid"
)

// The descriptions of network interfaces.
const (
	TrunkDescription  = "aws-k8s-trunk-eni"
	BranchDescription = "aws-k8s-branch-eni"
)

// Objects in kube-system.
const (
	// ConfigMap holds the settings that the CNI and the controller share.
	ConfigMap = "amazon-vpc-cni"
	// LegacyDeployment is the older controller of Windows addresses.
	LegacyDeployment = "vpc-resource-controller"
	// SweepConfigMap holds since when each leaked interface has been available.
	SweepConfigMap = "towtank-eni-sweep"
	// DepartedConfigMap holds the instances whose Nodes have left the cluster.
	DepartedConfigMap = "towtank-eni-departed"
)
