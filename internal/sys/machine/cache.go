package machine

import (
	"context"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// maxAge bounds the reads that callers can cause, however many they are.
	maxAge = time.Second
	// readTimeout is how long after its start a read is waited for.
	readTimeout = 250 * time.Millisecond
)

// results has a *result for each read that is in flight or younger than maxAge.
var results sync.Map

type result struct {
	value atomic.Value
	// ready is closed when the read has finished or timed out.
	ready <-chan struct{}
}

// cached shares one read among the callers with a key. While that is late it returns the zero value.
func cached[T any](key string, read func() T) T {
	ctx, finish := context.WithTimeout(context.Background(), readTimeout)
	stored, shared := results.LoadOrStore(key, &result{ready: ctx.Done()})
	r := stored.(*result)
	defer finish()
	if !shared {
		go func() {
			r.value.Store(read())
			finish()
			time.AfterFunc(maxAge, func() { results.Delete(key) })
		}()
	}
	<-r.ready
	value, _ := r.value.Load().(T)
	return value
}
