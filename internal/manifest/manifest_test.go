package manifest

import (
	"math"
	"os"
	"reflect"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/evictd/evictd/pod"
)

const (
	mi = 1 << 20

	header = "apiVersion: v1\nkind: Pod\n"
	named  = header + "metadata: {name: web}\n"
	plain  = "containers: [{name: a}]"
)

func read(t *testing.T, manifest string) pod.Pod {
	t.Helper()
	p, err := Read("pod.yaml", strings.NewReader(manifest))
	if err != nil {
		t.Fatal(err)
	}
	return p.Pod
}

func TestAPodAsTheAPIServerPrintsIt(t *testing.T) {
	data, err := os.ReadFile("testdata/pod.yaml")
	if err != nil {
		t.Fatal(err)
	}
	want := pod.Pod{
		Ref: pod.Ref{Name: "web-0", Namespace: "shop", UID: "6f1c"}, Priority: 1000, QoS: pod.Burstable, GracePeriod: time.Minute,
		Requests: pod.Resources{Memory: 256 * mi}, Limits: pod.Resources{Memory: 1288490189},
	}
	for _, text := range []string{string(data), "\ufeff" + strings.ReplaceAll(string(data), "\n", "\r\n")} {
		if got := read(t, text); !reflect.DeepEqual(got, want) {
			t.Errorf("got %+v, want %+v", got, want)
		}
	}
}

