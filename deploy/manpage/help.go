package main

import "strings"

// help is the output of one --help, by the sections that cobra gives it.
type help struct {
	description, usage, examples []string
	commands, flags              []term
}

type term struct{ name, meaning string }

func parseHelp(text string) (h help) {
	section := ""
	for line := range strings.SplitSeq(text, "\n") {
		switch line {
		case "Usage:", "Aliases:", "Examples:", "Available Commands:", "Flags:", "Global Flags:":
			section = line
			continue
		}
		item, indented := strings.CutPrefix(line, "  ")
		name, meaning, _ := strings.Cut(strings.TrimSpace(item), " ")
		switch {
		case section == "":
			h.description = append(h.description, line)
		case !indented:
		case section == "Usage:":
			h.usage = append(h.usage, item)
		case section == "Examples:":
			h.examples = append(h.examples, item)
		case section == "Available Commands:":
			h.commands = append(h.commands, term{name, strings.TrimSpace(meaning)})
		case !strings.HasSuffix(section, "Flags:") || strings.HasPrefix(item, "-h, --help"):
		case strings.HasPrefix(name, "-"):
			name, meaning, _ = strings.Cut(strings.TrimSpace(item), "  ")
			h.flags = append(h.flags, term{name, strings.TrimSpace(meaning)})
		case len(h.flags) > 0:
			h.flags[len(h.flags)-1].meaning += " " + strings.TrimSpace(item)
		}
	}
	return h
}
