package daemons

import (
	"fmt"
	"strings"
	"testing"

	"github.com/evictd/evictd/test/node/nodetest"
)

// Gone is the state of a container that does not exist.
const Gone = "gone"

func waitState(t testing.TB, container, want string, state func(string) string) {
	t.Helper()
	nodetest.Eventually(t, func() error {
		if got := state(container); got != want {
			return fmt.Errorf("%s is %s, want %s", container, got, want)
		}
		return nil
	})
}

func waitOutput(t testing.TB, container, text string, read func() (string, error)) {
	t.Helper()
	nodetest.Eventually(t, func() error {
		output, err := read()
		if err == nil && !strings.Contains(output, text) {
			err = fmt.Errorf("%s has not printed %q, but:\n%s", container, text, output)
		}
		return err
	})
}
