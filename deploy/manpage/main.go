// Command manpage prints evictd(8). It asks a built binary for its --help, so the
// page cannot drift from the flags and the binary carries no generator.
package main

import (
	_ "embed"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
)

// closing holds the sections that --help has no place for.
//
//go:embed closing.roff
var closing string

func main() {
	if len(os.Args) != 3 {
		fmt.Fprintln(os.Stderr, "usage: manpage BINARY VERSION")
		os.Exit(2)
	}
	text, err := page(os.Args[2], func(args ...string) (string, error) { return ask(os.Args[1], args) })
	if err == nil {
		_, err = os.Stdout.WriteString(text)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "manpage:", err)
		os.Exit(1)
	}
}

func ask(binary string, args []string) (string, error) {
	cmd := exec.Command(binary, args...)
	// With these, any user who builds the page is shown root's defaults.
	cmd.Env = []string{"XDG_RUNTIME_DIR=/run", "XDG_STATE_HOME=/var/lib"}
	output, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%s: %w", cmd, err)
	}
	return string(output), nil
}

func page(version string, run func(args ...string) (string, error)) (string, error) {
	text, err := run("--help")
	if err != nil {
		return "", err
	}
	root := parseHelp(text)
	var out strings.Builder
	fmt.Fprintf(&out, ".TH EVICTD 8 \"\" \"evictd %s\" \"System Administration\"\n.nh\n.ad l\n", escape(version))
	out.WriteString(".SH NAME\nevictd \\- evict pods under memory, disk, inode or PID pressure\n")
	out.WriteString(".SH SYNOPSIS\n" + verbatim(root.usage))
	out.WriteString(".SH DESCRIPTION\n" + root.prose() + ".SH OPTIONS\n" + terms(root.flags) + ".SH COMMANDS\n")
	for _, command := range root.commands {
		if command.name == "help" {
			continue
		}
		if text, err = run(command.name, "--help"); err != nil {
			return "", err
		}
		sub := parseHelp(text)
		out.WriteString(".SS " + escape(command.name) + "\n" + verbatim(sub.usage) + sub.prose())
		if own, all := without(sub.flags, root.flags); all {
			out.WriteString(".PP\nIt takes the agent's options.\n")
			sub.flags = own
		}
		out.WriteString(terms(sub.commands) + terms(sub.flags))
	}
	return out.String() + closing, nil
}

// without returns the flags that are not shared, and whether every shared one was there.
func without(flags, shared []term) (own []term, all bool) {
	own = slices.DeleteFunc(slices.Clone(flags), func(flag term) bool { return slices.Contains(shared, flag) })
	return own, len(flags)-len(own) == len(shared)
}
