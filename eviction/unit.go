package eviction

// Unit returns what amounts of the resource are in: a pod's usage, a need, or what was freed.
// Unlike [Signal.Unit], it is never [TimeShare].
func (r Resource) Unit() Unit { return r.traits().unit }
