package main

import (
	"errors"
	"strings"
	"testing"

	"github.com/spf13/cobra"
)

// askCobra answers as a real program would, so that a change in cobra's layout shows here.
func askCobra(args ...string) (string, error) {
	nothing := func(*cobra.Command, []string) {}
	root := &cobra.Command{Use: "evictd", Long: "First.\n\n.hidden files", Example: "  evictd --hard 'a<1'", Run: nothing}
	root.Flags().String("state-dir", "/var/lib", "a `directory`\nof two lines")
	run := &cobra.Command{Use: "run -- COMMAND", Short: "Run it", Run: nothing}
	run.Flags().BoolP("strict", "s", false, `fail on \n`)
	check := &cobra.Command{Use: "check", Short: "Check it", Run: nothing}
	check.Flags().AddFlag(root.Flags().Lookup("state-dir"))
	check.Flags().Bool("json", false, "as JSON")
	root.AddCommand(run, check, &cobra.Command{Use: "secret", Hidden: true, Run: nothing})
	var out strings.Builder
	root.SetOut(&out)
	root.SetArgs(args)
	err := root.Execute()
	return out.String(), err
}

func TestPageHasEveryCommandAndFlag(t *testing.T) {
	text, err := page("1.0", askCobra)
	if err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{
		".PP\nFirst.\n.PP\n\\&.hidden files\n",
		`evictd \-\-hard \(aqa<1\(aq`,
		`\fB\-\-state\-dir directory\fR` + "\na directory of two lines (default \"/var/lib\")\n",
		".SS run\n.EX\nevictd run \\-\\- COMMAND [flags]\n.EE\n.PP\nRun it\n",
		`\fB\-s, \-\-strict\fR` + "\nfail on \\en\n",
		"Check it\n.PP\nIt takes the agent's options.\n.TP\n\\fB\\-\\-json\\fR\nas JSON\n.SS",
		`\fBzsh\fR`,
	} {
		if !strings.Contains(text, want) {
			t.Errorf("the page lacks %q:\n%s", want, text)
		}
	}
	if strings.Contains(text, "secret") || strings.Contains(text, `\-\-help`) || strings.Contains(text, ".SS help") {
		t.Errorf("the page has a hidden command, or the help's own:\n%s", text)
	}
}

func TestPageFailsWithASubcommand(t *testing.T) {
	broken := errors.New("broken")
	_, err := page("1.0", func(args ...string) (string, error) {
		if args[0] == "run" {
			return "", broken
		}
		return askCobra(args...)
	})
	if !errors.Is(err, broken) {
		t.Errorf("got %v, want the subcommand's error", err)
	}
}
