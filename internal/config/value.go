package config

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/evictd/evictd/eviction"
	"github.com/evictd/evictd/internal/config/quantity"
)

const maxDecimals = 20

// The bounds keep a percentage that is not zero from rounding to it, or to infinity.
var percentage = regexp.MustCompile(`^(\d{1,9}(\.\d{0,20})?|\.\d{1,20})%$`)

// parseThreshold returns the zero Value for a threshold that is turned off.
func parseThreshold(signal eviction.Signal, text string) (eviction.Value, error) {
	var off eviction.Value
	if signal.Unit() == eviction.TimeShare && (!strings.HasSuffix(text, "%") || strings.Contains(text, ":")) {
		return off, fmt.Errorf("%.80q: a stall threshold is a percentage with no cap, such as 40%%", text)
	}
	value, err := parseValue(signal, text)
	switch {
	case err != nil:
		return off, err
	case value.Fraction > 1:
		return off, fmt.Errorf("%q is above 100%%", text)
	case value == eviction.Value{Fraction: 1}:
		return off, nil
	case value == off && !strings.HasSuffix(text, "%"):
		return off, fmt.Errorf("%q can never be met; write 0%% to turn the threshold off", text)
	}
	return value, nil
}

func parseMinimumReclaim(signal eviction.Signal, text string) (eviction.Value, error) {
	if signal.Unit() == eviction.TimeShare {
		return eviction.Value{}, errors.New("a stall threshold takes no minimum reclaim")
	}
	value, err := parseValue(signal, text)
	if err == nil && value.Fraction == 0 && strings.HasSuffix(text, "%") {
		err = fmt.Errorf("%q: a percentage must be above zero; write 0 for no minimum reclaim", text)
	}
	return value, err
}

// parseValue reads "500Mi", "10%" or "10%:20Gi".
func parseValue(signal eviction.Signal, text string) (value eviction.Value, err error) {
	parseAmount := quantity.Bytes
	if signal.Unit() == eviction.Count {
		parseAmount = quantity.Count
	}
	share, limit, capped := strings.Cut(text, ":")
	if !strings.Contains(text, "%") {
		value.Quantity, err = parseAmount(text)
		return value, err
	}
	if strings.HasPrefix(share, "-") {
		return value, fmt.Errorf("%.80q is negative", text)
	}
	if !percentage.MatchString(share) {
		return value, fmt.Errorf("%.80q is not a percentage; write one like 10%%, 7.5%% or, with a cap, 10%%:20Gi", text)
	}
	value.Fraction = fraction(strings.TrimSuffix(share, "%"))
	if !capped {
		return value, nil
	}
	if value.Quantity, err = parseAmount(strings.TrimSpace(limit)); err != nil {
		return value, fmt.Errorf("the cap %w", err)
	}
	if value.Fraction == 0 || value.Quantity == 0 {
		return value, fmt.Errorf("%.80q: a percentage and its cap must both be above zero", text)
	}
	return value, nil
}

// fraction converts a well-formed number of percent, rounding as the kubelet does.
func fraction(percent string) float32 {
	parsed, _ := strconv.ParseFloat(percent, 32)
	return float32(parsed) / 100
}

// FormatValue spells a value as the settings do: "500Mi", "10%" or "10%:20Gi".
func FormatValue(v eviction.Value) string { return format(v, quantity.Format) }

// formatFor is FormatValue, except that 1024 PIDs are not "1Ki".
func formatFor(signal eviction.Signal, v eviction.Value) string {
	if signal.Unit() == eviction.Count {
		return format(v, func(n int64) string { return strconv.FormatInt(n, 10) })
	}
	return FormatValue(v)
}

func format(v eviction.Value, amount func(int64) string) string {
	if v.Fraction == 0 {
		return amount(v.Quantity)
	}
	// The fewest decimals that read back the same: 10%, not 10.0000001%.
	var percent string
	for decimals := range maxDecimals + 1 {
		percent = strconv.FormatFloat(float64(v.Fraction)*100, 'f', decimals, 64)
		if fraction(percent) == v.Fraction {
			break
		}
	}
	if v.Quantity == 0 {
		return percent + "%"
	}
	return percent + "%:" + amount(v.Quantity)
}
