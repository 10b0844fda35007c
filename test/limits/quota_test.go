package limits

import (
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/evictd/evictd/test/agenttest"
	"github.com/evictd/evictd/test/node"
	"github.com/evictd/evictd/test/node/nodetest"
)

type used = map[string]int64

const longReservations = "quotaReservationPeriod: 1h\n"

func TestAUsersQuotaHoldsAcrossNamespacesRestartsAndReloads(t *testing.T) {
	h := newHost(t, node.Config{}, `quotas: [{user: root}, {user: "*", pods: 2, memory: 64Mi}, {namespace: ci, pods: 1}]`)
	run := func(name, flags string) node.Command { return agenttest.RunCommand(name, flags).As(1000) }
	first := h.Node.Start(run("first", "--namespace ci --request memory=40Mi -- hog")).WaitOutput("holding")
	h.want(75, run("b", "--namespace other --request memory=32Mi -- true"), "quotas[1] (user 1000): memory: 32Mi more requested, 40Mi used, 64Mi allowed")
	h.want(75, run("b", "-- true"), "has no memory request or limit")
	h.want(0, agenttest.RunCommand("b", "--request memory=64Mi -- true").As(1001))
	h.want(0, agenttest.RunCommand("b", "--request memory=1Gi -- true"))
	// A pod that fails to start keeps nothing, and the user has taken none of the namespace's.
	h.want(1, run("first", "--namespace ci --request memory=8Mi -- true"), "you have a running pod called")
	h.want(0, admit("ci/a", requesting("1Gi"), "--no-reserve"))
	second := h.Node.Start(run("second", "--limit memory=24Mi -- hog")).WaitOutput("holding")

	h.Agent = h.Restart("--config", configFile)
	h.awaitUsed("1000", used{"pods": 2, "memory": 64 * node.MiB})
	h.want(75, run("c", "--request memory=1Mi -- true"), "pods: 1 more requested, 2 used, 2 allowed")
	h.want(0, node.Cmd("evictd", "status"), "user 1000", "2 of 2", "64Mi of 64Mi")

	h.reload(`quotas: [{user: 1000, pods: 1}]`)
	h.want(75, run("c", "-- true"), "2 used, 1 allowed")
	agenttest.WantUnharmed(t, first, second)
	for _, p := range []*nodetest.Process{first, second} {
		p.Signal(syscall.SIGTERM)
		p.Wait()
	}
	h.want(0, run("c", "-- true"))
	h.awaitUsed("1000", nil)
}

func TestStorageQuotaComesBackWhenAPodEnds(t *testing.T) {
	h := newHost(t, node.Config{}, `quotas: [{user: root, ephemeral-storage: 100Mi}]`)
	second := agenttest.RunCommand("second", "--limit ephemeral-storage=41Mi -- true")
	first := h.Hold("first", "--request ephemeral-storage=60Mi -- hog")
	h.want(75, second, "41Mi more requested, 60Mi used, 100Mi allowed")
	first.Signal(syscall.SIGTERM)
	first.Wait()
	h.want(0, second)
}

func TestReservations(t *testing.T) {
	const quotas = `quotas: [{namespace: "*", memory: 1Gi, hostPorts: 3}]`
	h := newHost(t, node.Config{}, longReservations+quotas)

	// Asking takes nothing, and nor does anybody but root.
	h.want(0, node.Cmd("evictd", "admit", "--strict"))
	h.want(0, admit("default/a", requesting("1Gi"), "--no-reserve"))
	h.want(0, admit("default/b", requesting("1Gi")).As(1000))
	h.awaitUsed("default", nil)

	h.want(0, admit("db/a", requesting("600Mi")), "reserved for 1h")
	h.want(75, admit("db/b", requesting("600Mi")).As(1000), "600Mi more requested, 600Mi used, 1Gi allowed")
	h.want(0, admit("db/a", requesting("1Gi")))
	h.want(75, admit("db/a", requesting("1025Mi")), "1Mi more requested, 1Gi used")
	h.want(0, admit("db/a", requesting("100Mi")))

	container := func(name, ports string) string {
		return fmt.Sprintf("{name: %s, resources: {limits: {memory: 8Mi}}, ports: [%s]}", name, ports)
	}
	const both = "{containerPort: 53, hostPort: 53}, {containerPort: 53, hostPort: 53, protocol: UDP}"
	h.want(75, admit("db/dns", "containers: ["+container("a", both)+", "+container("b", strings.ReplaceAll(both, "53", "54"))+"]"),
		"hostPorts: 4 more requested, 0 used, 3 allowed")
	h.want(0, admit("db/dns", "containers: ["+container("a", both)+"]"))

	h.Agent = h.Restart("--config", configFile)
	held := used{"pods": 2, "memory": 108 * node.MiB, "hostPorts": 2}
	h.awaitUsed("db", held)
	h.reload("quotaReservationPeriod: 1s\n" + quotas)
	h.want(0, admit("brief/a", requesting("1Gi")), "reserved for 1s")
	h.awaitUsed("brief", nil)
	h.want(0, admit("brief/b", requesting("1Gi")))
	h.awaitUsed("db", held)
}

