package queue

import (
	"strings"
	"syscall"
	"testing"

	"github.com/evictd/evictd/test/agenttest"
	"github.com/evictd/evictd/test/node"
	"github.com/evictd/evictd/test/node/nodetest"
)

// outgrow starts two jobs that ask for too little. Each would fit alone, and the younger grows last.
func outgrow(t *testing.T, flags ...string) (a *agenttest.Agent, old, young *nodetest.Process) {
	a = agenttest.Start(t, nodetest.New(t, node.Config{Memory: 768 * node.MiB}), flags...)
	const job = "--wait --request memory=50Mi -- hog --memory 380Mi --memory-rate "
	old = a.Hold("old", job+agenttest.Pace(400<<20))
	young = a.Run("young", job+agenttest.Pace(200<<20))
	awaitPaused(t, a, "young")
	return a, old, young
}

func frozen(t *testing.T, a *agenttest.Agent, uid string) bool {
	t.Helper()
	scope := "evictd.slice/pod-" + uid + ".scope/"
	return strings.TrimSpace(a.Node.Run(node.Shell("cd /sys/fs/cgroup; cat "+scope+"cgroup.freeze 2>/dev/null || cat freezer/"+scope+"freezer.self_freezing"))) == "1"
}

func TestYoungestIsPausedUntilTheOldestHasFinished(t *testing.T) {
	a, old, young := outgrow(t)
	uid := a.PodUID("young")
	if !frozen(t, a, uid) || strings.Contains(young.Stdout(), "holding") {
		t.Fatalf("the job is said to be paused, and is not:\n%s", young.Stdout())
	}
	if paused, _ := a.Metric("evictd_paused_pods"); paused != 1 {
		t.Errorf("evictd_paused_pods is %v", paused)
	}
	old.Signal(syscall.SIGTERM)
	young.WaitOutput("holding")
	a.WantEvicted()
	agenttest.WantText(t, a.Node.Run(node.Cmd("evictd", "events", "-o", "json")), `"pause"`, `"resume"`)
}

func TestPausedJobTakesItsSignal(t *testing.T) {
	_, old, young := outgrow(t)
	young.Signal(syscall.SIGTERM)
	young.Wait()
	agenttest.WantUnharmed(t, old)
}

func TestCrashLeavesNothingPaused(t *testing.T) {
	a, old, _ := outgrow(t)
	uid := a.PodUID("young")
	a.Signal(syscall.SIGKILL)
	a.Wait()
	old.Signal(syscall.SIGTERM)
	old.Wait()
	if !frozen(t, a, uid) {
		t.Fatal("the job was not paused at the crash")
	}
	// The unit runs this whenever the agent has ended.
	a.Node.Run(node.Cmd("evictd", "thaw"))
	if frozen(t, a, uid) {
		t.Error("the job is still paused")
	}
}

func TestDeadlockCostsTheLeastWorkAndIsRetried(t *testing.T) {
	a := agenttest.Start(t, nodetest.New(t, node.Config{Memory: 768 * node.MiB}))
	const job = "--request memory=50Mi -- hog --exit --memory 480Mi --memory-rate "
	old := a.Run("old", "--wait "+job+agenttest.Pace(200<<20)+" --memory-initial 20Mi --wait-file /run/cue").WaitOutput("ready")
	young := a.Run("young", "--retries 1 "+job+agenttest.Pace(200<<20)+" --memory-initial 200Mi --wait-file /run/cue").WaitOutput("ready")
	a.Node.WriteFile("/run/cue", "")
	agenttest.WantExit(t, old, 0)
	agenttest.WantExit(t, young, 0, "was evicted (memory.available)", "the least work to lose", "retry 1 of 1")
	a.WantEvicted("young")
	agenttest.WantText(t, a.Node.Run(node.Cmd("evictd", "explain", "young")), "the least work to lose")
}
