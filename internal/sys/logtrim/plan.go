package logtrim

import "golang.org/x/sys/unix"

// step cuts a file down to its last bytes, or removes it if those are none.
type step struct {
	generation
	keep, frees int64
}

// plan spends the bytes to keep on the newest files. A compressed one is kept whole or not at all.
func (l Log) plan(d directory, keep int64) (steps []step, err error) {
	generations, err := l.generations(d)
	var total int64
	for _, g := range generations {
		s := step{generation: g, keep: max(keep, 0), frees: g.data}
		keep -= g.data
		if s.keep > 0 {
			if g.compressed || g.data-s.keep < worthwhile {
				continue
			}
			if s.frees, err = l.excessOf(d, s); err != nil {
				return nil, ignoreMissing(err)
			} else if s.frees < worthwhile {
				continue
			}
		}
		steps, total = append(steps, s), total+s.frees
	}
	if total < worthwhile {
		return nil, err
	}
	return steps, nil
}

// excessOf allows for what the way of cutting leaves beside the last lines.
func (l Log) excessOf(d directory, s step) (int64, error) {
	f, err := l.open(d, s.name, unix.O_RDONLY)
	if err != nil {
		return 0, err
	}
	defer f.close()
	switch excess := f.data() - s.keep; {
	case s.age > 0:
		return excess, nil
	case l.Format == Local:
		return excess - (f.size()/padLength+1)*f.block, nil
	case l.FixedOffsets:
		return excess - s.keep, nil
	default:
		return excess, nil
	}
}
