package draw

import (
	"fmt"
	"strings"
)

// Abridged lists the first names, and counts the rest.
func Abridged(names []string, most int) string {
	if more := len(names) - most; more > 0 {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), more)
	}
	return strings.Join(names, ", ")
}
