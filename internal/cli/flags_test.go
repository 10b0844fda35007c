package cli

import (
	"errors"
	"strings"
	"testing"
)

func TestUsageErrorsPointTheWay(t *testing.T) {
	for words, want := range map[string]string{
		"stauts":              `unknown command "stauts"; did you mean "status"?`,
		"status now":          `unexpected argument "now"; see "evictd status --help"`,
		"status --sokcet=a":   `unknown flag: --sokcet; did you mean "--socket"?`,
		"status --everything": `unknown flag: --everything; see "evictd status --help"`,
		"version -o yaml":     `invalid argument "yaml" for "-o, --output" flag: it must be text or json; see "evictd version --help"`,
	} {
		root := NewRootCommand()
		args := strings.Fields(words)
		// Parsed but never run, so that no mistake here can start an agent.
		cmd, rest, _ := root.Find(args)
		err := cmd.ParseFlags(rest)
		if err != nil {
			err = cmd.FlagErrorFunc()(cmd, err)
		} else {
			err = cmd.ValidateArgs(cmd.Flags().Args())
		}
		if _, ok := errors.AsType[usageError](err); !ok || err.Error() != want {
			t.Errorf("%s: got %v, want the usage error %s", words, err, want)
		}
	}
}
