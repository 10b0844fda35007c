// Package eviction decides when a node is under pressure and which pod must go.
//
// It only decides. Package stats takes the readings, and the caller stops the pods. [Step] has no
// clock, does no I/O and changes none of its arguments, so the same arguments always give the same
// result, and a decision can be tested or replayed without a node.
//
// # The policy
//
// A [Policy] is a list of thresholds. Each names a [Signal], such as memory.available, and the level
// at which it is met. A hard threshold trips at once, and a soft one when it has been met for its
// grace. [ParseThreshold] reads one as the kubelet's flags spell it.
//
// Call [Policy.Validate] before the first Step. Step passes over a threshold whose signal the node
// does not have, so a misspelt one would guard nothing.
//
// # The loop
//
// Start from the zero [State], and repeat:
//
//  1. Refresh a [stats.Provider]. Put its summary, the time and the live pods in an [Input].
//  2. Call Step, and keep the State that it returns for the next call.
//  3. Start each of [Decision.Actions], in order, without waiting for it. Report how it went as an
//     [Outcome] in a later Input.
//  4. Have the provider take the measurements in [Decision.Measure]. Pods are measured only on
//     request, and a choice of victim waits for the figures.
//  5. If [Decision.Finished] lists an eviction, call [stats.Provider.ForgetTrends].
//  6. Wait for [Decision.Next], or until an outcome or a measurement comes in.
//
// The example has the outline of this. A State can be saved as JSON, so that timers and evictions
// under way outlast a restart. With [Policy.DryRun], Step names victims without expecting them to go.
// With [Policy.BeforeEvictionTimeout], an eviction may begin with a hook; see [Action.Hook].
//
// # Who is evicted
//
// Pods are ranked as the kubelet documents: those above their request first, then the lower
// priority, then the larger excess. A critical or protected pod is never evicted. A tripped
// threshold evicts on one of two grounds:
//
//   - [CodeRelief]: what the victims free ends the shortage, and it stays ended.
//   - [CodeRunaway]: the pod's own growth would exhaust the resource.
//
// With neither, nobody is evicted and [Reason.Nobody] is set. That usually needs a person, for
// instance when a process outside every pod is leaking.
//
// # Reading a decision
//
// [Decision.Conditions] says whether the node is under pressure. Each tripped threshold in
// [Decision.Thresholds] that has a reading has a [Reason], with the figures, the ranking and the
// verdict. Programs should go by [Reason.Code], since the sentence beside it may be reworded.
// [Lineup] gives the ranking while no threshold is met.
package eviction
