package job

import (
	"errors"
	"os"
	"strconv"

	"github.com/evictd/evictd/internal/sys/plaintext"
)

// exitError ends the program with a status and no further message.
type exitError int

// 75 is EX_TEMPFAIL. The last three are how a shell reports a command that could not be started, and SIGKILL.
const (
	errFailure       exitError = 1
	errRejected      exitError = 75
	errCannotExecute exitError = 126
	errNotFound      exitError = 127
	errEvicted       exitError = 137
)

func (e exitError) Error() string { return "exit status " + strconv.Itoa(int(e)) }

// statusOf prints an error that has not been explained yet.
func statusOf(err error) int {
	if status, ok := errors.AsType[exitError](err); ok {
		return int(status)
	}
	for _, line := range split(trimEnd(err.Error()), "\n") {
		warn(line)
	}
	return int(errFailure)
}

func warn(text string) { _, _ = os.Stderr.WriteString("evictd: " + plaintext.Printable(text) + "\n") }
