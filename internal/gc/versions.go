package gc

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/distribution/reference"
)

// rankVersions counts the newer versions of each image that may be local. An image is as new as it is in any of its
// repositories, by when it was built or by when it arrived: a reproducible build has no real date, and a restored
// backup no real order of arrival. A tag of "latest" is always the newest, as it is what a bare name means.
func rankVersions(images []Image) {
	repositories, newer := map[string][]*Image{}, map[*Image]int{}
	for i := range images {
		image := &images[i]
		if !image.Local && image.Confirm == nil {
			continue
		}
		newer[image] = len(images)
		tags := 0
		for _, name := range image.Names {
			parsed, err := reference.ParseNormalizedNamed(name)
			tagged, isTag := parsed.(reference.NamedTagged)
			if err != nil || isTag && tagged.Tag() == "latest" {
				newer[image] = 0
			}
			if !isTag {
				continue
			}
			tags++
			if versions := repositories[tagged.Name()]; len(versions) == 0 || versions[len(versions)-1] != image {
				repositories[tagged.Name()] = append(versions, image)
			}
		}
		if tags == 0 {
			newer[image] = 0
		}
	}
	byBuild := func(a, b *Image) int { return cmp.Or(b.Created.Compare(a.Created), b.Pulled.Compare(a.Pulled)) }
	byArrival := func(a, b *Image) int { return cmp.Or(b.Pulled.Compare(a.Pulled), b.Created.Compare(a.Created)) }
	for _, versions := range repositories {
		for _, order := range []func(a, b *Image) int{byBuild, byArrival} {
			slices.SortFunc(versions, order)
			for _, image := range versions {
				first, _ := slices.BinarySearchFunc(versions, image, order) // Equals are all as new as the first.
				newer[image] = min(newer[image], first)
			}
		}
	}
	for image, count := range newer {
		image.newerVersions = count
	}
}

func (p Policy) superseded(image Image) bool {
	return p.KeepLocalVersions > 0 && image.newerVersions >= int(p.KeepLocalVersions)
}

// mayTakeLocal reports whether an image may go though it cannot be pulled again. The versions to keep are kept even
// with LocalImages.
func (p Policy) mayTakeLocal(image Image) bool {
	return p.superseded(image) || p.LocalImages && p.KeepLocalVersions == 0
}

// keepLocal is the reason of a local image that may not go.
func (p Policy) keepLocal(image Image) keep {
	if p.KeepLocalVersions > 0 {
		group := fmt.Sprintf("among the newest %d of a local repository", p.KeepLocalVersions)
		return keep{why: "it is " + group, group: group, remedy: "a lower --keep-local-image-versions, or --collect-local-images without it"}
	}
	if image.newerVersions > 0 {
		return keep{
			why:   "it came from no registry and has newer versions, which needs --keep-local-image-versions or --collect-local-images",
			group: "from no registry, with newer versions", remedy: "--keep-local-image-versions or --collect-local-images",
		}
	}
	return keep{why: "it came from no registry, which needs --collect-local-images", group: "from no registry", remedy: "--collect-local-images"}
}
