package config

import (
	"cmp"
	"testing"
	"time"
)

func TestContradictoryCollectionSettings(t *testing.T) {
	expectError(t, prepare(t, inFile("imageGCHighThresholdPercent: 70")),
		"config.yaml:1: imageGCHighThresholdPercent: imageGCLowThresholdPercent (80, default) must be less than imageGCHighThresholdPercent (70, config.yaml)")
	expectError(t, prepare(t, nil, "--image-gc-low-threshold=85"), "--image-gc-low-threshold: imageGCLowThresholdPercent (85, flag) must be less")
	expectError(t, prepare(t, inFile("imageMaximumGCAge: 2m")), "config.yaml:1: imageMaximumGCAge: imageMaximumGCAge (2m, config.yaml) must be more than imageMinimumGCAge (2m, default)")
}

func TestZeroMinimumImageAgeIsTheDefaultOnlyForTheKubelet(t *testing.T) {
	equal(t, "kubelet", load(t, inFile(kubeletHeader+"imageMinimumGCAge: 0s")).GC.MinImageAge, 2*time.Minute)
	equal(t, "own", load(t, inFile("imageMinimumGCAge: 0s")).GC.MinImageAge, 0)
}

func TestImageMarksBesideAKubelet(t *testing.T) {
	const off = "imageGCHighThresholdPercent: 100\n"
	for _, c := range []struct {
		kubelet, flag string
		high, low     int32
		keepsAll      bool
	}{
		{"", "--kubelet-config=", 99, 95, false},
		{"", "", 85, 80, false},
		{"imageGCHighThresholdPercent: 70\nimageGCLowThresholdPercent: 60", "", 70, 60, false},
		{"", "--image-gc-low-threshold=50", 85, 50, false},
		{off, "", 100, 80, false},
		{off + "evictionHard: {memory.available: 1Gi, nodefs.available: 0%}", "", 100, 80, true},
		{off + "evictionHard: {}", "--config=kubelet.yaml", 100, 80, true},
		{off + "evictionHard: {}", "--image-gc-high-threshold=90", 90, 80, false},
		{off + "evictionHard: {}", "--image-gc-high-threshold=100", 100, 80, true},
	} {
		args := []string{"--runtime=kubernetes", "--kubelet-config=kubelet.yaml", cmp.Or(c.flag, "--dry-run")}
		s := load(t, files{"kubelet.yaml": kubeletHeader + c.kubelet}, args...)
		if got := s.KubeletGC; got.HighPercent != c.high || got.LowPercent != c.low || got.KubeletKeepsImages != c.keepsAll {
			t.Errorf("%+v: got %+v", c, got)
		}
		equal(t, "collection before the condition", s.Policy.CollectBeforeCondition, !c.keepsAll)
		equal(t, "the kubelet's marks are off", s.KubeletGC.KubeletMarksOff, c.high == 100)
	}
}
