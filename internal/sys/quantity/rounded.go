package quantity

import (
	"strconv"
	"strings"
)

// Rounded spells a size for people, in binary units and with one decimal at most.
func Rounded(bytes int64) string {
	if bytes < 1<<10 {
		return strconv.FormatInt(bytes, 10)
	}
	scaled, unit := float64(bytes)/1024, 0
	// What would round up to 1024 belongs to the next unit.
	for ; scaled >= 1023.95; unit++ {
		scaled /= 1024
	}
	return strings.TrimSuffix(strconv.FormatFloat(scaled, 'f', 1, 64), ".0") + "KMGTPE"[unit:unit+1] + "i"
}
