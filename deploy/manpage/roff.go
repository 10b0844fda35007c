package main

import "strings"

// escape keeps the hyphens and quotes that a shell needs from becoming typographic ones.
var escape = strings.NewReplacer(`\`, `\e`, "-", `\-`, "'", `\(aq`, "`", `\(ga`, "~", `\(ti`).Replace

// textLine guards a line that would be taken for a request.
func textLine(text string) string {
	if strings.HasPrefix(text, ".") {
		return `\&` + escape(text) + "\n"
	}
	return escape(text) + "\n"
}

func verbatim(lines []string) string {
	var out strings.Builder
	for _, line := range lines {
		out.WriteString(textLine(line))
	}
	return ".EX\n" + out.String() + ".EE\n"
}

func terms(list []term) string {
	var out strings.Builder
	for _, t := range list {
		out.WriteString(".TP\n\\fB" + escape(t.name) + "\\fR\n" + textLine(t.meaning))
	}
	return out.String()
}

func (h help) prose() string {
	var out strings.Builder
	for paragraph := range strings.SplitSeq(strings.TrimSpace(strings.Join(h.description, "\n")), "\n\n") {
		out.WriteString(".PP\n")
		for line := range strings.SplitSeq(paragraph, "\n") {
			out.WriteString(textLine(line))
		}
	}
	if len(h.examples) > 0 {
		out.WriteString(".PP\n.RS\n" + verbatim(h.examples) + ".RE\n")
	}
	return out.String()
}
