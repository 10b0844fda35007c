package runtime

// LogLister lists the log files of a daemon's containers.
type LogLister any
