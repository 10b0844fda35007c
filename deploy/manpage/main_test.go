package main

import (
	"regexp"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/evictd/evictd/internal/cli"
)

// markup is roff's requests and changes of font, and the backquotes of a flag's usage.
var markup = regexp.MustCompile("(?m)^\\.\\w+$|\\\\f[BIRP]|\\\\&|`")

func words(text string) string {
	return strings.Join(strings.Fields(markup.ReplaceAllString(text, "")), " ")
}

func generated(t *testing.T) string {
	t.Helper()
	text, err := page(cli.NewRootCommand(), "1.0")
	if err != nil {
		t.Fatal(err)
	}
	return text
}

func TestPageHasAllThatTheHelpSays(t *testing.T) {
	text, root := generated(t), cli.NewRootCommand()
	agent, _, _ := strings.Cut(text, ".SH COMMANDS\n")
	for _, cmd := range append([]*cobra.Command{root}, root.Commands()...) {
		_, section, present := strings.Cut(text, ".SS "+cmd.Name()+"\n")
		section, _, _ = strings.Cut(section, ".SS ")
		if cmd.Hidden {
			if present {
				t.Errorf("the page has the hidden command %s", cmd.Name())
			}
			continue
		}
		if cmd == root || strings.Contains(section, "It takes the agent's options.") {
			section += agent
		}
		facts := []string{cmd.Use, cmd.Long, cmd.Example}
		cmd.Flags().VisitAll(func(flag *pflag.Flag) {
			if !flag.Hidden {
				facts = append(facts, "--"+flag.Name, flag.Usage)
				if flag.DefValue != "false" && flag.DefValue != "[]" {
					facts = append(facts, flag.DefValue)
				}
			}
		})
		for _, sub := range cmd.Commands() {
			if cmd != root {
				facts = append(facts, sub.CommandPath())
			}
		}
		for _, fact := range facts {
			if !strings.Contains(words(section), words(fact)) {
				t.Errorf("%s: the page lacks %q", cmd.Name(), fact)
			}
		}
	}
	for _, heading := range []string{"NAME", "EXIT STATUS", "ENVIRONMENT", "FILES", "SEE ALSO"} {
		if count := strings.Count(text, ".SH "+heading+"\n"); count != 1 {
			t.Errorf("the page has %d sections %s", count, heading)
		}
	}
}

func TestPageIsDatedByTheSource(t *testing.T) {
	t.Setenv("SOURCE_DATE_EPOCH", "1000000000")
	if text := generated(t); text != generated(t) || !strings.Contains(text, `"Sep 2001" "evictd 1.0"`) {
		t.Errorf("the page varies, or has another date:\n%.200s", text)
	}
}
