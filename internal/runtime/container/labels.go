package container

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/evictd/evictd/internal/runtime"
	"github.com/evictd/evictd/internal/sys/document"
	"github.com/evictd/evictd/internal/sys/quantity"
	"github.com/evictd/evictd/pod"
)

// DefaultGrace is the grace of a pod whose daemon knows of none.
const DefaultGrace = 30 * time.Second

// LabelPrefix begins each label that the agent reads.
const LabelPrefix = "evictd/"

const (
	labelPriority   = LabelPrefix + "priority"
	labelMemory     = LabelPrefix + "request.memory"
	labelStorage    = LabelPrefix + "request.ephemeral-storage"
	labelLimit      = LabelPrefix + "limit.ephemeral-storage"
	labelGrace      = LabelPrefix + "grace-period"
	labelProtected  = LabelPrefix + "protected"
	labelDisposable = LabelPrefix + "disposable"
	labelPausable   = LabelPrefix + "pausable"
)

var knownLabels = []string{labelPriority, labelMemory, labelStorage, labelLimit, labelGrace, labelProtected, labelDisposable, labelPausable}

// AdviceBy returns the advice for pods that are set up by "label" or by "annotation".
func AdviceBy(kind string) runtime.Advice {
	prefix := "the " + kind + " " + LabelPrefix
	return runtime.Advice{Request: prefix + "request.%s=%dMi", Priority: prefix + "priority=%d", Protection: prefix + "protected=true"}
}

// Merged returns both maps as one. A label overrides an annotation.
func Merged(annotations, labels map[string]string) map[string]string {
	all := make(map[string]string, len(annotations)+len(labels))
	maps.Copy(all, annotations)
	maps.Copy(all, labels)
	return all
}

// OwnedByKubelet reports whether the labels or annotations are those that a kubelet
// gives to its sandboxes and containers.
func OwnedByKubelet(labels map[string]string) bool {
	return labels["io.kubernetes.pod.uid"] != "" || labels["kubernetes.io/config.source"] != ""
}

// Describe reads a pod's labels, and returns it without a UID or runtime. A label that
// cannot be read may have been meant to save the pod, which is therefore protected.
// [TreatmentOf] adds the rules.
func Describe(found Found) (described pod.Pod, err error) {
	described = pod.Pod{
		Ref: pod.Ref{Name: found.Name, Namespace: found.Namespace}, Requests: found.Requests, Limits: found.Limits,
		GracePeriod: found.Grace, Terminating: found.Terminating, HostPorts: found.HostPorts,
	}
	// As in Kubernetes, a limit stands in for a missing request.
	described.Requests.Memory = cmp.Or(found.Requests.Memory, found.Limits.Memory)
	for _, key := range slices.Sorted(maps.Keys(found.Labels)) {
		if !strings.HasPrefix(key, LabelPrefix) {
			continue
		}
		if cause := readLabel(&described, key, strings.TrimSpace(found.Labels[key])); cause != nil {
			err = errors.Join(err, fmt.Errorf("label %.80q: %w", key, cause))
		}
	}
	described.QoS = pod.MemoryQoS(described.Requests, described.Limits)
	described.Protected = described.Protected || found.Protected || err != nil
	return described, err
}

func readLabel(into *pod.Pod, key, value string) (err error) {
	switch key {
	case labelPriority:
		priority, err := strconv.ParseInt(value, 10, 32)
		if err != nil {
			return fmt.Errorf("%.80q is not a whole number of 32 bits", value)
		}
		into.Priority = int32(priority)
	case labelMemory:
		into.Requests.Memory, err = quantity.Bytes(value)
	case labelStorage:
		into.Requests.EphemeralStorage, err = quantity.Bytes(value)
	case labelLimit:
		into.Limits.EphemeralStorage, err = quantity.Bytes(value)
	case labelGrace:
		if into.GracePeriod, err = time.ParseDuration(value); err != nil || into.GracePeriod < 0 {
			return fmt.Errorf("%.80q is not a duration such as 30s", value)
		}
	case labelProtected:
		into.Protected, err = readSwitch(value)
	case labelDisposable, labelPausable:
		_, err = readSwitch(value)
	default:
		err = fmt.Errorf("unknown; %s", document.Suggest(key, knownLabels))
	}
	return err
}

// readSwitch takes a bare label, as from "--label evictd/protected", to be true.
func readSwitch(value string) (bool, error) { return document.Bool(cmp.Or(value, "true")) }

// Patterns mark containers as disposable. Each is a [path.Match] pattern for a name, or
// LABEL=PATTERN for a label's value.
type Patterns []string

func (p Patterns) match(found Found) bool {
	return slices.ContainsFunc(p, func(pattern string) bool {
		subject, present := found.Name, true
		if key, rest, isLabel := strings.Cut(pattern, "="); isLabel {
			pattern = rest
			subject, present = found.Labels[key]
		}
		matched, _ := path.Match(pattern, subject) // The settings hold no bad pattern.
		return present && matched
	})
}
