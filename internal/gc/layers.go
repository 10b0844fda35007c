package gc

// maxBytes bounds a size that a daemon gives, so that sums of them cannot overflow.
const maxBytes = 1 << 60

// layerTree holds the layers of the images that stay. A daemon shares a layer only between images that also share all
// the layers beneath it, so each image is a path from the root.
type layerTree struct {
	above map[string]*layerTree
	// bytes is the size of the image that ends here, if one does.
	bytes int64
}

func (t *layerTree) add(image Image) {
	for _, layer := range image.Layers {
		if t.above == nil {
			t.above = map[string]*layerTree{}
		}
		if t.above[layer] == nil {
			t.above[layer] = &layerTree{}
		}
		t = t.above[layer]
	}
	t.bytes = image.Bytes
}

// ownBytes returns the size of another image, less that of its base if that stays. own is false if all its layers stay.
func (t *layerTree) ownBytes(image Image) (bytes int64, own bool) {
	var base int64
	for _, layer := range image.Layers {
		if t = t.above[layer]; t == nil {
			break
		}
		base = max(base, t.bytes)
	}
	if t != nil && len(image.Layers) > 0 {
		return 0, false
	}
	return min(max(image.Bytes, base)-base, maxBytes), true
}
