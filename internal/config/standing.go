package config

import (
	"fmt"
	"strconv"

	"github.com/evictd/evictd/eviction"
	"github.com/evictd/evictd/internal/sys/quantity"
)

// DescribeThreshold spells a threshold as its flag does, with what a percentage comes to on this node.
func DescribeThreshold(status eviction.ThresholdStatus) string {
	t := status.Threshold
	operator, _ := operatorFor(string(t.Signal), thresholdPairs)
	text := string(t.Signal) + operator + formatFor(t.Signal, t.Value)
	if status.Known && t.Value.Fraction > 0 && t.Signal.Unit() != eviction.TimeShare {
		text += " (" + FormatAmount(t.Signal, status.Value) + ")"
	}
	if t.Soft {
		text += fmt.Sprint(" for ", t.Grace)
	}
	return text
}

// FormatAmount spells bytes, inodes or PIDs for people.
func FormatAmount(of eviction.Signal, amount int64) string {
	if of.Unit() == eviction.Bytes {
		return quantity.Rounded(amount)
	}
	return strconv.FormatInt(amount, 10)
}
