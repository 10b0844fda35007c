package buildkit

import (
	"context"
	"slices"
	"strings"
	"sync"
	"time"
	"unicode"

	"github.com/evictd/evictd/internal/runtime/container"
)

const (
	// A build's progress has no mark for the end of what has happened so far. It is read for a time, which
	// doubles from the first to the longest while a step is not found in it.
	firstReading, longestReading = 250 * time.Millisecond, 2 * time.Second
	tagTimeout                   = 10 * time.Second
)

// tagSteps asks once for the build of each new step. A step is a pod meanwhile, and stays one without a tag if the
// daemon cannot tell: Docker 20.10 does not list its builds.
func (r *Runtime) tagSteps(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, tagTimeout)
	defer cancel()
	conn, err := container.ConnectBy(ctx, r.dial)
	if err != nil {
		return
	}
	steps := r.executor.unasked()
	builds, _ := activeBuilds(ctx, conn)
	for reading := firstReading; len(builds) > 0 && len(steps) > 0 && reading <= longestReading; reading *= 2 {
		if len(builds) > 1 {
			var reads sync.WaitGroup
			for i := range builds {
				reads.Go(func() { builds[i].running = runningVertices(ctx, conn, builds[i].ref, reading) })
			}
			reads.Wait()
		}
		r.executor.mu.Lock()
		steps = slices.DeleteFunc(steps, func(s *step) bool {
			current, owners := r.executor.steps[s.found.ID], ownersOf(s.command, builds)
			if current != nil && len(owners) == 1 {
				current.tag = owners[0].tag
			}
			return current == nil || len(owners) > 0
		})
		r.executor.mu.Unlock()
		r.Resync()
	}
}

func (x *executor) unasked() (steps []*step) {
	x.mu.Lock()
	defer x.mu.Unlock()
	for _, s := range x.steps {
		if !s.asked {
			s.asked, steps = true, append(steps, s)
		}
	}
	return steps
}

// ownersOf returns the builds that may be running a command. Nothing links a step to its build but the name of a
// vertex, such as "[2/3] RUN make", in which quotes are gone and variables have been expanded.
func ownersOf(command string, builds []build) []build {
	if len(builds) == 1 {
		return builds
	}
	literal, _, expands := strings.Cut(command, "$")
	literal = lettersOf(literal)
	return slices.DeleteFunc(slices.Clone(builds), func(b build) bool {
		return !slices.ContainsFunc(b.running, func(vertex string) bool {
			_, instruction, runs := strings.Cut(vertex, "RUN ")
			instruction = lettersOf(instruction)
			return runs && (strings.HasSuffix(instruction, literal) || expands && strings.Contains(instruction, literal))
		})
	})
}

// lettersOf keeps the letters and digits.
func lettersOf(text string) string {
	return strings.Join(strings.FieldsFunc(text, func(c rune) bool { return !unicode.IsLetter(c) && !unicode.IsDigit(c) }), "")
}
