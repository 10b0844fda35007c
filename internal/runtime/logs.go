package runtime

import (
	"context"

	"github.com/evictd/evictd/internal/sys/logtrim"
	"github.com/evictd/evictd/pod"
)

// LogLister lists the log files of a daemon's containers, whether they run or have ended.
type LogLister interface {
	// Logs returns those of the running containers even with an error, since the daemon may be what has failed.
	Logs(ctx context.Context) ([]ContainerLog, error)
}

// ContainerLog is where a container's log is, if it has one of that format.
type ContainerLog struct {
	logtrim.Log
	// Pod has the container's ID for a UID if it does not run.
	Pod pod.Ref
}
