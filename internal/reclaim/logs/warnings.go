package logs

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/evictd/evictd/internal/runtime"
	"github.com/evictd/evictd/internal/sys/logtrim"
)

// What can fail to be done to a log.
const (
	trimming = "trim"
	copying  = `keep "docker logs" up to date with`
)

type failure struct {
	at             time.Time
	doing, warning string
}

// noteOutcome ignores a success, since a failure lapses by itself.
func (t *Trimmer) noteOutcome(log runtime.ContainerLog, doing string, err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	maps.DeleteFunc(t.failures, func(_ logtrim.Log, f failure) bool { return f.lapsed() })
	if err != nil {
		t.failures[log.Log] = failure{time.Now(), doing, fmt.Sprintf("cannot %s the log of %s: %v", doing, log.Pod, err)}
	}
}

// lapsed leaves time for the next attempt, so that the warning of a failure that lasts does not come and go.
func (f failure) lapsed() bool { return time.Since(f.at) > 2*failurePause }

// rests reports whether a trim of the log has just failed. A copy that fails is no reason, as it may need the room.
func (t *Trimmer) rests(log logtrim.Log) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	f := t.failures[log]
	return f.doing == trimming && time.Since(f.at) < failurePause
}

// checkWritable finds a data root that the unit's sandbox does not open, before there is any pressure.
func (t *Trimmer) checkWritable() {
	var readOnly []string
	for _, daemon := range t.Daemons {
		if root := daemon.Status().Layout.Root; root != "" && errors.Is(unix.Access(root, unix.W_OK), unix.EROFS) {
			readOnly = append(readOnly, fmt.Sprintf("no log in %s can be trimmed, as it is read-only to the agent; under systemd, add it to the unit's ReadWritePaths=", root))
		}
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.readOnly = readOnly
}

// Warnings names what fails.
func (t *Trimmer) Warnings() (warnings []string) {
	enabled := t.Enabled()
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, f := range t.failures {
		if !f.lapsed() {
			warnings = append(warnings, f.warning)
		}
	}
	if slices.Sort(warnings); enabled {
		warnings = append(warnings, t.readOnly...)
	}
	return warnings
}