func TestAHundredAdmissionsAtOnce(t *testing.T) {
	h := newHost(t, node.Config{Memory: 2048 * node.MiB, PIDs: 4096},
		longReservations+`quotas: [{namespace: ci, memory: 70Mi}, {user: root, pods: 7}]`)
	n := h.Node
	var admitted atomic.Int64
	var callers sync.WaitGroup
	for i := range 100 {
		callers.Go(func() {
			body := fmt.Sprintf(`{"name": "p%d", "namespace": "ci", "requests": {"memory": %d}, "reserve": true}`, i, 10*node.MiB)
			if _, answer := h.Post(0, "/v1/admit", body); strings.Contains(answer, `"admit":true`) {
				admitted.Add(1)
			}
		})
	}
	if callers.Wait(); admitted.Load() != 7 {
		t.Errorf("%d pods were admitted, want 7", admitted.Load())
	}

	// More than the quota allows wait at the socket, however slowly the rest come.
	h.Signal(syscall.SIGSTOP)
	runs := n.Start(node.Cmd("sh", "-c", `for i in $(seq 100); do
		(evictd run --strict --name p$i -- sh -c 'echo run=in; exec sleep 1000' 2>/dev/null; echo run=$?) &
	done; wait`))
	nodetest.Eventually(t, func() error {
		if waiting := strings.Count(n.Run(node.Cmd("cat", "/proc/net/unix")), agenttest.Socket); waiting < 16 {
			return fmt.Errorf("%d callers wait", waiting)
		}
		return nil
	})
	h.Signal(syscall.SIGCONT)
	for want := 10; want <= 100; want += 10 {
		nodetest.Eventually(t, func() error {
			if answers := strings.Count(runs.Stdout(), "run="); answers < want {
				return fmt.Errorf("%d runs have an answer", answers)
			}
			return nil
		})
	}
	if in, out := strings.Count(runs.Stdout(), "run=in"), strings.Count(runs.Stdout(), "run=75"); in != 7 || out != 93 {
		t.Errorf("%d commands ran and %d were refused, want 7 and 93", in, out)
	}
}

func TestAFailedCheckIsAnErrorAndNotARejection(t *testing.T) {
	h := newHost(t, node.Config{}, longReservations+`quotas: [{namespace: ci, pods: 1}]`, "--runtime=local,docker", "--docker-endpoint=/run/absent.sock")
	const unknown = "cannot check the quota, as the pods of docker are not known"
	h.want(0, admit("free/a", requesting("1Mi")))
	h.want(1, admit("ci/a", requesting("1Mi"), "-o", "json"), `"admit": false`, `"error": "`+unknown)
	h.want(0, admit("ci/a", requesting("1Mi"), "-o", "json", "--strict=false"), `"admit": true`, `"error": "`+unknown, "warning")
	// What is known may suffice to refuse.
	h.want(75, admit("ci/b", requesting("1Mi"), "-o", "json"), `"reason": "Quota"`)
	h.want(1, admit("ci/b", "priority: 2000000000, "+requesting("1Mi"), "-o", "json", "--strict=false").As(1000), `"error": "not allowed`)

	for body, want := range map[string]int{
		`{"name": "a", "namespace": "ci"}`:                             503,
		`{"name": "b", "namespace": "ci"}`:                             200,
		`{"name": "b", "namespace": "ci", "static": true}`:             403,
		`{"name": "b", "namespace": "ci", "requests": {"memory": -1}}`: 400,
	} {
		if code, answer := h.Post(1000, "/v1/admit", body); code != want {
			t.Errorf("%s: %d, want %d: %s", body, code, want, answer)
		}
	}
	if count, _ := h.Metric(`evictd_admission_rejections_total{reason="Quota"}`); count != 2 {
		t.Errorf("%v refusals were counted, want 2", count)
	}
}
