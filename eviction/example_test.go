package eviction_test

import (
	"fmt"
	"log"
	"time"

	"github.com/evictd/evictd/eviction"
	"github.com/evictd/evictd/stats"
)

// This watches the memory of the machine that it runs on, and acts on nothing.
func Example() {
	// No running machine is this short. A real threshold is more like 500Mi.
	threshold, err := eviction.ParseThreshold("memory.available<1Ki")
	if err != nil {
		log.Fatal(err)
	}
	policy := eviction.Policy{Thresholds: []eviction.Threshold{threshold}, DryRun: true}
	if err := policy.Validate(); err != nil {
		log.Fatal(err)
	}

	// With pods, give their cgroups to provider.Track and list them in each Input.
	provider := stats.NewProvider(stats.Config{})
	defer provider.Close()

	var state eviction.State
	var decision eviction.Decision
	for range 2 {
		time.Sleep(decision.Next)
		provider.Refresh()
		state, decision = eviction.Step(policy, state, eviction.Input{Summary: provider.Summary(), Now: stats.Now()})

		for _, action := range decision.Actions {
			fmt.Println("would", action.Kind, action.Pod, action.Why)
		}
		for _, request := range decision.Measure {
			if request.Resource == eviction.Storage || request.Resource == eviction.Inodes {
				provider.MeasureDisk(request.UID, request.MaxAge)
			} else {
				provider.MeasureCgroups(request.MaxAge)
			}
		}
		if len(decision.Finished) > 0 {
			provider.ForgetTrends()
		}
		for _, status := range decision.Thresholds {
			fmt.Printf("%s: known %t, met %t\n", status.Threshold.Signal, status.Known, status.Met)
		}
	}
	// Output:
	// memory.available: known true, met false
	// memory.available: known true, met false
}

func ExamplePolicy_Validate() {
	policy := eviction.Policy{Thresholds: []eviction.Threshold{
		{Signal: "data.available", Value: eviction.Value{Fraction: 0.1}},
		{Signal: "memroy.available", Value: eviction.Value{Quantity: 500 << 20}},
	}}
	fmt.Println(policy.Validate("data"))
	// Output:
	// Thresholds[1].Signal: unknown signal "memroy.available": it is not built in, and the filesystems are nodefs, imagefs, containerfs, data
}
