package eviction

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/evictd/evictd/internal/sys/quantity"
)

// The bounds keep a percentage that is not zero from rounding to it, or to infinity.
var percentage = regexp.MustCompile(`^(\d{1,9}(\.\d{0,20})?|\.\d{1,20})%$`)

// ParseThreshold reads a hard threshold as the kubelet's flags spell it: "memory.available<500Mi",
// "nodefs.inodesFree<5%", "nodefs.available<10%:20Gi" or "memory.stall>40%".
//
// Any NAME.available may be a further filesystem's, so it takes [Policy.Validate] to find that
// NAME is misspelt.
func ParseThreshold(text string) (Threshold, error) {
	at := strings.IndexAny(text, "<>=")
	if at < 0 {
		return Threshold{}, fmt.Errorf("%.80q is not SIGNAL<VALUE, such as memory.available<500Mi", text)
	}
	signal, rest := Signal(strings.TrimSpace(text[:at])), strings.TrimLeft(text[at:], "<>=")
	if err := signal.validate([]string{signal.Filesystem()}); err != nil {
		return Threshold{}, err
	}
	want := "<"
	if signal.Unit() == TimeShare {
		want = ">"
	}
	if operator := text[at : len(text)-len(rest)]; operator != want {
		return Threshold{}, fmt.Errorf("%.80q takes %q, not %.80q", signal, want, operator)
	}
	value, err := ParseValue(signal, strings.TrimSpace(rest))
	if err != nil {
		return Threshold{}, fmt.Errorf("%.80q: %w", signal, err)
	}
	return Threshold{Signal: signal, Value: value}, nil
}

// ParseValue reads a threshold's value alone, as a settings file has it. As for the kubelet, "0%"
// and "100%" turn a threshold off: they give the zero Value, which is never met.
func ParseValue(signal Signal, text string) (Value, error) {
	var off Value
	if signal.Unit() == TimeShare && (!strings.HasSuffix(text, "%") || strings.Contains(text, ":")) {
		return off, fmt.Errorf("%.80q: a stall threshold is a percentage with no cap, such as 40%%", text)
	}
	value, err := parseShareOrAmount(signal, text)
	switch {
	case err != nil:
		return off, err
	case value.Fraction > 1:
		return off, fmt.Errorf("%q is above 100%%", text)
	case value == Value{Fraction: 1}:
		return off, nil
	case value == off && !strings.HasSuffix(text, "%"):
		return off, fmt.Errorf("%q can never be met; write 0%% to turn the threshold off", text)
	}
	return value, nil
}

// ParseMinimumReclaim reads a [Threshold.MinimumReclaim], which unlike a value may be "0".
func ParseMinimumReclaim(signal Signal, text string) (Value, error) {
	if signal.Unit() == TimeShare {
		return Value{}, errors.New("a stall threshold takes no minimum reclaim")
	}
	value, err := parseShareOrAmount(signal, text)
	if err == nil && value.Fraction == 0 && strings.HasSuffix(text, "%") {
		err = fmt.Errorf("%q: a percentage must be above zero; write 0 for no minimum reclaim", text)
	}
	return value, err
}

// parseShareOrAmount reads "500Mi", "10%" or "10%:20Gi".
func parseShareOrAmount(signal Signal, text string) (value Value, err error) {
	parseAmount := quantity.Bytes
	if signal.Unit() == Count {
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
	value.Fraction = quantity.Fraction(strings.TrimSuffix(share, "%"))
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
