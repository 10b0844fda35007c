package job

import (
	"os"
	"syscall"
)

// The child reports its pod's UID, or one of these if the job is to go back to the queue.
const (
	reportNotYet = "not-yet"
	reportFailed = "failed"
)

// join makes this process a pod and then the command. It returns only if it cannot.
func (o *Order) join() error {
	if err := o.enterPod(); err != nil {
		return err
	}
	_ = syscall.Close(o.report)
	return execCommand(o.Command)
}

func (o *Order) startRequest() object {
	return o.open(nil).text("ticket", o.ticket).toggle("cleanup", o.Cleanup).close()
}

func (o *Order) enterPod() error {
	// If the parent has gone, the command runs all the same.
	report := func(text string) { _, _ = syscall.Write(o.report, []byte(text)) }
	started, err := newClient(o.Socket).post("/v1/pods", o.startRequest())
	verdict, pod := started.member("verdict"), started.member("pod")
	switch queued := o.ticket != ""; {
	case queued && unreachable(err) && !o.lastTry:
		report(reportFailed)
		return errFailure
	case queued && err == nil && pod == nil: // The queue says why, and whether for good.
		report(reportNotYet)
		return errRejected
	case unavailable(err) && !o.Strict:
		warn("warning: running the command unguarded: " + err.Error())
		return nil
	case err != nil:
		return err
	case pod == nil:
		warn(describe(verdict) + pressureAdvice(verdict.member("reason").text()))
		return errRejected
	case verdict.member("message") != nil:
		warn("warning: " + describe(verdict))
	}
	report(pod.member("uid").text())

	if warning := pod.member("warning"); warning != nil {
		warn("warning: " + trimEnd(warning.text()))
		return nil
	}
	scratch := pod.member("scratch").text()
	if err = syscall.Access(scratch, mayWrite|mayExecute); err == nil {
		return os.Setenv("TMPDIR", scratch)
	}
	warn("warning: leaving TMPDIR as it is, since you cannot use " + scratch + ": " + err.Error())
	return nil
}

func describe(verdict value) string {
	return DescribeVerdict(verdict.member("admit").isTrue(), verdict.member("message").text())
}

// DescribeVerdict puts admission's verdict in a sentence.
func DescribeVerdict(admit bool, message string) string {
	switch message = trimEnd(message); {
	case !admit:
		return "Pod was rejected: " + message
	case message != "":
		return "Pod was admitted, since this is a dry run: " + message
	default:
		return "Pod was admitted."
	}
}

// pressureAdvice says what a user can do about a rejection for pressure.
func pressureAdvice(condition string) string {
	const when = ` "evictd status" shows what it takes to clear, and --wait queues until the pod fits.`
	switch condition {
	case "MemoryPressure":
		return when + " Under memory pressure alone, a pod with --request memory=SIZE is admitted."
	case "DiskPressure":
		return when + " A job that makes room can run with --cleanup."
	case "PIDPressure":
		return when
	default:
		return ""
	}
}
