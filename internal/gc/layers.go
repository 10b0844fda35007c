package gc

// maxBytes bounds a size that a daemon gives, so that sums of them cannot overflow.
const maxBytes = 1 << 60

// layerTree holds the layers of the images that stay. A daemon shares a layer only between images that also share all
// the layers beneath it, so each image is a path from the root.
type layerTree struct {
	above map[string]*layerTree
	// bytes and unpacked are those of the image that ends here, if one does.
	bytes, unpacked int64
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
	t.bytes, t.unpacked = image.Bytes, image.Unpacked
}

// ownBytes returns the size of another image, less that of its base if that stays. own is false if all its layers stay.
func (t *layerTree) ownBytes(image Image) (bytes int64, own bool) {
	var base, unpackedBase int64
	for _, layer := range image.Layers {
		if t = t.above[layer]; t == nil {
			break
		}
		base, unpackedBase = max(base, t.bytes), max(unpackedBase, t.unpacked)
	}
	if t != nil && len(image.Layers) > 0 {
		return 0, false
	}
	// The base's packed layers may count in its size alone: a pull skips a layer that is unpacked already, and
	// another copy may be compressed otherwise. Packed, a layer takes at most about as much again.
	byFiles := min(2*excess(image.Unpacked, unpackedBase), excess(image.Bytes, 0))
	return max(excess(image.Bytes, base), byFiles), true
}

func excess(size, base int64) int64 { return min(max(size, base)-base, maxBytes) }
