package agent

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/coreos/go-systemd/v22/daemon"
)

// serviceManager tells systemd how the agent is doing. Outside a unit it does nothing.
type serviceManager struct {
	// turns comes from the loop, so the watchdog starves when the loop stops.
	turns chan *view
}

func newServiceManager() *serviceManager { return &serviceManager{turns: make(chan *view, 1)} }

// turned never waits, as a write to a stalled systemd would.
func (m *serviceManager) turned(v *view) {
	select {
	case m.turns <- v:
	default:
	}
}

func (m *serviceManager) run(ctx context.Context) {
	// A notification that is lost shows as a missed deadline, in systemd's own log.
	notify := func(state string) { _, _ = daemon.SdNotify(false, state) }
	watchdog, _ := daemon.SdWatchdogEnabled(false)
	var fed time.Time
	var told string
	for {
		select {
		case <-ctx.Done():
			notify(daemon.SdNotifyStopping)
			return
		case v := <-m.turns:
			if line := statusLine(v); v.ready && line != told {
				told = line
				notify(daemon.SdNotifyReady + "\nSTATUS=" + line)
			}
			if watchdog > 0 && time.Since(fed) >= watchdog/8 {
				fed = time.Now()
				notify(daemon.SdNotifyWatchdog)
			}
		}
	}
}

func statusLine(v *view) string {
	parts := make([]string, len(v.decision.Conditions))
	for i, condition := range v.decision.Conditions {
		parts[i] = fmt.Sprintf("%s=%s", condition.Type, condition.Status)
	}
	return strings.Join(parts, " ")
}
