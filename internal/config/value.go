package config

import (
	"strconv"

	"github.com/evictd/evictd/eviction"
	"github.com/evictd/evictd/internal/sys/quantity"
)

const maxDecimals = 20

// FormatValue spells a value as the settings do: "500Mi", "10%" or "10%:20Gi". A lead can also
// make "10%+200Mi".
func FormatValue(v eviction.Value) string { return formatFor(eviction.MemoryAvailable, v) }

// formatFor is FormatValue, except that 1024 PIDs are not "1Ki".
func formatFor(signal eviction.Signal, v eviction.Value) string {
	if extra := v.Extra; extra != 0 {
		v.Extra = 0
		return formatFor(signal, v) + "+" + formatFor(signal, eviction.Value{Quantity: extra})
	}
	amount := quantity.Format(v.Quantity)
	if signal.Unit() == eviction.Count {
		amount = strconv.FormatInt(v.Quantity, 10)
	}
	if v.Fraction == 0 {
		return amount
	}
	// The fewest decimals that read back the same: 10%, not 10.0000001%.
	var percent string
	for decimals := range maxDecimals + 1 {
		percent = strconv.FormatFloat(float64(v.Fraction)*100, 'f', decimals, 64)
		if quantity.Fraction(percent) == v.Fraction {
			break
		}
	}
	if v.Quantity == 0 {
		return percent + "%"
	}
	return percent + "%:" + amount
}
