package kube

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/evictd/evictd/internal/report"
	"github.com/evictd/evictd/internal/runtime"
	"github.com/evictd/evictd/internal/sys/wait"
)

const (
	// statusLook is how often the status is compared with the Node's, which takes no request.
	statusLook = 10 * time.Second
	// While the status keeps changing or cannot be written, the pause doubles from the first to the longest.
	firstStatusPause   = 250 * time.Millisecond
	longestStatusPause = 5 * time.Minute
	// farewellTimeout is how long a stopping agent tries to say so.
	farewellTimeout = time.Second
)

// statusReporter keeps the agent's status on the Node, and writes only on a change.
type statusReporter struct {
	client *client
	log    *slog.Logger
	due    wait.Signal
	// status returns false while there is nothing to say yet.
	status func() (report.Status, bool)
	// silent reports whether this is a dry run that must write nothing.
	silent func() bool
	// written is the last status that this process sent, or nil.
	written *report.Status
	// readiness belongs to the caller of stepped.
	readiness readiness

	mu sync.Mutex
	// shown is the Node's condition, and bootID what the kubelet says of this boot.
	shown  corev1.NodeCondition
	bootID string
	seen   bool
}

type readiness struct{ read, placed, checking bool }

// stepped has a change of readiness reported at once.
func (s *statusReporter) stepped(ready bool, misplaced error) {
	if now := (readiness{ready, misplaced == nil, errors.Is(misplaced, runtime.ErrNotSynced)}); s.readiness != now {
		s.readiness = now
		s.due.Send()
	}
}

// saw is given each version of the Node.
func (s *statusReporter) saw(node *corev1.Node) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.shown, s.bootID, s.seen = corev1.NodeCondition{}, node.Status.NodeInfo.BootID, true
	if i := slices.IndexFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool { return c.Type == report.StatusCondition }); i >= 0 {
		s.shown = node.Status.Conditions[i]
	}
	s.due.Send()
}

func (s *statusReporter) run(ctx context.Context) {
	backoff, failing := wait.Backoff(firstStatusPause, longestStatusPause), false
	for lastTried := time.Now(); s.due.Wait(ctx, statusLook) == nil; {
		tried, err := s.report(ctx)
		if !tried {
			continue
		}
		if err != nil && !failing && ctx.Err() == nil {
			s.log.Warn(`cannot tell the cluster how the agent is, so "evictd cluster nodes" is out of date`, "error", err)
		}
		if time.Since(lastTried) > longestStatusPause {
			backoff = wait.Backoff(firstStatusPause, longestStatusPause)
		}
		wait.Sleep(ctx, backoff())
		if failing, lastTried = err != nil, time.Now(); failing {
			s.due.Send()
		}
	}
	if s.written != nil && !s.silent() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), farewellTimeout)
		defer cancel()
		s.written.Stopped, s.written.NotReady = true, ""
		_ = s.write(ctx, *s.written) // A reader has other ways to tell.
	}
}

func (s *statusReporter) report(ctx context.Context) (tried bool, err error) {
	if s.silent() {
		// After a reload, the agent takes back its own word that it enforces.
		if tried = s.written != nil; tried {
			if err = s.client.removeStatus(ctx); err == nil {
				s.written = nil
			}
		}
		return tried, err
	}
	status, known := s.status()
	s.mu.Lock()
	shown, known := s.shown.Message, known && s.seen
	status.BootID = s.bootID
	s.mu.Unlock()
	// Each process writes once, so that a status is never older than its agent.
	if !known || s.written != nil && shown == status.Encode() {
		return false, nil
	}
	return true, s.write(ctx, status)
}

func (s *statusReporter) write(ctx context.Context, status report.Status) error {
	now := metav1.Now()
	condition := corev1.NodeCondition{
		Type: report.StatusCondition, Status: corev1.ConditionFalse, Reason: "EvictdIsEnforcing", Message: status.Encode(),
		LastHeartbeatTime: now, LastTransitionTime: now,
	}
	switch {
	case status.Stopped:
		condition.Reason = "EvictdHasStopped"
	case status.NotReady != "":
		condition.Status, condition.Reason = corev1.ConditionTrue, "EvictdIsNotReady"
	case status.DryRun:
		condition.Reason = "EvictdIsInDryRun"
	}
	s.mu.Lock()
	if s.shown.Status == condition.Status {
		condition.LastTransitionTime = s.shown.LastTransitionTime
	}
	s.mu.Unlock()
	if err := s.client.patchConditions(ctx, []corev1.NodeCondition{condition}); err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.shown, s.written = condition, &status
	return nil
}

var statusDeletion = object{"type": report.StatusCondition, "$patch": "delete"}

func (c *client) removeStatus(ctx context.Context) error {
	return c.patchConditions(ctx, []object{statusDeletion})
}

// WithdrawStatus removes all that a dry run puts on a Node.
func WithdrawStatus(ctx context.Context, kubeconfig, nodeName string) error {
	c, err := newClient(kubeconfig, nodeName)
	if err != nil {
		return err
	}
	return c.removeStatus(ctx)
}

// standing names no pod, as more people may read Nodes than every namespace.
func (r *Runtime) standing() (report.Status, bool) {
	status, known := r.env.Standing()
	var names []string
	r.mu.Lock()
	for _, p := range r.pods {
		names = append(names, p.pod.String())
	}
	r.mu.Unlock()
	// One name may be the start of another.
	slices.SortFunc(names, func(a, b string) int { return len(b) - len(a) })
	withoutNames := func(text string) string {
		for _, name := range names {
			text = strings.ReplaceAll(text, name, "a pod")
		}
		return text
	}
	status.NotReady = withoutNames(status.NotReady)
	for i, warning := range status.Warnings {
		status.Warnings[i] = withoutNames(warning)
	}
	slices.Sort(status.Warnings)
	status.Warnings = slices.Compact(status.Warnings)
	return status, known
}
