package eviction

// Code names a verdict for programs. The sentence beside it may be reworded; a code never is.
type Code string

// The grounds for an eviction.
const (
	// CodeRelief: what the victims free ends the shortage, and it stays ended.
	CodeRelief Code = "relief"
	// CodeRunaway: the pod's own growth would exhaust the resource.
	CodeRunaway Code = "runaway"
	// CodeProcessKill: either of those holds of a pod that grows, and only one of its processes is killed.
	CodeProcessKill Code = "process-kill"
	// CodeOverLimit: the pod is over a storage limit of its own.
	CodeOverLimit Code = "over-limit"
	// CodeRequested: an operator asked for it.
	CodeRequested Code = "requested"
)

// What a decision is waiting for.
const (
	CodeAwaitingPods    Code = "awaiting-pods"
	CodeAwaitingVictim  Code = "awaiting-victim"
	CodeAwaitingGarbage Code = "awaiting-garbage"
	CodeAwaitingHook    Code = "awaiting-hook"
	CodeAwaitingReading Code = "awaiting-reading"
	CodeMeasuring       Code = "measuring"
	CodeWatching        Code = "watching"
)

// Why nobody is evicted. [Reason.Nobody] is set with these.
const (
	CodeUnownedGrowth      Code = "unowned-growth"
	CodeProtectedGrowth    Code = "protected-growth"
	CodeKeptGrowth         Code = "kept-growth"
	CodeTooLittleToFree    Code = "too-little-to-free"
	CodeLeftBehind         Code = "left-behind"
	CodeProtectedOverLimit Code = "protected-over-limit"
	CodeOwnLimitStall      Code = "own-limit-stall"
	CodeAlreadyLeaving     Code = "already-leaving"
	CodeBackoff            Code = "backoff"
	CodeOwnerBackoff       Code = "owner-backoff"
)

// verdict is the answer of a check. The zero verdict leaves the matter to the next.
type verdict struct {
	code     Code
	sentence string
	victim   *entry
	nobody   bool
	// insteadOf is the eviction that the kill of one process stands in for.
	insteadOf *verdict
}

// undecided reports whether the choice is put off: it is neither a victim nor nobody.
func (v verdict) undecided() bool { return v.victim == nil && !v.nobody }

func waitIf(holds bool, code Code, sentence string) verdict {
	if !holds {
		return verdict{}
	}
	return verdict{code: code, sentence: sentence}
}

func nobodyIf(holds bool, code Code, why string) verdict {
	if !holds {
		return verdict{}
	}
	return verdict{nobody: true, code: code, sentence: "evicting nobody: " + why}
}

func evictFor(ground Code, victim *entry, why string) verdict {
	if victim == nil || victim.alreadyLeaving {
		return nobodyIf(true, CodeAlreadyLeaving, "the pods that would have to go are on their way out")
	}
	return verdict{code: ground, sentence: "evicting " + victim.pod.String() + ": " + why, victim: victim}
}
