package config

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/evictd/evictd/eviction"
	"github.com/evictd/evictd/internal/runtime/kube"
	"github.com/evictd/evictd/internal/sys/quantity"
)

// originLead is the origin of a threshold that follows the kubelet's.
const originLead = "kubeletLead"

// leadDecimals is the precision of a sum of percentages, which is all that a float32 holds.
const leadDecimals = 5

func parseLead(signal eviction.Signal, text string) (eviction.Value, error) {
	var none eviction.Value
	if !slices.Contains(builtInSignals, signal) || signal == eviction.MemoryStall || signal.Filesystem() == "containerfs" {
		return none, errors.New("a kubelet takes no threshold on this signal; set it in evictionHard")
	}
	if text == "0" || text == "0%" {
		return none, nil
	}
	switch lead, err := eviction.ParseValue(signal, text); {
	case err != nil:
		return none, err
	case lead == none, lead.Fraction > 0 && lead.Quantity > 0:
		return none, fmt.Errorf("%.80q is no lead; write an amount, or a percentage below 100%% with no cap", text)
	default:
		return lead, nil
	}
}

// followKubelet sets the thresholds that have a lead, and that the operator has left alone. A soft one of the
// kubelet's is followed by a soft one, since a hard one there would take away the wait and the pod's grace.
func (l *loader) followKubelet() {
	if !l.Uses(kube.Name) {
		return
	}
	for signal, lead := range l.lead {
		if hard, isSet := l.hard[signal]; isSet && !hard.isDefault() {
			continue
		}
		from := source{originLead, lead.node}
		l.following = true
		l.hard[signal] = entry[eviction.Value]{from, ahead(l.kubeletThreshold(signal, false).Value, lead.value)}

		theirs := l.kubeletThreshold(signal, true)
		if _, isSet := l.soft[signal]; isSet || !theirs.Soft {
			continue
		}
		l.soft.put(signal, from, ahead(theirs.Value, lead.value))
		if _, isSet := l.grace[signal]; !isSet {
			l.grace.put(signal, from, theirs.Grace)
		}
		if podGrace := l.fieldOf(&l.Policy.MaxPodGrace); podGrace.isDefault() && l.backstop.Policy.MaxPodGrace > l.Policy.MaxPodGrace {
			l.Policy.MaxPodGrace, podGrace.origin = l.backstop.Policy.MaxPodGrace, originKubelet
		}
	}
}

func (e *entries[K, T]) put(key K, from source, value T) {
	if *e == nil {
		*e = entries[K, T]{}
	}
	(*e)[key] = entry[T]{from, value}
}

// kubeletThreshold returns the zero Threshold if the kubelet has none. An unknown kubelet has its defaults, but
// not while the first look is under way: a guess that is too high would evict.
func (l *loader) kubeletThreshold(signal eviction.Signal, soft bool) (t eviction.Threshold) {
	if l.backstop != nil {
		theirs := l.backstop.Policy.Thresholds
		if i := slices.IndexFunc(theirs, func(t eviction.Threshold) bool { return t.Signal == signal && t.Soft == soft }); i >= 0 {
			t = theirs[i]
		}
	} else if !soft && !l.Kubelet.Pending {
		if signal == eviction.AllocatableMemoryAvailable {
			signal = eviction.MemoryAvailable
		}
		t.Value = defaultHard()[signal].value
	}
	return t
}

// ahead adds a lead to a value of the kubelet's. Where no room is left for one, it adds none.
func ahead(theirs, lead eviction.Value) eviction.Value {
	var amount int64
	for _, v := range []eviction.Value{theirs, lead} {
		if v.Fraction == 0 {
			amount += min(v.Quantity, math.MaxInt64-amount)
		}
	}
	percent := (float64(theirs.Fraction) + float64(lead.Fraction)) * 100
	switch fraction := quantity.Fraction(strconv.FormatFloat(percent, 'f', leadDecimals, 64)); {
	case fraction >= 1:
		return theirs
	case fraction == 0:
		return eviction.Value{Quantity: amount}
	default:
		return eviction.Value{Fraction: fraction, Extra: amount}
	}
}
