package agent

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/coreos/go-systemd/v22/daemon"

	"github.com/evictd/evictd/internal/controller"
)

// notifySystemd reports readiness and feeds the watchdog after Steps, so that the watchdog fires
// when the loop stops; see sd_notify(3). Outside a unit it does nothing.
func notifySystemd(ctx context.Context, loop *controller.Controller) {
	// A notification that is lost shows as a missed deadline, in systemd's own log.
	notify := func(state string) { _, _ = daemon.SdNotify(false, state) }
	watchdog, _ := daemon.SdWatchdogEnabled(false)
	var fed time.Time
	var status string
	loop.Stepped.Serve(ctx, func() {
		snapshot := loop.Snapshot()
		conditions := make([]string, len(snapshot.Decision.Conditions))
		for i, condition := range snapshot.Decision.Conditions {
			conditions[i] = fmt.Sprintf("%s=%s", condition.Type, condition.Status)
		}
		if line := strings.Join(conditions, " "); snapshot.Ready && line != status {
			status = line
			notify(daemon.SdNotifyReady + "\nSTATUS=" + line)
		}
		if watchdog > 0 && time.Since(fed) >= watchdog/8 {
			fed = time.Now()
			notify(daemon.SdNotifyWatchdog)
		}
	})
	notify(daemon.SdNotifyStopping)
}
