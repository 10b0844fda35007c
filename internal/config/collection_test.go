package config

import (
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
