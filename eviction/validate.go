package eviction

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
)

// Validate returns the first mistake in a policy, naming its field. [Step] takes any policy, and
// passes over what it cannot apply without a word, so call this first.
//
// The arguments are the names of the filesystems that are watched beside nodefs, imagefs and
// containerfs.
func (p Policy) Validate(filesystems ...string) error {
	for _, name := range filesystems {
		if !canNameFilesystem(name) {
			return fmt.Errorf("filesystem %.80q: the name is empty, has a dot or is taken by a built-in signal", name)
		}
	}
	if p.TransitionPeriod < 0 {
		return fmt.Errorf("TransitionPeriod: %s is negative", p.TransitionPeriod)
	}
	if p.RecoveryPeriod < 0 {
		return fmt.Errorf("RecoveryPeriod: %s is negative", p.RecoveryPeriod)
	}
	if p.BeforeEvictionTimeout < 0 {
		return fmt.Errorf("BeforeEvictionTimeout: %s is negative", p.BeforeEvictionTimeout)
	}
	for i, t := range p.Thresholds {
		if err := t.validate(p.Thresholds[:i], filesystems); err != nil {
			return fmt.Errorf("Thresholds[%d].%w", i, err)
		}
	}
	for i, signal := range p.ReclaimHooks {
		if err := signal.validate(filesystems); err != nil {
			return fmt.Errorf("ReclaimHooks[%d]: %w", i, err)
		}
		if slices.Contains(p.ReclaimHooks[:i], signal) {
			return fmt.Errorf("ReclaimHooks[%d]: %q is listed twice", i, signal)
		}
	}
	return nil
}

func canNameFilesystem(name string) bool {
	bytes, _ := FilesystemSignals(name)
	return name != "" && bytes.Filesystem() == name
}

func (t Threshold) validate(earlier []Threshold, filesystems []string) error {
	for _, field := range []struct {
		name string
		err  error
	}{
		{"Signal", t.validateSignal(earlier, filesystems)},
		{"Value", t.Value.validateAsLevel(t.Signal)},
		{"Grace", t.validateGrace()},
		{"MinimumReclaim", t.MinimumReclaim.validateAsAmount(t.Signal)},
		{"YieldsTo", t.validateYield(earlier, filesystems)},
		{"Backstop", cmp.Or(t.Backstop.validateAsAmount(t.Signal), t.Backstop.validateAsLevel(t.Signal))},
	} {
		if field.err != nil {
			return fmt.Errorf("%s: %w", field.name, field.err)
		}
	}
	return nil
}

// validate fails unless the signal takes a threshold on a node with those further filesystems.
func (s Signal) validate(filesystems []string) error {
	if row, listed := signalTable[s]; row.recordOnly {
		return fmt.Errorf("%q only names the cause of an eviction, and takes no threshold", s)
	} else if listed {
		return nil
	}
	name := s.Filesystem()
	if bytes, inodes := FilesystemSignals(name); !canNameFilesystem(name) || s != bytes && s != inodes {
		return fmt.Errorf("unknown signal %.80q", s)
	}
	if known := append([]string{"nodefs", "imagefs", "containerfs"}, filesystems...); !slices.Contains(known, name) {
		return fmt.Errorf("unknown signal %.80q: it is not built in, and the filesystems are %s", s, strings.Join(known, ", "))
	}
	return nil
}

func (t Threshold) validateSignal(earlier []Threshold, filesystems []string) error {
	if slices.ContainsFunc(earlier, func(e Threshold) bool { return e.Signal == t.Signal && e.Soft == t.Soft }) {
		return fmt.Errorf("%q has a %s threshold already", t.Signal, t.Kind())
	}
	return t.Signal.validate(filesystems)
}

func (t Threshold) validateGrace() error {
	switch {
	case t.Grace < 0:
		return fmt.Errorf("%s is negative", t.Grace)
	case t.Grace > 0 && !t.Soft:
		return errors.New("it has no effect unless Soft is set")
	}
	return nil
}

func (t Threshold) validateYield(earlier []Threshold, filesystems []string) error {
	if t.YieldsTo == "" {
		return nil
	}
	switch err := t.YieldsTo.validate(filesystems); {
	case err != nil:
		return err
	case t.YieldsTo == t.Signal || t.Signal.Filesystem() == "" || t.YieldsTo.Resource() != t.Signal.Resource():
		return fmt.Errorf("%q is not the same signal as %q on another filesystem", t.YieldsTo, t.Signal)
	case slices.ContainsFunc(earlier, func(e Threshold) bool { return e.Signal == t.YieldsTo && e.YieldsTo == t.Signal }):
		return fmt.Errorf("%q yields to %q in turn, so on one device neither would apply", t.YieldsTo, t.Signal)
	}
	return nil
}

// validateAsLevel checks a value that readings are compared with.
func (v Value) validateAsLevel(signal Signal) error {
	switch err := v.validate(); {
	case err != nil:
		return err
	case v.Fraction > 1 || v == Value{Fraction: 1}:
		return fmt.Errorf("a Fraction of %v is the whole capacity or more; 10%% is 0.1", v.Fraction)
	case signal.Unit() == TimeShare && (v.Quantity != 0 || v.Extra != 0):
		return fmt.Errorf("%q takes a Fraction, and no Quantity", signal)
	}
	return nil
}

// validateAsAmount checks an amount of what is available, which a share of time does not have.
func (v Value) validateAsAmount(signal Signal) error {
	if signal.Unit() == TimeShare && v != (Value{}) {
		return fmt.Errorf("%q takes none", signal)
	}
	return v.validate()
}

func (v Value) validate() error {
	switch fraction := float64(v.Fraction); {
	case v.Quantity < 0:
		return fmt.Errorf("a Quantity of %d is negative", v.Quantity)
	case v.Extra < 0 || v.Extra > 0 && v.Fraction == 0:
		return fmt.Errorf("an Extra of %d is negative, or has no Fraction to add to", v.Extra)
	case fraction < 0 || math.IsNaN(fraction) || math.IsInf(fraction, 0):
		return fmt.Errorf("a Fraction of %v is negative or not finite", v.Fraction)
	}
	return nil
}
