package job

import (
	"strconv"
	"time"

	"github.com/evictd/evictd/internal/sys/plaintext"
)

// maxFailedStarts is how often a job whose turn has come goes back to the queue because the agent failed it.
const maxFailedStarts = 3

// job is one "evictd run".
type job struct {
	Order
	agent *client
	// waiter is nil for a job that does not queue.
	waiter *waiter
}

// run returns the exit status.
func (o *Order) run() int {
	if _, err := lookPath(o.Command[0]); err != nil {
		return statusOf(cannotRun(o.Command[0], err))
	}
	j := job{Order: *o, agent: newClient(o.Socket)}
	if j.Queues {
		j.waiter = newWaiter(o, j.agent)
	}
	return statusOf(j.attempts())
}

// attempts always ends with an error, if only for the exit status.
func (j *job) attempts() error {
	for attempt := 1; ; attempt++ {
		child, err := j.start()
		if err != nil {
			return err
		}
		if child.report == "" {
			return child.status
		}
		mayRetry := attempt <= j.retries && !child.interrupted
		ended, err := j.end(child.report, mayRetry && child.status != 0)
		if err != nil && child.status != 0 {
			warn("warning: cannot tell whether the pod was evicted: " + err.Error())
		}
		if paused := time.Duration(ended.member("pausedNanoseconds").number()); paused >= time.Second {
			warn("the job was paused for " + plaintext.Lapse(paused) + ", for want of memory")
		}
		evicted := ended.member("eviction")
		if evicted == nil {
			return child.status
		}
		signal := evicted.member("signal").text()
		warn("pod " + evicted.member("namespace").text() + "/" + evicted.member("name").text() + " was evicted (" + signal + "): " +
			trimEnd(evicted.member("message").text()))
		if !mayRetry || !worthRetrying(signal) {
			return errEvicted
		}
		warn("putting the job back in the queue, for retry " + strconv.Itoa(attempt) + " of " + strconv.Itoa(j.retries))
		j.waiter.requeue()
	}
}

// worthRetrying is false for a person's order and for the job's own limits, which would only end it again.
func worthRetrying(signal string) bool {
	switch signal {
	case "ephemeralpodfs.limit", "ephemeralcontainerfs.limit", "emptydirfs.limit", "manual":
		return false
	default:
		return true
	}
}

// start runs the command once, when its turn has come.
func (j *job) start() (child outcome, err error) {
	for failures := 0; ; {
		if j.waiter != nil {
			if j.ticket, err = j.waiter.awaitTurn(); err != nil {
				return child, err
			}
		}
		j.lastTry = failures >= maxFailedStarts
		switch child, err = j.supervise(); {
		case child.report != reportNotYet && child.report != reportFailed:
			return child, err
		case child.interrupted:
			return child, child.status
		case child.report == reportFailed:
			failures++
		}
		time.Sleep(outageRetry)
	}
}

// end reports the command's exit. If a retry hangs on the answer, it outwaits a restart of the agent.
func (j *job) end(uid string, patient bool) (value, error) {
	for began := time.Now(); ; time.Sleep(outageRetry) {
		ended, err := j.agent.post("/v1/pods/"+uid+"/end", nil)
		if !patient || !unreachable(err) || time.Since(began) > outageLimit {
			return ended, err
		}
	}
}
