package config

import (
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"
)

const (
	referencePage  = "../../docs/configuration.md"
	referenceBegin = "<!-- make settings-reference: begin -->\n"
	referenceEnd   = "<!-- make settings-reference: end -->\n"
)

var updateReference = flag.Bool("update-reference", false, "rewrite the table of settings in "+referencePage)

func TestSettingsReferenceIsCurrent(t *testing.T) {
	page, err := os.ReadFile(referencePage)
	must(t, err)
	before, rest, _ := strings.Cut(string(page), referenceBegin)
	got, after, found := strings.Cut(rest, referenceEnd)
	if !found {
		t.Fatalf("%s lacks %q or %q", referencePage, referenceBegin, referenceEnd)
	}
	want := "\n" + referenceTable() + "\n"
	if *updateReference {
		must(t, os.WriteFile(referencePage, []byte(before+referenceBegin+want+referenceEnd+after), 0o644))
	} else if got != want {
		t.Errorf("the table of settings in %s is stale; run \"make settings-reference\"", referencePage)
	}
}

// referenceTable renders the settings in Markdown, with root's defaults.
func referenceTable() string {
	var table strings.Builder
	table.WriteString("| Field and flag | Default | Runtime | Restart | Meaning |\n|---|---|---|---|---|\n")
	for _, f := range newLoader(0).fields {
		name, initial, restart := "`"+f.name+"`", "", ""
		if f.flag != "" {
			name += "<br>`--" + f.flag + "`"
		}
		if f.initial != "" {
			initial = "`" + f.initial + "`"
		}
		if f.restart {
			restart = "yes"
		}
		// Backquotes only mark the word that --help shows as the flag's argument.
		help := strings.NewReplacer("`", "", "|", `\|`).Replace(f.help)
		fmt.Fprintf(&table, "| %s | %s | %s | %s | %s |\n", name, initial, strings.Join(f.readBy, ", "), restart, strings.ToUpper(help[:1])+help[1:])
	}
	return table.String()
}
