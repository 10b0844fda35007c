// Simulator runs the real decision core and trend code in a closed loop with simulated time, and has
// an oracle that knows the future judge each kill. docs/simulator.md gives the method.
//
// Run it from the top of the repository.
package main

import (
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"
	"runtime/debug"

	"github.com/evictd/evictd/test/simulator/scenario"
)

func main() {
	first := flag.Uint64("from", 2_000_000, "the first `seed`; tune only on those below the default")
	episodes := flag.Int("episodes", 10_000, "how many seeds to play")
	released := flag.String("released", "f4a4cba", "the `commit` whose core is a rival; with none, there are no rivals")
	story := flag.Int64("story", -1, "tell the story of one `seed`")
	asJSON := flag.Bool("json", false, "print only the score of the core, as JSON")
	flag.Parse()
	debug.SetGCPercent(2000) // The live heap is tiny, and every Step allocates.

	var err error
	switch {
	case *episodes < 1 || *episodes > 1_000_000:
		err = errors.New("-episodes must be from 1 to 1000000")
	case *story >= 0:
		text, _ := storyOf(scenario.Draw(uint64(*story)), newCore)
		fmt.Println(text)
	case *asJSON:
		err = json.NewEncoder(os.Stdout).Encode(playAll(*first, *episodes, newCore))
	default:
		err = compare(*first, *episodes, *released)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "simulator:", err)
		os.Exit(1)
	}
}

func compare(first uint64, episodes int, released string) error {
	names, scores := []string{"evictd"}, []score{playAll(first, episodes, newCore)}
	if released != "" {
		var old score
		text, err := runReleased(released, "-json", fmt.Sprint("-from=", first), fmt.Sprint("-episodes=", episodes))
		if err == nil {
			err = json.Unmarshal(text, &old)
		}
		if err != nil {
			return err
		}
		names, scores = append(names, "kubelet's rule", released), append(scores, playAll(first, episodes, newKubelet), old)
	}
	fmt.Printf("Seeds %d to %d.\n\n", first, first+uint64(episodes)-1)
	printTable(names, scores)
	printGoals(names, scores)
	printFailures(scores[0])
	return nil
}
