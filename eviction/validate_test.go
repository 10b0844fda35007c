package eviction_test

import (
	"math"
	"strings"
	"testing"
	"time"

	"github.com/evictd/evictd/eviction"
)

func TestValidateNamesTheFieldAndTheMistake(t *testing.T) {
	type thresholds = []eviction.Threshold
	const memory, stall = eviction.MemoryAvailable, eviction.MemoryStall
	const nodefs, imagefs = eviction.NodeFsAvailable, eviction.ImageFsAvailable
	tenth := eviction.Value{Fraction: 0.1}
	for want, policy := range map[string]eviction.Policy{
		`Thresholds[0].Signal: unknown signal "memroy.available"`:  {Thresholds: thresholds{{Signal: "memroy.available"}}},
		`Thresholds[0].Signal: unknown signal "memory.inodesFree"`: {Thresholds: thresholds{{Signal: "memory.inodesFree"}}},
		`Thresholds[0].Signal: unknown signal "data.availble"`:     {Thresholds: thresholds{{Signal: "data.availble"}}},
		`Thresholds[0].Signal: unknown signal ""`:                  {Thresholds: thresholds{{Value: tenth}}},
		`Thresholds[0].Signal: "manual" only names the cause`:      {Thresholds: thresholds{{Signal: eviction.Manual}}},
		`Thresholds[1].Signal: "memory.available" has a hard`:      {Thresholds: thresholds{{Signal: memory}, {Signal: memory}}},

		"Value: a Quantity of -1 is negative":    {Thresholds: thresholds{{Signal: memory, Value: eviction.Value{Quantity: -1}}}},
		"Value: a Fraction of 10 is the whole":   {Thresholds: thresholds{{Signal: memory, Value: eviction.Value{Fraction: 10}}}},
		"Value: a Fraction of 1 is the whole":    {Thresholds: thresholds{{Signal: memory, Value: eviction.Value{Fraction: 1}}}},
		"Value: a Fraction of NaN":               {Thresholds: thresholds{{Signal: memory, Value: eviction.Value{Fraction: float32(math.NaN())}}}},
		`Value: "memory.stall" takes a Fraction`: {Thresholds: thresholds{{Signal: stall, Value: eviction.Value{Quantity: 40}}}},

		"Grace: -1s is negative":                    {Thresholds: thresholds{{Signal: memory, Soft: true, Grace: -time.Second}}},
		"Grace: it has no effect unless Soft":       {Thresholds: thresholds{{Signal: memory, Grace: time.Second}}},
		"MinimumReclaim: a Fraction of -0.1":        {Thresholds: thresholds{{Signal: memory, MinimumReclaim: eviction.Value{Fraction: -0.1}}}},
		`MinimumReclaim: "memory.stall" takes none`: {Thresholds: thresholds{{Signal: stall, MinimumReclaim: tenth}}},
		`Backstop: "memory.stall" takes none`:       {Thresholds: thresholds{{Signal: stall, Backstop: tenth}}},
		"Backstop: a Fraction of 2":                 {Thresholds: thresholds{{Signal: memory, Backstop: eviction.Value{Fraction: 2}}}},

		`YieldsTo: unknown signal "nodfs.available"`:         {Thresholds: thresholds{{Signal: imagefs, YieldsTo: "nodfs.available"}}},
		`YieldsTo: "imagefs.available" is not the same`:      {Thresholds: thresholds{{Signal: imagefs, YieldsTo: imagefs}}},
		`YieldsTo: "nodefs.inodesFree" is not the same`:      {Thresholds: thresholds{{Signal: imagefs, YieldsTo: eviction.NodeFsInodesFree}}},
		`YieldsTo: "memory.stall" is not the same`:           {Thresholds: thresholds{{Signal: memory, YieldsTo: stall}}},
		`Thresholds[1].YieldsTo: "imagefs.available" yields`: {Thresholds: thresholds{{Signal: imagefs, YieldsTo: nodefs}, {Signal: nodefs, YieldsTo: imagefs}}},

		`ReclaimHooks[0]: unknown signal "dta.available"`:     {ReclaimHooks: []eviction.Signal{"dta.available"}},
		`ReclaimHooks[1]: "nodefs.available" is listed twice`: {ReclaimHooks: []eviction.Signal{nodefs, nodefs}},
		"RecoveryPeriod: -1s is negative":                     {RecoveryPeriod: -time.Second},
		"BeforeEvictionTimeout: -1s is negative":              {BeforeEvictionTimeout: -time.Second},
		"TransitionPeriod: -1s is negative":                   {TransitionPeriod: -time.Second},
	} {
		if err := policy.Validate("data"); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestFurtherFilesystemHasSignalsOnlyOnceNamed(t *testing.T) {
	policy := eviction.Policy{
		MaxPodGrace: -1, ReclaimHooks: []eviction.Signal{"data.inodesFree"},
		Thresholds: []eviction.Threshold{
			{Signal: "data.available", Value: eviction.Value{Fraction: 1, Quantity: 1 << 30}, YieldsTo: eviction.NodeFsAvailable},
			{Signal: "data.available", Value: eviction.Value{Fraction: 0.2}, Soft: true, Grace: time.Minute},
		},
	}
	if err := policy.Validate("data"); err != nil {
		t.Error(err)
	}
	for _, names := range [][]string{nil, {"data", ""}, {"data", "a.b"}, {"data", "memory"}} {
		if policy.Validate(names...) == nil {
			t.Errorf("it passes with the filesystems %q", names)
		}
	}
}
