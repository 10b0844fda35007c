package job

// Importing strings or bytes would put this package behind the standard library's cryptography.

// cut is strings.Cut.
func cut[T ~string | ~[]byte](text T, separator string) (before, after T, found bool) {
	for i := range len(text) {
		if hasPrefix(text[i:], separator) {
			return text[:i], text[i+len(separator):], true
		}
	}
	return text, after, false
}

func hasPrefix[T ~string | ~[]byte](text T, prefix string) bool {
	return len(text) >= len(prefix) && string(text[:len(prefix)]) == prefix
}

// split is strings.Split.
func split(text, separator string) (parts []string) {
	for more := true; more; {
		var part string
		part, text, more = cut(text, separator)
		parts = append(parts, part)
	}
	return parts
}

// trimEnd drops the spaces and newlines that the agent's sentences end with.
func trimEnd(text string) string {
	for text != "" && (text[len(text)-1] == ' ' || text[len(text)-1] == '\n') {
		text = text[:len(text)-1]
	}
	return text
}
