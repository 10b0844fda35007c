package main

import (
	"encoding/xml"
	"errors"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/evictd/evictd/test/node"
)

// samplesOf makes a sample each millisecond from amounts in MiB.
func samplesOf(amounts ...int64) (samples []sample) {
	for i, amount := range amounts {
		samples = append(samples, sample{at: time.Duration(i) * time.Millisecond, available: amount * node.MiB})
	}
	return samples
}

func TestTimesRunFromTheLastSampleAboveTheThreshold(t *testing.T) {
	r, err := judge(samplesOf(520, 510, 500, 490, 480, 480, 530, 560), threshold, 40*node.MiB)
	if err != nil || r.Death != 5 || r.GrowthStopped != 2 || r.LeastLeft != 480 || r.SizeAtCrossing != 60 {
		t.Errorf("%+v, %v", r, err)
	}
	for _, samples := range [][]sample{samplesOf(520, 510, 560), samplesOf(490, 480, 560)} {
		if _, err := judge(samples, threshold, 0); !errors.Is(err, errNoCrossing) {
			t.Errorf("%v: error %v", samples, err)
		}
	}
}

func TestWhatADaemonTakesToStopAHogIsNotItsGrowth(t *testing.T) {
	samples := samplesOf(510, 500, 499, 498, 498, 490, 560)
	for i, held := range []int64{10, 20, 21, 22, 22, 22, 0} {
		samples[i].held = held * node.MiB
	}
	if r, err := judge(samples, threshold, 0); err != nil || r.GrowthStopped != 2 || r.LeastLeft != 490 {
		t.Errorf("%+v, %v", r, err)
	}
}

func outcomeOf(deaths map[string][]float64) *outcome {
	o := newOutcome(sizes{})
	for series, times := range deaths {
		for _, death := range times {
			o.addRace(series, race{Death: death, Rate: 200, Trace: [][2]float64{{-100, 520}, {death, 560}}})
		}
	}
	return o
}

func TestStoredPartsAreHeldAgainstTheBestPeer(t *testing.T) {
	path := filepath.Join(t.TempDir(), "results.json")
	stored := results{resultsVersion, map[string]*outcome{
		"kubelet": outcomeOf(map[string][]float64{memoryObeys + by + kubelet: {5000}, memoryObeys + by + kubeletNotified: {40}}),
	}}
	var merged results
	if err := errors.Join(stored.save(path), merged.load(path)); err != nil {
		t.Fatal(err)
	}
	merged.Parts["memory"] = outcomeOf(map[string][]float64{
		memoryObeys + by + evictd: {9, 10, 41}, memoryObeys + by + earlyoom: {60}, diskObeys + by + evictd: {7},
	})
	tables := merged.tables()
	for _, row := range []string{
		"| 10.0 ms | 40.0 ms, kubelet with memcg notification | 1/4 | ≤ 1/4 | met |",
		"| 41.0 ms | 40.0 ms, kubelet with memcg notification | 1.02 | ≤ 1 | **missed** |",
		"| 7.0 ms | not measured |  | ≤ 1/200 | unknown |",
	} {
		if !strings.Contains(tables, row) {
			t.Errorf("no %q in:\n%s", row, tables)
		}
	}
}

func TestPlotShowsTheMedianRaces(t *testing.T) {
	o := outcomeOf(map[string][]float64{plottedAgent: {30, 10, 20}, plottedKubelet: {9000, 2000, 5000}})
	var image struct {
		Texts []string `xml:"text"`
	}
	err := xml.Unmarshal([]byte(plot(middle(o.Series[plottedAgent]), middle(o.Series[plottedKubelet]))), &image)
	if texts := strings.Join(image.Texts, "\n"); err != nil || !strings.Contains(texts, "20.0 ms") || !strings.Contains(texts, "5.00 s") {
		t.Errorf("%v:\n%s", err, texts)
	}
}

func TestAFailedJobCleansUpAndSparesTheNext(t *testing.T) {
	var cleaned bool
	o := part{"part", func(j *job) {
		j.do("first", func(j *job) {
			j.Cleanup(func() { cleaned = true })
			j.Fatal("broken")
		})
		j.do("second", func(j *job) { j.addFigure("figure", 1) })
	}}.run(sizes{})
	if !cleaned || len(o.Figures) != 1 || o.Failures["part/first"] != "broken" || o.fault("part") == nil {
		t.Errorf("cleaned %v: %+v", cleaned, o)
	}
}
