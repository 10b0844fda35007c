package config

import (
	"fmt"
	"strings"
	"time"

	"github.com/evictd/evictd/internal/sys/document"
	"github.com/evictd/evictd/internal/sys/quantity"
)

const (
	fieldHighMark    = "imageGCHighThresholdPercent"
	fieldLowMark     = "imageGCLowThresholdPercent"
	fieldMinImageAge = "imageMinimumGCAge"
	fieldMaxImageAge = "imageMaximumGCAge"
)

func (l *loader) collectionTable() []field {
	return []field{
		{fieldHighMark, "image-gc-high-threshold", "85", true, single,
			"`percent` of the bytes or inodes in use at which unused images go; 100 turns that off", scalar(&l.GC.HighPercent, parseWholePercent)},
		{fieldLowMark, "image-gc-low-threshold", "80", true, single,
			"`percent` in use at which images stop going", scalar(&l.GC.LowPercent, parseWholePercent)},
		{fieldMinImageAge, "minimum-image-ttl-duration", "2m", true, single,
			"`duration` for which a new image is spared", scalar(&l.GC.MinImageAge, parseDuration)},
		{fieldMaxImageAge, "maximum-image-ttl-duration", "0s", true, single,
			"`duration` without use after which an image goes; 0s for never", scalar(&l.GC.MaxImageAge, parseDuration)},
		{"imageGCPeriod", "image-gc-period", "5m", false, single,
			"longest `duration` between two looks at the images", scalar(&l.GC.ImagePeriod, parsePeriod)},
		{"keepImages", "keep-images", "", false, list,
			"`list` of patterns for images that never go", listOf(&l.GC.KeepImages, parsePattern)},
		{"collectLocalImages", "collect-local-images", "false", false, boolean,
			"on Docker and Podman, also collect tagged images that came from no registry", scalar(&l.GC.LocalImages, document.Bool)},
		{"collectBuildCache", "collect-build-cache", "false", false, boolean,
			"on Docker, also collect the build cache", scalar(&l.GC.BuildCache, document.Bool)},
		{"containerMinimumGCAge", "minimum-container-ttl-duration", "0s", false, single,
			"`duration` from its creation for which a dead container is spared", scalar(&l.GC.MinContainerAge, parseDuration)},
		{"maxDeadContainers", "maximum-dead-containers", "-1", false, single,
			"`number` of dead containers to keep in all; negative for any", scalar(&l.GC.MaxDead, parseInt32)},
		{"maxDeadContainersPerContainer", "maximum-dead-containers-per-container", "1", false, single,
			"`number` of dead instances to keep of each container; negative for any", scalar(&l.GC.MaxDeadPerContainer, parseInt32)},
		{"containerGCPeriod", "container-gc-period", "1m", false, single,
			"`duration` between two looks at the dead containers", scalar(&l.GC.ContainerPeriod, parsePeriod)},
		{"reserveSize", "reserve-size", "32Mi", false, single,
			"`size` of the file kept on each watched filesystem of a container host, to release when it is full; 0 for none",
			store{set: scalar(&l.ReserveBytes, quantity.Bytes).set, show: func() string { return quantity.Format(l.ReserveBytes) }}},
	}
}

// checkCollection refuses settings that contradict each other.
func (l *loader) checkCollection() error {
	switch p := l.GC; {
	case p.LowPercent >= p.HighPercent && p.HighPercent < 100:
		return l.contradiction(fieldLowMark, "less", fieldHighMark)
	case p.MaxImageAge != 0 && p.MaxImageAge <= p.MinImageAge:
		return l.contradiction(fieldMaxImageAge, "more", fieldMinImageAge)
	default:
		return nil
	}
}

// contradiction blames a field that was set, and says where each value is from.
func (l *loader) contradiction(name, relation, otherName string) error {
	one, other := l.given[name], l.given[otherName]
	blamed := one
	if one.origin == originDefault {
		blamed = other
	}
	return blamed.node.Errorf("%s (%s, %s) must be %s than %s (%s, %s)", name, one.node.Text, one.origin, relation, otherName, other.node.Text, other.origin)
}

func parseWholePercent(text string) (int32, error) {
	percent, err := parseInt32(strings.TrimSuffix(text, "%"))
	if err == nil && (percent < 0 || percent > 100) {
		err = fmt.Errorf("%.80q is not from 0 to 100", text)
	}
	return percent, err
}

func parsePeriod(text string) (time.Duration, error) {
	const shortest = 100 * time.Millisecond
	period, err := parseDuration(text)
	if err == nil && period < shortest {
		err = fmt.Errorf("%.80q is shorter than %s", text, shortest)
	}
	return period, err
}
