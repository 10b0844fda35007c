package docker

import (
	"context"
	"fmt"
	"net/url"
	"time"

	"github.com/moby/moby/api/types/system"

	"github.com/evictd/evictd/internal/gc"
	"github.com/evictd/evictd/internal/runtime/container"
)

// diskUsage is what is read of "docker system df".
type diskUsage struct {
	Containers []containerUsage
	Volumes    []volumeUsage
	BuildCache []cacheRecord
}

type containerUsage struct {
	ID     string
	SizeRw int64
}

type volumeUsage struct {
	Name      string
	UsageData struct{ Size *int64 }
}

type cacheRecord struct {
	ID, Description       string
	InUse, Shared         bool
	Size                  int64
	CreatedAt, LastUsedAt time.Time
	// Parent became Parents in API 1.42. The space is Docker's.
	Parent  string
	Parents []string `json:" Parents"`
}

// diskUsage sizes the objects of the given kinds. A daemon before API 1.42 sizes them all.
func (d *daemon) diskUsage(ctx context.Context, kinds ...system.DiskUsageObject) (diskUsage, error) {
	query := url.Values{"verbose": {"1"}}
	for _, kind := range kinds {
		query.Add("type", string(kind))
	}
	// API 1.52 moved the lists.
	var answer struct {
		diskUsage
		ContainerUsage  *struct{ Items []containerUsage }
		VolumeUsage     *struct{ Items []volumeUsage }
		BuildCacheUsage *struct{ Items []cacheRecord }
	}
	err := d.get(ctx, "/system/df", query, &answer)
	if answer.ContainerUsage != nil {
		answer.Containers = answer.ContainerUsage.Items
	}
	if answer.VolumeUsage != nil {
		answer.Volumes = answer.VolumeUsage.Items
	}
	if answer.BuildCacheUsage != nil {
		answer.BuildCache = answer.BuildCacheUsage.Items
	}
	return answer.diskUsage, err
}

// Survey implements [gc.Surveyor]. The sizes are asked for last, so that a daemon that is too slow with them still
// has its containers and volumes counted.
func (d *daemon) Survey(ctx context.Context) ([]gc.Remainder, error) {
	h, err := d.describeHost(ctx)
	if err != nil {
		return nil, err
	}
	containers, err := d.listAll(ctx)
	if err != nil {
		return nil, err
	}
	var dangling struct{ Volumes []struct{ Name string } }
	if err := d.get(ctx, "/volumes", url.Values{"filters": {`{"dangling":["true"]}`}}, &dangling); err != nil {
		return nil, fmt.Errorf("list volumes: %w", err)
	}
	usage, err := d.diskUsage(ctx, system.ContainerObject, system.VolumeObject, system.BuildCacheObject)
	if err != nil {
		err = fmt.Errorf("ask for the sizes: %w", err)
	}
	layerSizes, volumeSizes := map[string]*int64{}, map[string]*int64{}
	for _, c := range usage.Containers {
		layerSizes[c.ID] = &c.SizeRw
	}
	for _, v := range usage.Volumes {
		volumeSizes[v.Name] = v.UsageData.Size
	}

	var stopped, volumes, cache []gc.Item
	for _, c := range containers {
		if !isLive(c.State) && !container.OwnedByKubelet(c.Labels) && !d.isDisposable(c) {
			stopped = append(stopped, gc.Item{Name: ownName(c.Names), Size: layerSizes[c.ID]})
		}
	}
	for _, v := range dangling.Volumes {
		volumes = append(volumes, gc.Item{Name: v.Name, Size: volumeSizes[v.Name]})
	}
	for _, record := range usage.BuildCache {
		if !record.InUse && !record.Shared && !d.env.Settings().GC.BuildCache {
			cache = append(cache, gc.Item{Size: &record.Size})
		}
	}
	command := h.namespace()
	return []gc.Remainder{
		gc.Remainder{
			Kind: gc.KindContainer, Why: "stopped, and not disposable",
			Remedy: fmt.Sprintf(`"disposable: true" in containerRules, --disposable-containers, or "%s rm"`, command),
		}.Of(stopped),
		gc.Remainder{Kind: gc.KindVolume, Why: "used by no container", Remedy: fmt.Sprintf(`"%s volume rm", as the agent never removes a volume`, command)}.Of(volumes),
		gc.Remainder{Kind: gc.KindBuildCache, Why: "used by no build", Remedy: "--collect-build-cache"}.Of(cache),
	}, err
}
