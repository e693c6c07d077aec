package scenarios_test

import (
	"context"
	"fmt"

	elbv2 "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/towtank/towtank/engine"
	"github.com/towtank/towtank/scenarios"
)

// A Pool is a custom resource that stands for a target group.
type Pool struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`

	Status struct {
		ARN string `json:"arn,omitempty"`
	} `json:"status"`
}

func (p *Pool) DeepCopyObject() runtime.Object {
	return &Pool{TypeMeta: p.TypeMeta, ObjectMeta: *p.DeepCopy(), Status: p.Status}
}

type PoolList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata"`

	Items []Pool `json:"items"`
}

func (l *PoolList) DeepCopyObject() runtime.Object {
	list := &PoolList{TypeMeta: l.TypeMeta, ListMeta: *l.DeepCopy()}
	for i := range l.Items {
		list.Items = append(list.Items, *l.Items[i].DeepCopyObject().(*Pool))
	}
	return list
}

func addPools(s *runtime.Scheme) error {
	s.AddKnownTypes(schema.GroupVersion{Group: "example.com", Version: "v1"}, &Pool{}, &PoolList{})
	return nil
}

// Creator is the part of ELBv2 that the reconciler needs. The SDK's client has
// it, and so has the fake.
type Creator interface {
	CreateTargetGroup(context.Context, *elbv2.CreateTargetGroupInput, ...func(*elbv2.Options)) (*elbv2.CreateTargetGroupOutput, error)
}

// A PoolReconciler gives each Pool a group. It has a bug: the group's name is new
// at each try, so a crash before the status is written leaves a group behind.
type PoolReconciler struct {
	Client client.Client
	ELBv2  Creator
	Rand   engine.Rand
	VPC    string
}

func (r *PoolReconciler) Reconcile(ctx context.Context, req reconcile.Request) (reconcile.Result, error) {
	var pool Pool
	if err := r.Client.Get(ctx, req.NamespacedName, &pool); err != nil || pool.Status.ARN != "" {
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	created, err := r.ELBv2.CreateTargetGroup(ctx, &elbv2.CreateTargetGroupInput{
		Name: new(fmt.Sprint("pool-", r.Rand.Int64N(1e9))), VpcId: &r.VPC, Protocol: "HTTP", Port: new(int32(80)),
	})
	if err != nil {
		return reconcile.Result{}, err
	}
	pool.Status.ARN = *created.TargetGroups[0].TargetGroupArn
	return reconcile.Result{}, r.Client.Status().Update(ctx, &pool)
}

const onePool = `
apiVersion: towtank/v1
kind: Scenario
steps:
  - apply: {apiVersion: example.com/v1, kind: Pool, metadata: {name: web}}
  - settle
  - expect: {kind: TargetGroup, count: 1}
`

// The scenario passes, but a sweep of its two writes finds the bug.
func ExampleHarness() {
	harness := scenarios.Harness{
		AddToScheme: addPools,
		Controllers: func(env engine.Env, cloud scenarios.Cloud) []engine.Controller {
			return []engine.Controller{{
				Name:       "pool",
				Reconciler: &PoolReconciler{Client: env.Client, ELBv2: cloud.ELBv2, Rand: env.Rand, VPC: cloud.VPC},
				Watches:    []engine.Watch{{Object: &Pool{}, Handler: &handler.EnqueueRequestForObject{}}},
			}}
		},
	}
	ctx := context.Background()
	loaded, err := harness.Parse("pool.yaml", []byte(onePool))
	if err != nil {
		panic(err)
	}
	fmt.Println("run:", loaded[0].Run(ctx, scenarios.Options{Seed: 1}).Err())

	summary, err := scenarios.Campaign{Scenarios: loaded, Sweep: true}.Run(ctx)
	if err != nil {
		panic(err)
	}
	for _, finding := range summary.Findings {
		fmt.Println("sweep:", finding.Failure.Headline())
		fmt.Print(finding.Scenario)
	}
	// Output:
	// run: <nil>
	// sweep: invariant same-outcome: target groups created: 2 with the fault, but 1 without
	// apiVersion: towtank/v1
	// kind: Scenario
	// name: same-outcome-75b10a
	// description: Found by chaos in pool, crashAfter on elbv2:CreateTargetGroup no. 1.
	// seed: 1
	// steps:
	//   - fault: {call: 'elbv2:CreateTargetGroup', effect: crashAfter, times: 1, compare: true}
	//   - apply: [{apiVersion: example.com/v1, kind: Pool, metadata: {name: web, namespace: default}}]
	//   - settle
}
