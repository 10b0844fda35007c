// Command manpage prints evictd(8), which cobra generates from the commands. It is a program
// of its own so that evictd does not link the generator. SOURCE_DATE_EPOCH gives the date.
package main

import (
	_ "embed"
	"errors"
	"fmt"
	"os"
	"regexp"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/cobra/doc"
	"github.com/spf13/pflag"

	"github.com/evictd/evictd/internal/cli"
)

// closing holds the sections that --help has no place for.
//
//go:embed closing.roff
var closing string

// opening keeps the hyphens and quotes that a shell needs from becoming typographic ones.
const opening = ".nr HY 0\n.nh\n.ad l\n.char - \\-\n.char ' \\[aq]\n.char ~ \\[ti]\n"

var (
	// escapeMarkdown is needed because cobra reads the help as Markdown.
	escapeMarkdown = strings.NewReplacer(`\`, `\\`, "*", `\*`, "_", `\_`, "<", `\<`, "[", `\[`).Replace
	heading        = regexp.MustCompile(`(?m)^\.SH .*`)
	// option matches a flag, the default of a switch that is off, and the tab that cobra puts before its usage.
	option = regexp.MustCompile(`(?m)^(?:\.PP\n)?(\\fB-.*?)(?:\[=(?:false)?\])?\n\t`)
)

func main() {
	if len(os.Args) != 2 {
		fmt.Fprintln(os.Stderr, "usage: manpage VERSION")
		os.Exit(2)
	}
	// With these, any user who builds the page is shown root's defaults.
	cobra.CheckErr(errors.Join(os.Setenv("XDG_RUNTIME_DIR", "/run"), os.Setenv("XDG_STATE_HOME", "/var/lib")))
	text, err := page(cli.NewRootCommand(), os.Args[1])
	cobra.CheckErr(err)
	_, err = os.Stdout.WriteString(text)
	cobra.CheckErr(err)
}

// page joins cobra's pages, one for each command, into one.
func page(root *cobra.Command, version string) (string, error) {
	text, err := generate(root, version)
	text = strings.Replace(text, ".SH NAME", opening+".SH NAME", 1) + ".SH COMMANDS\n"
	for _, cmd := range root.Commands() {
		if !cmd.IsAvailableCommand() {
			continue
		}
		if shared := cmd.Flags().Lookup("state-dir"); shared != nil && !shared.Hidden && cmd.Flags().Lookup("config") != nil {
			cmd.Long += "\n\nIt takes the agent's options."
			root.Flags().VisitAll(func(flag *pflag.Flag) { _ = cmd.Flags().MarkHidden(flag.Name) })
		}
		for _, sub := range cmd.Commands() {
			cmd.Long += fmt.Sprintf("\n\n%s: %s", sub.CommandPath(), sub.Short)
		}
		own, failure := generate(cmd, version)
		_, own, _ = strings.Cut(own, ".SH SYNOPSIS\n")
		text, err = text+".SS "+cmd.Name()+"\n"+heading.ReplaceAllString(own, ".PP"), errors.Join(err, failure)
	}
	return text + closing, err
}

// generate leaves out the references to the other commands' pages, and --help.
func generate(cmd *cobra.Command, version string) (string, error) {
	cmd.InitDefaultHelpFlag()
	cmd.Flags().Lookup("help").Hidden = true
	cmd.Long = escapeMarkdown(cmd.Long)
	cmd.Flags().VisitAll(func(flag *pflag.Flag) {
		// cobra shows a default in place of the value's name, even one that is empty.
		if name, _ := pflag.UnquoteUsage(flag); flag.DefValue == "" || flag.DefValue == "[]" {
			flag.DefValue = strings.ToUpper(name)
		}
		flag.Usage = escapeMarkdown(flag.Usage)
	})
	var out strings.Builder
	err := doc.GenMan(cmd, &doc.GenManHeader{Section: "8", Source: "evictd " + version, Manual: "System Administration"}, &out)
	text, _, _ := strings.Cut(out.String(), ".SH SEE ALSO")
	return option.ReplaceAllString(text, ".TP\n$1\n"), err
}
