// Package quantity parses Kubernetes quantities, and fails on the ones that are
// valid there but never meant, such as 500m of memory.
package quantity

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"
)

const maxLength = 64

var (
	numberAndUnit = regexp.MustCompile(`^([+-]?(?:\d+\.?\d*|\.\d+))(.*)$`)
	// The library would compute 10^999999999 in full.
	hugeExponent = regexp.MustCompile(`^[eE][+-]?0*[1-9]\d{2,}$`)
	misspeltUnit = regexp.MustCompile(`^(?i)\s*([kmgtp])i?b?$`)
)

// Parse returns a quantity of anything, from zero up to what fits in an int64.
func Parse(text string) (none resource.Quantity, _ error) {
	number, unit := split(text)
	if len(text) > maxLength || hugeExponent.MatchString(unit) {
		return none, fmt.Errorf("%.80q is out of range", text)
	}
	switch q, err := resource.ParseQuantity(text); {
	case err != nil && misspeltUnit.MatchString(unit):
		return none, fmt.Errorf("%q is not a quantity; did you mean %q?", text, number+strings.ToUpper(misspeltUnit.ReplaceAllString(unit, "$1"))+"i")
	case err != nil, number == "":
		return none, fmt.Errorf("%q is not a quantity; write a number with an optional unit, such as 500Mi, 1.5Gi or 10k", text)
	case q.Sign() < 0:
		return none, fmt.Errorf("%q is negative", text)
	case q.CmpInt64(math.MaxInt64) >= 0: // the library clamps larger ones to this
		return none, fmt.Errorf("%q is out of range: it overflows 64 bits", text)
	default:
		return q, nil
	}
}

// Bytes parses a size. As in Kubernetes, one such as 0.1Gi is rounded up.
func Bytes(text string) (int64, error) {
	q, err := Parse(text)
	if err != nil {
		return 0, err
	}
	number, unit := split(text)
	switch {
	// The API server itself writes 1.2Gi as 1288490188800m, so large ones are meant.
	case unit == "m" && !q.IsZero() && q.Value() < 1<<20:
		return 0, fmt.Errorf("%q is in thousandths of a byte; did you mean %q?", text, number+"Mi")
	case !isWhole(q) && (unit == "" || q.Value() < 1<<10):
		return 0, fmt.Errorf("%q is not a whole number of bytes; give a unit such as Mi or Gi", text)
	}
	return q.Value(), nil
}

// Count parses a number of inodes or PIDs.
func Count(text string) (int64, error) {
	q, err := Parse(text)
	if err != nil {
		return 0, err
	}
	if _, unit := split(text); !isWhole(q) || unit == "m" {
		return 0, fmt.Errorf("%q is not a whole number", text)
	}
	return q.Value(), nil
}

// Fraction converts a well-formed number of percent, rounding as the kubelet does.
func Fraction(percent string) float32 {
	parsed, _ := strconv.ParseFloat(percent, 32)
	return float32(parsed) / 100
}

// Format returns the shorter of an amount's binary and decimal spellings.
func Format(amount int64) string {
	binary := resource.NewQuantity(amount, resource.BinarySI).String()
	decimal := resource.NewQuantity(amount, resource.DecimalSI).String()
	if len(decimal) < len(binary) {
		return decimal
	}
	return binary
}

func isWhole(q resource.Quantity) bool { return q.CmpInt64(q.Value()) == 0 }

func split(text string) (number, unit string) {
	if match := numberAndUnit.FindStringSubmatch(text); match != nil {
		return match[1], match[2]
	}
	return "", ""
}
