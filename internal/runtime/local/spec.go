package local

import (
	"cmp"
	"fmt"
	"net/http"
	"path/filepath"
	"regexp"
	"time"

	"github.com/evictd/evictd/internal/sys/apierror"
	"github.com/evictd/evictd/pod"
)

const (
	maxName    = 253
	maxCharged = 32
	maxGrace   = 24 * time.Hour
	// minMemoryLimit is below what any program needs to start, and catches "--limit memory=512".
	minMemoryLimit = 4 << 20
)

// Ways in which a request can be at fault.
var (
	ErrInvalid  = apierror.New(http.StatusBadRequest, "invalid pod")
	ErrConflict = apierror.New(http.StatusConflict, "cannot start the pod")
)

var validName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._-]*$`)

// Spec is what "evictd run" asks for.
type Spec struct {
	Name        string        `json:"name"`
	Namespace   string        `json:"namespace"`
	Priority    int32         `json:"priority"`
	Requests    pod.Resources `json:"requests"`
	Limits      pod.Resources `json:"limits"`
	GracePeriod time.Duration `json:"gracePeriodNanoseconds"`
	// Charge lists directories by absolute paths that have no link in them.
	Charge []string `json:"charge,omitempty"`
	// SharesName allows another running pod of the name. Queued jobs are sized by their names.
	SharesName bool `json:"-"`
}

// Validate returns an ErrInvalid that names the flag at fault, or nil.
func (s Spec) Validate() error {
	invalid := func(format string, args ...any) error {
		return fmt.Errorf("%w: %s", ErrInvalid, fmt.Sprintf(format, args...))
	}
	for _, name := range [][2]string{{"--name", s.Name}, {"--namespace", s.Namespace}} {
		if len(name[1]) > maxName || !validName.MatchString(name[1]) {
			return invalid("%s %.80q: use up to 253 letters, digits, '.', '_' and '-', starting with a letter or digit", name[0], name[1])
		}
	}
	overLimit := func(request, limit int64) bool { return limit > 0 && request > limit }
	switch {
	case min(s.Requests.Memory, s.Requests.EphemeralStorage, s.Limits.Memory, s.Limits.EphemeralStorage) < 0:
		return invalid("--request and --limit cannot be negative")
	case overLimit(s.Requests.Memory, s.Limits.Memory):
		return invalid("--request: memory is above its --limit")
	case overLimit(s.Requests.EphemeralStorage, s.Limits.EphemeralStorage):
		return invalid("--request: ephemeral-storage is above its --limit")
	case s.Limits.Memory > 0 && s.Limits.Memory < minMemoryLimit:
		return invalid("--limit: memory is %d bytes, and the least is 4Mi", s.Limits.Memory)
	case s.GracePeriod < 0 || s.GracePeriod > maxGrace:
		return invalid("--grace-period %s: it must be from 0s to %s", s.GracePeriod, maxGrace)
	case len(s.Charge) > maxCharged:
		return invalid("--charge: %d directories, and the limit is %d", len(s.Charge), maxCharged)
	}
	for _, directory := range s.Charge {
		if !filepath.IsAbs(directory) || filepath.Clean(directory) != directory {
			return invalid("--charge %.200q: the path is not absolute and clean", directory)
		}
	}
	return nil
}

// Pod returns the pod that the spec describes, with no UID yet. As in Kubernetes,
// a limit with no request is also the request.
func (s Spec) Pod() pod.Pod {
	requests := s.Requests
	requests.Memory = cmp.Or(requests.Memory, s.Limits.Memory)
	requests.EphemeralStorage = cmp.Or(requests.EphemeralStorage, s.Limits.EphemeralStorage)
	return pod.Pod{
		Ref: pod.Ref{Name: s.Name, Namespace: s.Namespace}, Runtime: Name, Priority: s.Priority,
		QoS: pod.MemoryQoS(requests, s.Limits), Requests: requests, Limits: s.Limits, GracePeriod: s.GracePeriod,
	}
}
