package kubelet

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"time"

	"golang.org/x/sys/unix"

	"github.com/evictd/evictd/internal/sys/wait"
)

const (
	// askTimeout covers the API server and the kubelet together.
	askTimeout = 5 * time.Second
	// restartInterval is how soon a new kubelet is noticed.
	restartInterval = 2 * time.Second
	// While the settings are in doubt, the pause between two looks doubles up to this.
	longestRetry = 5 * time.Minute
)

// Finder looks for one node's kubelet.
type Finder struct {
	// Proc is where procfs is mounted.
	Proc     string
	NodeName string
	// Ask fetches /configz. It may trust the certificate, which is in DER or nil.
	Ask func(ctx context.Context, certificate []byte) (*File, error)
}

// Look finds the kubelet once.
func (f Finder) Look(ctx context.Context) Findings {
	found, _ := f.look(ctx, func(Findings) {})
	return found
}

// look shows what the host alone can tell to early, if that is exact, before it asks anybody.
func (f Finder) look(ctx context.Context, early func(Findings)) (found Findings, p *process) {
	p, errStartup := findProcess(f.Proc, f.NodeName)
	if p != nil {
		found.RootDir = p.rootDir()
		found.Startup, errStartup = p.startup()
	}
	if found.exact() {
		early(found)
	}
	ctx, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()
	var errConfigz error
	switch found.Configz, errConfigz = f.Ask(ctx, certificate(p)); {
	case found.exact():
	case errStartup == nil:
		found.Trouble = fmt.Sprintf("%s hides its flags, and %v", p, errConfigz)
	default:
		found.Trouble = fmt.Sprintf("%v, and %v", errStartup, errConfigz)
	}
	return found, p
}

// Follow reports the findings of each look, until the context ends. It looks again when the kubelet
// has restarted, when it is told to, and for as long as it is in doubt. Otherwise it asks nobody.
// rootDir returns the agent's name for the kubelet's directory.
func (f Finder) Follow(ctx context.Context, rootDir func() string, again wait.Signal, report func(Findings)) {
	last := Findings{Pending: true}
	update := func(found Findings) {
		if ctx.Err() == nil {
			last = found
			report(found)
		}
	}
	backoff := wait.Backoff(restartInterval, longestRetry)
	for ctx.Err() == nil {
		socket := socketStamp(rootDir())
		found, p := f.look(ctx, func(early Findings) {
			if last.Pending {
				early.Early = true
				update(early)
			}
		})
		update(found.over(last))

		var retry <-chan time.Time
		if !found.exact() {
			retry = time.After(backoff())
		}
		if await(ctx, again, retry, func() bool { return p != nil && !p.alive() || socketStamp(rootDir()) != socket }) {
			backoff = wait.Backoff(restartInterval, longestRetry)
		}
	}
}

// await returns when another look is due, and reports whether that is for a restart.
func await(ctx context.Context, again wait.Signal, retry <-chan time.Time, restarted func() bool) bool {
	ticker := time.NewTicker(restartInterval)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
			if restarted() {
				return true
			}
			continue
		case <-ctx.Done():
		case <-again:
		case <-retry:
		}
		return false
	}
}

// over keeps what was known of a kubelet that has stopped, or has yet to answer: it mostly comes back the same.
func (f Findings) over(last Findings) Findings {
	if !f.exact() && (last.exact() || f.Startup == nil) {
		f.Configz, f.Startup = last.Configz, last.Startup
	}
	f.RootDir, f.FormerConfigz = cmp.Or(f.RootDir, last.RootDir), cmp.Or(last.Configz, last.FormerConfigz)
	return f
}

// stamp tells one file from the next that has its name. It is zero for none.
type stamp struct {
	inode   uint64
	changed unix.Timespec
}

// socketStamp changes with each start of the kubelet, even of one whose process cannot be seen.
func socketStamp(rootDir string) stamp {
	var stat unix.Stat_t
	_ = unix.Stat(path.Join(rootDir, socketDir, "kubelet.sock"), &stat)
	return stamp{stat.Ino, stat.Mtim}
}