func TestDefaults(t *testing.T) {
	got := read(t, `{"apiVersion":"v1","kind":"Pod","metadata":{"generateName":"job-"},"spec":{"containers":[{"name":"a"}]}}`)
	if name, generated := strings.CutPrefix(got.Name, "job-"); generated && name != "" {
		got.Name = "job"
	} else {
		t.Errorf("the name %q is not a generated one", got.Name)
	}
	want := pod.Pod{Ref: pod.Ref{Name: "job", Namespace: "default"}, QoS: pod.BestEffort, GracePeriod: 30 * time.Second}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestResources(t *testing.T) {
	const full = "{resources: {limits: {cpu: 500m, memory: 100Mi}}}"
	memory := func(amount string) string { return "resources: {requests: {memory: " + amount + "}}" }
	for _, c := range []struct {
		spec           string
		qos            pod.QoS
		request, limit int64
	}{
		{"containers: [" + full + "," + full + "]", pod.Guaranteed, 200 * mi, 200 * mi},
		{"containers: [" + full + "], initContainers: [{}]", pod.Burstable, 100 * mi, 100 * mi},
		{"containers: [" + full + "], overhead: {memory: 10Mi}", pod.Guaranteed, 110 * mi, 110 * mi},
		{"containers: [{resources: {limits: {memory: 100Mi}}}]", pod.Burstable, 100 * mi, 100 * mi},
		{"containers: [{resources: {requests: {cpu: 0.5}}}]", pod.Burstable, 0, 0},
		{"containers: [{resources: {requests: {cpu: 0, ephemeral-storage: 1Gi, example.com/gpu: 1}}}]", pod.BestEffort, 0, 0},
		{"containers: [{" + memory("100Mi") + "}], initContainers: [{" + memory("300Mi") + "}]", pod.Burstable, 300 * mi, 0},
		{"containers: [{" + memory("100Mi") + "}], initContainers: [{restartPolicy: Always, " + memory("50Mi") + "}]", pod.Burstable, 150 * mi, 0},
		{"containers: [{}], initContainers: [{restartPolicy: Always, " + memory("50Mi") + "}, {" + memory("300Mi") + "}]", pod.Burstable, 350 * mi, 0},
		{"containers: [{}], resources: {limits: {cpu: 1, memory: 500Mi}}", pod.Guaranteed, 500 * mi, 500 * mi},
		{"containers: [" + full + "], resources: {limits: {cpu: 1, memory: 500Mi}}", pod.Burstable, 100 * mi, 500 * mi},
		{"containers: [{" + memory("7Ei") + "}, {" + memory("7Ei") + "}]", pod.Burstable, math.MaxInt64, 0},
	} {
		got := read(t, named+"spec: {"+c.spec+"}")
		if got.QoS != c.qos || got.Requests.Memory != c.request || got.Limits.Memory != c.limit {
			t.Errorf("%s: got %s, %+v, %+v", c.spec, got.QoS, got.Requests, got.Limits)
		}
	}
	got := read(t, named+"spec: {containers: [{resources: {limits: {ephemeral-storage: 5Mi}}}, {}]}")
	if got.Requests.EphemeralStorage != 5*mi || got.Limits.EphemeralStorage != 5*mi {
		t.Errorf("ephemeral storage: got %+v, %+v", got.Requests, got.Limits)
	}
}

func TestCritical(t *testing.T) {
	for _, c := range []struct {
		annotations, spec string
		want              bool
	}{
		{"", "priorityClassName: system-node-critical", true},
		{"", "priorityClassName: system-cluster-critical", true},
		{"", "priorityClassName: high", false},
		{"", "priority: '2000000000'", true},
		{"", "priority: 5, priorityClassName: system-node-critical", false},
		{"kubernetes.io/config.source: file", "", true},
		{"kubernetes.io/config.source: api", "", false},
		{"kubernetes.io/config.mirror: abc", "", true},
	} {
		got := read(t, header+"metadata: {name: web, annotations: {"+c.annotations+"}}\nspec: {"+plain+", "+c.spec+"}")
		if got.Critical() != c.want {
			t.Errorf("%+v: got %+v", c, got)
		}
	}
}

func TestTolerations(t *testing.T) {
	const key = "key: node.kubernetes.io/memory-pressure"
	for toleration, want := range map[string]bool{
		key: true, key + ", operator: Exists, effect: NoSchedule": true, "operator: Exists": true,
		key + ", effect: NoExecute": false, key + ", value: x": false, "key: node.kubernetes.io/disk-pressure": false,
	} {
		if got := read(t, named+"spec: {"+plain+", tolerations: [{"+toleration+"}]}"); got.ToleratesMemoryPressure != want {
			t.Errorf("%s: got %v", toleration, !want)
		}
	}
}

func TestFromPodLeavesItsArgumentAlone(t *testing.T) {
	p := &corev1.Pod{Spec: corev1.PodSpec{Containers: []corev1.Container{{
		Resources: corev1.ResourceRequirements{Limits: corev1.ResourceList{"memory": resource.MustParse("1Mi")}},
	}}}}
	before := p.DeepCopy()
	if got := FromPod(p); got.Requests.Memory != mi || !reflect.DeepEqual(p, before) {
		t.Errorf("got %+v from %+v", got, p.Spec)
	}
}

func TestBadManifests(t *testing.T) {
	limits := func(list string) string { return named + "spec: {containers: [{resources: {limits: {" + list + "}}}]}" }
	for _, c := range [][2]string{
		{"# nothing", "empty"},
		{"```yaml\n" + named, "line 1 is a Markdown fence"},
		{named + "spec:\n\tpriority: 1", "line 5 is indented with a tab"},
		{"kind:\u00a0Pod\napiVersion: v1", "line 1 has a no-break space"},
		{"hello", "expected a map"},
		{"apiVersion: apps/v1\nkind: Deployment", `:2: kind: expected "Pod", found "Deployment"`},
		{"kind: Pod", "apiVersion: missing"},
		{named + "---\n" + named, "a second document"},
		{named + "kind: Pod", "duplicate key"},
		{named + strings.Repeat("#", mi), "larger than the limit"},
		{header + "spec: {" + plain + "}", "metadata.name: missing"},
		{header + "metadata: {name: ../x}", `"../x" is not a pod name`},
		{header + "metadata: {name: a, namespace: A}", `"A" is not a namespace`},
		{header + "metadata: {creationTimestamp: today}", "metadata.creationTimestamp: parsing time"},
		{named, "spec.containers: a pod needs at least one"},
		{named + "spec: {containers: {name: a}}", "spec.containers: expected a list"},
		{named + "spec: {containers: [{resource: {}}]}", `:4: spec.containers[0].resource: unknown field; did you mean "resources"?`},
		{named + "spec: {priority: 3000000000}", "fits in 32 bits"},
		{named + "spec: {tolerations: [{effect: noschedule}]}", `did you mean "NoSchedule"?`},
		{named + "spec: {" + plain + ", priorityClassName: system-node-critcal}", `did you mean "system-node-critical"?`},
		{named + "spec: {" + plain + ", terminationGracePeriodSeconds: -1}", "is negative"},
		{named + "spec: {volumes: [{emptyDir: {sizeLimit: 1e-999999999}}]}", "out of range"},
		{named + "spec: {containers: [{ports: [{containerPort: 1, hostPort: 65536}]}]}", "containers[0].ports[0].hostPort: 65536 is not a port"},
		{named + "spec: {" + plain + ", initContainers: [{ports: [{hostPort: 1}]}]}", "initContainers[0].ports[0].containerPort: give a port"},
		{named + "spec: {hostNetwork: true, containers: [{ports: [{containerPort: 1, hostPort: 2}]}]}", "must be the containerPort"},
		{named + "spec: {containers: [{ports: [{containerPort: 1, protocol: udp}]}]}", `did you mean "UDP"?`},
		{named + "spec: {containers: [{resources: {requests: {memory: 2Gi}, limits: {memory: 1Gi}}}]}", "requests.memory: 2Gi is above the limit, 1Gi"},
		{limits("memroy: 1Gi"), `did you mean "memory"?`},
		{limits("memory: 500m"), `limits.memory: "500m" is in thousandths of a byte`},
		{limits("memory: -1Gi"), "is negative"},
		{limits("cpu: 1e999999999"), "out of range"},
	} {
		_, err := Read("pod.yaml", strings.NewReader(c[0]))
		if err == nil || !strings.HasPrefix(err.Error(), "pod.yaml") || !strings.Contains(err.Error(), c[1]) {
			t.Errorf("got %v, want %s", err, c[1])
		}
	}
}
