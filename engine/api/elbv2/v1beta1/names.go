package v1beta1

// The annotations by which upstream skips the reconcile of a binding that has not changed.
const (
	CheckpointAnnotation     = "elbv2.k8s.aws/checkpoint"
	CheckpointTimeAnnotation = "elbv2.k8s.aws/checkpoint-timestamp"
)

// The ConfigMap, beside a binding that shares its group, that lists the binding's targets.
const (
	// TargetsPrefix, followed by the binding's name, is its name.
	TargetsPrefix = "aws-lbc-targets-"
	// TargetsKey holds ID:PORT,... in any order. An IPv6 address has no brackets, and a QUIC target ends in :SERVERID.
	TargetsKey = "targets"
)

// The ConfigMap that lists the security-group rules which deleted bindings still need. It is in
// the one namespace that is served, or else in kube-system, and exists only while there are such rules.
const (
	RetainedRulesConfigMap = "towtank-retained-rules"
	// RetainedRulesKey holds a JSON list of rules, each with the time until which it stays.
	RetainedRulesKey = "rules"
)

// How a pod gives its QUIC server id.
const (
	// QUICContainersAnnotation lists the containers that have [QUICServerIDVariable].
	QUICContainersAnnotation = "service.beta.kubernetes.io/aws-load-balancer-quic-enabled-containers"
	// QUICServerIDVariable is 8 bytes, in base64.
	QUICServerIDVariable = "AWS_LBC_QUIC_SERVER_ID"
)

// The description of a security-group rule is KEY=VALUE pairs, with commas between.
const (
	// RuleLabel is the pair that makes it a rule of bindings, for upstream too.
	RuleLabel = "elbv2.k8s.aws/targetGroupBinding=shared"
	// RuleOwnersKey lists those who need the rule, with "+" between. A rule with neither
	// this nor [RuleReleasedKey] is upstream's.
	RuleOwnersKey = "towtank/owners"
	// RuleReleasedKey names the last owner of a rule that has none, who is about to revoke it.
	RuleReleasedKey = "towtank/released-by"
	// RuleOwnerUpstream stands for whoever made a rule that named no owner.
	RuleOwnerUpstream = "(upstream)"
	// RuleOwnerMany stands for more owners than a description can hold. Such a rule stays for good.
	RuleOwnerMany = "(many)"
)

// ClusterTagPrefix and a cluster's name make the key of a tag on its security groups.
const ClusterTagPrefix = "kubernetes.io/cluster/"
