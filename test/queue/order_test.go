package queue

import (
	"fmt"
	"strings"
	"syscall"
	"testing"

	"github.com/evictd/evictd/test/agenttest"
	"github.com/evictd/evictd/test/node"
	"github.com/evictd/evictd/test/node/nodetest"
)

// Case 65.
func TestSixJobsThatDoNotFitTogetherAllFinish(t *testing.T) {
	for _, request := range []string{"", "--request memory=300Mi"} {
		t.Run("request="+strings.TrimPrefix(request, "--request memory="), func(t *testing.T) {
			a := agenttest.Start(t, nodetest.New(t, node.Config{Memory: 1024 * node.MiB}))
			var jobs []*nodetest.Process
			for i := range 6 {
				words := "--wait " + request + " -- hog --exit --memory 300Mi --memory-rate " + agenttest.Pace(400<<20)
				jobs = append(jobs, a.Node.Start(agenttest.RunCommand(fmt.Sprint("job-", i), words).As(user)))
			}
			for _, job := range jobs {
				agenttest.WantExit(t, job, 0)
			}
			a.WantEvicted()
			if kills := a.Node.OOMKills(); kills != 0 {
				t.Errorf("the kernel killed %d processes", kills)
			}

			// The next of the series is sized by them, even by another agent.
			a = a.Restart()
			a.Node.Start(until("wall", "--wait --request memory=700Mi")).WaitOutput("running")
			a.Node.Start(until("job-7", "--wait")).WaitOutput("it has needed")
			if size := statusOf(a).Queue[0].Memory; size < 200*node.MiB || size > 400*node.MiB {
				t.Errorf("a job of 300Mi is sized at %dMi", size/node.MiB)
			}
		})
	}
}

func TestOrderOutlastsARestart(t *testing.T) {
	a := agenttest.Start(t, nodetest.New(t, node.Config{Memory: 1024 * node.MiB}))
	n := a.Node
	agenttest.WantExit(t, n.Start(until("huge", "--wait --request memory=1Gi")), 75, "can never fit")
	first := n.Start(until("first", "--wait --request memory=400Mi")).WaitOutput("running")
	agenttest.WantExit(t, n.Start(until("hasty", "--wait=100ms --request memory=600Mi")), 75, "did not start within --wait=100ms")
	awaitQueue(t, a)

	large := n.Start(until("large", "--wait --request memory=600Mi")).WaitOutput("place 1 of 1: it requests 600Mi of memory")
	// It would fit, but must not pass.
	small := n.Start(until("small", "--wait --request memory=350Mi")).WaitOutput("place 2 of 2")
	quitter := n.Start(until("quitter", "--wait")).WaitOutput("place 3 of 3")
	urgent := n.Start(until("urgent", "--wait --priority 5 --request memory=600Mi")).WaitOutput("place 1 of 4")
	quitter.Signal(syscall.SIGINT)
	agenttest.WantExit(t, quitter, 130)
	awaitQueue(t, a, "urgent", "large", "small")

	a.Signal(syscall.SIGKILL)
	a.Wait()
	a = agenttest.Start(t, n)
	awaitQueue(t, a, "urgent", "large", "small")
	agenttest.WantText(t, n.Run(node.Cmd("evictd", "status")), "WAITING", "default/large")
	names, jobs := []string{"first", "urgent", "large", "small"}, []*nodetest.Process{first, urgent, large, small}
	for i, job := range jobs {
		job.WaitOutput("running")
		awaitQueue(t, a, names[i+1:]...)
		n.WriteFile("/run/"+names[i], "")
		agenttest.WantExit(t, job, 0)
	}
}

// The outer job cannot end before the inner one, for which there is no room beside its request.
func TestJobWithinAJobGoesFirst(t *testing.T) {
	a := agenttest.Start(t, nodetest.New(t, node.Config{Memory: 1024 * node.MiB}))
	n := a.Node
	outer := n.Start(node.Shell(`exec evictd run --strict --wait --name outer --request memory=700Mi -- sh -c '
		echo running; until [ -e /run/cue ]; do sleep 0.05; done
		evictd run --strict --wait --name inner --request memory=400Mi -- hog --exit --memory 300Mi'`).As(user)).WaitOutput("running")
	next := n.Start(until("next", "--wait --request memory=700Mi")).WaitOutput("place 1 of 1")
	n.WriteFile("/run/cue", "")
	agenttest.WantExit(t, outer, 0)
	next.WaitOutput("running")
}

func TestJobWithinAJobDoesNotWaitForItsParentsMemory(t *testing.T) {
	a := agenttest.Start(t, nodetest.New(t, node.Config{Memory: 768 * node.MiB}))
	outer := a.Node.Start(node.Shell(`exec evictd run --strict --wait --name outer -- sh -c '
		hog --memory 250Mi & until [ -e /run/cue ]; do sleep 0.05; done
		evictd run --strict --wait=10s --name inner --request memory=500Mi -- true; status=$?
		kill $!; exit $status'`).As(user)).WaitOutput("holding")
	a.Node.WriteFile("/run/cue", "")
	agenttest.WantExit(t, outer, 0)
}
