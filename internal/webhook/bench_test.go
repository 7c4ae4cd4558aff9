package webhook

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"iter"
	"net/http"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	admissionv1 "k8s.io/api/admission/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/berth/berth/internal/input/manifest"
	"github.com/berth/berth/internal/testing/generate"
	"github.com/berth/berth/internal/testing/generate/packed"
	"github.com/berth/berth/report"
	"github.com/berth/berth/test/controlplane"
)

var (
	benchClaims = flag.Int("claims", 10_000, "the claims that BenchmarkMutatePod caches")
	benchFill   = flag.Float64(
		"fill",
		0,
		"makes BenchmarkValidate's cluster a packed one, with this share of its CPU requested",
	)
	benchNodes = flag.Int("nodes", 5000, "the nodes of BenchmarkValidate's cluster")
)

// allowEverything is the yardstick: the same server, decoding and client, with no rule.
var allowEverything = map[string]http.Handler{"/allow": &admission.Webhook{
	Handler: admission.HandlerFunc(
		func(context.Context, admission.Request) admission.Response { return admission.Allowed("") },
	),
}}

// latencies is safe for concurrent use.
type latencies struct {
	mu    sync.Mutex
	taken []time.Duration
}

func (l *latencies) time(
	b *testing.B,
	r *running,
	path string,
	body []byte,
	check func(*admissionv1.AdmissionResponse) error,
) {
	start := time.Now()
	response, err := r.send(path, bytes.NewReader(body))
	took := time.Since(start)
	if err == nil {
		err = check(response)
	}
	if err != nil {
		b.Errorf("%s: %v", path, err)
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.taken = append(l.taken, took)
}

func (l *latencies) microseconds(percentile int) float64 {
	slices.Sort(l.taken)
	return float64(l.taken[(len(l.taken)-1)*percentile/100]) / float64(time.Microsecond)
}

func compare(b *testing.B, hook, yardstick *latencies) {
	b.ReportMetric(0, "ns/op")
	for _, p := range []int{50, 99} {
		b.ReportMetric(hook.microseconds(p), fmt.Sprintf("p%d-µs", p))
		b.ReportMetric(yardstick.microseconds(p), fmt.Sprintf("allow-p%d-µs", p))
	}
	b.ReportMetric(hook.microseconds(99)/yardstick.microseconds(99), "p99-ratio")
}

func isAllowed(response *admissionv1.AdmissionResponse) error {
	if !response.Allowed {
		return errors.New(response.Result.Message)
	}
	return nil
}

func isPatched(response *admissionv1.AdmissionResponse) error {
	if response.Patch == nil || len(response.Warnings) > 0 {
		return fmt.Errorf("got %v", response)
	}
	return nil
}

// BenchmarkMutatePod caches claims of availability volumes from a real API server. Each iteration
// is a tenth of a second at 1,000 requests a second for the hook, then one for
// the yardstick: turns that short share the machine's noise between the two.
// Requests leave on time whether or not earlier ones are answered.
func BenchmarkMutatePod(b *testing.B) {
	const perSecond, nodes = 1000, 100
	cp := controlplane.Start(b)
	var cluster bytes.Buffer
	for i := range nodes {
		cluster.WriteString(node(fmt.Sprint("node-", i)))
	}
	var bodies [][]byte
	for i := range *benchClaims / 2 {
		data, cache, owner := fmt.Sprint("data-", i), fmt.Sprint("cache-", i), fmt.Sprint("node-", i%nodes)
		cluster.WriteString(available(data, owner) + available(cache, owner))
		bodies = append(bodies, reviewOf(create(pod(data+","+cache, requiring(inZones(owner, "other"))))))
	}
	cp.CreateMany(b, controlplane.Decode(b, cluster.Bytes()))
	o := options("")
	o.Live = cp.Config
	r := start(b, o, allowEverything)

	sent := 0
	turn := func(into *latencies, path string, check func(*admissionv1.AdmissionResponse) error) {
		var requests sync.WaitGroup
		begin := time.Now()
		for i := range perSecond / 10 {
			time.Sleep(time.Until(begin.Add(time.Duration(i) * time.Second / perSecond)))
			body := bodies[sent%len(bodies)]
			sent++
			requests.Go(func() { into.time(b, r, path, body, check) })
		}
		requests.Wait()
	}
	// These open the connections, while the API server gets over its lists.
	for range 20 {
		turn(&latencies{}, "/allow", isAllowed)
	}
	var hook, yardstick latencies
	for b.Loop() {
		turn(&hook, "/mutate-pod", isPatched)
		turn(&yardstick, "/allow", isAllowed)
	}
	compare(b, &hook, &yardstick)
	if reads := r.metric("berth_api_reads_total"); reads != "0" {
		b.Errorf("%s reads of the API server", reads)
	}
}

// BenchmarkValidate holds the generated cluster, in which 100 pods a second are
// deleted and made again. Each iteration applies one of its Deployments or
// StatefulSets with a new image, to the hook and then to the yardstick.
func BenchmarkValidate(b *testing.B) {
	o := options("")
	o.CheckTimeout = 2 * time.Second
	var pods []*manifest.Object
	var bodies [][]byte
	for value := range benchCluster() {
		object := must(manifest.FromObject(value, manifest.Options{Role: manifest.Cluster}))
		o.Cluster.Objects = append(o.Cluster.Objects, object)
		switch value := object.Value.DeepCopyObject().(type) {
		case *corev1.Pod:
			pods = append(pods, object)
		case *appsv1.Deployment:
			bodies = append(bodies, newRelease(value, &value.Spec.Template))
		case *appsv1.StatefulSet:
			bodies = append(bodies, newRelease(value, &value.Spec.Template))
		}
	}
	r := start(b, o, allowEverything)

	// A prime stride visits all namespaces and sizes, whatever the count of iterations.
	const stride = 7919
	ctx, stop := context.WithCancel(b.Context())
	var churn sync.WaitGroup
	churn.Go(func() {
		for i := 0; ctx.Err() == nil; i++ {
			p := pods[i*stride%len(pods)]
			r.store.Set(p.Ref, nil)
			time.Sleep(10 * time.Millisecond)
			r.store.Set(p.Ref, p)
		}
	})
	var hook, yardstick latencies
	(&latencies{}).time(b, r, "/allow", bodies[0], isAllowed) // opens the connection
	for i := 0; b.Loop(); i++ {
		body := bodies[i*stride%len(bodies)]
		hook.time(b, r, "/validate", body, isAllowed)
		yardstick.time(b, r, "/allow", body, isAllowed)
	}
	stop()
	churn.Wait()

	compare(b, &hook, &yardstick)
	count := func(series string) float64 { return must(strconv.ParseFloat(r.metric(series), 64)) }
	b.ReportMetric(100*count(`berth_checks_total{result="complete"}`)/float64(len(hook.taken)), "%complete")
	b.ReportMetric(count(`berth_checks_total{result="timeout"}`), "timeouts")
	b.ReportMetric(count("berth_model_edits_total"), "edits")
	var results, exhaustive float64
	for i := range hook.taken {
		for _, result := range r.resultsOf(b, bodies[i*stride%len(bodies)]) {
			if results++; result.Exhaustive {
				exhaustive++
			}
		}
	}
	b.ReportMetric(100*exhaustive/results, "%exhaustive")
	failed := count(`berth_checks_total{result="unchecked"}`) + count(`berth_checks_total{result="skipped"}`)
	if loads := count("berth_model_loads_total"); loads != 1 || failed > 0 {
		b.Errorf("the model was built %v times, and %v objects were not checked", loads, failed)
	}
}

// resultsOf checks a review again, since a response does not say which of its results are exhaustive.
func (s *server) resultsOf(b *testing.B, body []byte) []report.Result {
	var review admissionv1.AdmissionReview
	if err := json.Unmarshal(body, &review); err != nil {
		b.Fatal(err)
	}
	return must(s.reportOn(b.Context(), must(decodeObject(review.Request.Object.Raw, review.Request.Namespace)))).Results
}

func benchCluster() iter.Seq[runtime.Object] {
	if *benchFill > 0 {
		return packed.New(packed.Options{Nodes: *benchNodes, Fill: *benchFill, Seed: 1}).Objects()
	}
	return must(generate.New(generate.Options{Nodes: *benchNodes, CPUShare: 0.55, Seed: 1})).Objects()
}

// newRelease is the review of an update that changes the image of a workload's template.
func newRelease(workload client.Object, template *corev1.PodTemplateSpec) []byte {
	old := string(must(json.Marshal(workload)))
	template.Spec.Containers[0].Image += "-next"
	req := update(old, string(must(json.Marshal(workload))))
	req.Namespace = workload.GetNamespace()
	return reviewOf(req)
}
