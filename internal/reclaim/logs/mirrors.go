package logs

import (
	"time"

	"github.com/evictd/evictd/internal/runtime"
	"github.com/evictd/evictd/internal/sys/wait"
)

// mirrorRetry is the pause after a mirror has failed, as it does while the disk is full.
const mirrorRetry = time.Second

// resumeMirrors takes over those of an earlier agent, even if trimming has since been turned off. Otherwise
// "docker logs" would show no line from now on.
func (t *Trimmer) resumeMirrors(daemon *runtime.Instance) {
	for pause := wait.Backoff(100*time.Millisecond, failurePause); wait.Sleep(t.life, pause()) == nil; {
		if _, dryRun := t.Settings(); dryRun || daemon.Status().Err != nil {
			continue
		}
		logs, err := list(t.life, daemon)
		for _, log := range logs {
			t.keepMirror(log)
		}
		if err == nil {
			return
		}
	}
}

// keepMirror keeps the log's copy up to date from now on, if it has one.
func (t *Trimmer) keepMirror(log runtime.ContainerLog) {
	if mirrored, _ := log.Mirrored(); !mirrored { // A trim reports a log that cannot be read.
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	_, running := t.mirrors[log.Log]
	if t.mirrors[log.Log] = true; running {
		return
	}
	t.Spawn(func() {
		for t.mirrorIsDue(log) {
			for err := log.Mirror(t.life); err != nil && wait.Sleep(t.life, mirrorRetry) == nil; err = log.Mirror(t.life) {
				t.noteOutcome(log, copying, err)
			}
		}
	})
}

// mirrorIsDue holds once after each trim, which may begin a mirror just as the one before it ends.
func (t *Trimmer) mirrorIsDue(log runtime.ContainerLog) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	due := t.mirrors[log.Log]
	if t.mirrors[log.Log] = false; !due {
		delete(t.mirrors, log.Log)
	}
	return due
}
