package agent

import (
	"context"

	"github.com/evictd/evictd/admission"
	"github.com/evictd/evictd/internal/admit"
	"github.com/evictd/evictd/pod"
)

// nriJudge implements [cri.Judge].
type nriJudge struct{ agent *agent }

// Admit fails open, as the runtime does when the agent is down.
func (j nriJudge) Admit(ctx context.Context, sandbox string, candidate admission.Candidate) admission.Verdict {
	answer, err := j.agent.Apply(ctx, admit.Application{Candidate: candidate, ID: sandbox, Reserve: true, Existing: !candidate.Sandbox})
	if err != nil {
		j.agent.Log.Warn("admitting a pod without a verdict", "pod", shortened(candidate.String()), "error", err)
		return admission.Verdict{Admit: true}
	}
	return answer.Verdict
}

func (j nriJudge) DefaultMemoryLimit(p pod.Pod) int64 {
	if j.agent.current.Load().policy.DryRun {
		return 0
	}
	return j.agent.rules().Review(admission.Candidate{Pod: p}, namespaceOf(p), admission.Holdings{}).Pod.Limits.Memory
}

func (j nriJudge) Release(sandbox string) { j.agent.book.Release(sandbox) }
