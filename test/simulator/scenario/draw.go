package scenario

import (
	"fmt"
	"math"
	"math/rand/v2"
	"time"
)

// leadIn is how long the node runs before its trouble begins.
const leadIn = 30 * time.Second

// drawing is a scenario in the making.
type drawing struct {
	Scenario
	*rand.Rand
	// headroom is what is available above the threshold at the start.
	headroom float64
	// untouched has the indices of the pods that are still steady.
	untouched []int
	// alone means that no other trouble may join the first.
	alone bool
}

// Draw returns the scenario of a seed.
func Draw(seed uint64) Scenario {
	d := drawing{Scenario: Scenario{Seed: seed}, Rand: rand.New(rand.NewPCG(seed, 1))}
	d.drawNode()
	d.drawPods()
	d.drawFaults()
	for range d.IntN(4) {
		d.drawSwing()
	}
	for range pick(d.Rand, 1, 1, 1, 2) {
		d.drawTrouble()
	}
	d.drawMishaps()

	d.Capacity = d.Threshold + d.headroom
	for i := range d.Pods {
		d.Capacity += d.Pods[i].Base
	}
	return d.Scenario
}

func pick[T any](from *rand.Rand, choices ...T) T { return choices[from.IntN(len(choices))] }

func (d *drawing) chance(of float64) bool { return d.Float64() < of }

// spread is uniform in the logarithm, as sizes and rates on real nodes differ by orders of magnitude.
func (d *drawing) spread(least, most float64) float64 {
	return least * math.Pow(most/least, d.Float64())
}

func (d *drawing) seconds(least, most float64) time.Duration {
	return time.Duration(d.spread(least, most) * float64(time.Second))
}

func (d *drawing) drawNode() {
	switch d.Resource = pick(d.Rand, Memory, Memory, Disk, Disk, Tasks); d.Resource {
	case Memory:
		d.Threshold, d.Noise = pick(d.Rand, 100.0, 300, 500, 1024, 2048)*mebibyte, d.spread(0.05, 2)*mebibyte
	case Disk:
		d.Threshold, d.Noise = pick(d.Rand, 500.0, 3072, 10240, 20480)*mebibyte, d.spread(0.01, 0.5)*mebibyte
	case Tasks:
		d.Threshold, d.Noise = pick(d.Rand, 200.0, 1000, 4000), d.spread(0.2, 2)
	}
	if d.chance(0.2) {
		d.Grace = d.seconds(2, 30)
	}
	d.headroom, d.Length = d.Threshold*d.spread(0.03, 1), leadIn+2*time.Minute
	if d.chance(0.1) {
		d.Length += 8 * time.Minute
	}
}

func (d *drawing) drawPods() {
	d.Pods = []Pod{{Name: "host", Host: true, Base: d.Threshold * d.spread(1, 4)}}
	for i := range int(d.spread(2, 201)) {
		p := Pod{
			Name: fmt.Sprintf("pod%03d", i), Priority: pick[int32](d.Rand, -10, 0, 0, 0, 0, 0, 100, 1000), Protected: d.chance(0.05),
			Age: d.seconds(60, 86400), Base: math.Ceil(d.Threshold * d.spread(0.005, 4)), KeptBase: d.Resource == Disk && d.chance(0.3),
			Refuses: d.chance(0.1), TermTime: d.seconds(0.01, 60), KillTime: d.seconds(0.002, 0.05), ReleaseTime: d.seconds(0.001, 0.02),
		}
		if d.Resource != Tasks {
			p.Request = p.Base * pick(d.Rand, 0, 0, d.spread(0.3, 0.9), d.spread(1.1, 3), d.spread(1.1, 3))
		}
		if d.chance(0.1) {
			p.KillTime = d.seconds(0.05, 3)
		}
		if d.Resource == Disk {
			p.WalkTime, p.ReleaseTime = 2*time.Millisecond, d.seconds(0.005, 15)
			if d.chance(0.03) {
				p.WalkTime = d.seconds(0.05, 1)
			}
		}
		if d.chance(0.05) {
			p.FailedStops = 1 + d.IntN(2)
		}
		d.Pods = append(d.Pods, p)
	}
	for _, i := range d.Perm(len(d.Pods) - 1) {
		d.untouched = append(d.untouched, i+1)
	}
}

func (d *drawing) drawFaults() {
	d.Lateness, d.Missing = d.seconds(0.0002, 0.02), pick(d.Rand, 0, 0, 0.01, 0.1)
	if d.chance(0.1) {
		d.RestartAt = leadIn + d.seconds(1, 60)
	}
}

// takePod returns a pod that is still steady, or nil.
func (d *drawing) takePod() *Pod {
	if len(d.untouched) == 0 {
		return nil
	}
	p := &d.Pods[d.untouched[0]]
	d.untouched = d.untouched[1:]
	return p
}

// fastest is the most that one pod takes in a second. The benchmark's hog reaches about as much.
var fastest = map[Resource]float64{Memory: 4096 * mebibyte, Disk: 4096 * mebibyte, Tasks: 10_000}

// timeToRise is never so short that the margin would be gone before any agent could act: in 0.2 s,
// or within two of the waits that this pod and node impose.
func (d *drawing) timeToRise(p *Pod, size, least, most float64) time.Duration {
	blind := 100*time.Millisecond + p.WalkTime
	if d.RestartAt > 0 {
		blind += Downtime
	}
	margin := d.Threshold
	if d.Grace > 0 {
		margin /= 2
	}
	return max(d.seconds(least, most), time.Duration(float64(time.Second)*size/fastest[d.Resource]), time.Duration(float64(2*blind)*size/margin))
}

// drawSwing gives a pod the ups and downs of a healthy program.
func (d *drawing) drawSwing() {
	if len(d.untouched) < 2 {
		return
	}
	p := d.takePod()
	c := Curve{Shape: pick(d.Rand, Sawtooth, Periodic, Steady), Size: d.Threshold * d.spread(0.02, 0.2)}
	switch c.Shape {
	case Sawtooth:
		c.Rise = d.timeToRise(p, c.Size, 0.2, 30)
		c.Period = c.Rise
	case Periodic:
		c.Rise, c.Hold = d.timeToRise(p, c.Size, 0.05, 2), d.seconds(0.1, 5)
		c.Period = c.Rise + c.Hold + d.seconds(1, 60)
	default:
		c = d.trace(p, c.Size)
		c.Period = c.Rise
	}
	c.Onset = -time.Duration(d.Int64N(int64(c.Period)))
	if p.Curve = c; p.Request > p.Base {
		p.Request += c.Size
	}
}

// trace scales a recorded program to a size, and slows it down if it would then rise too fast.
func (d *drawing) trace(p *Pod, size float64) Curve {
	c := pick(d.Rand, recorded[d.Resource]...)
	var steepest float64
	for i := range len(c.trace) - 1 {
		steepest = max(steepest, c.trace[i+1]-c.trace[i])
	}
	c.Size, c.Rise = size, max(c.Rise, time.Duration(len(c.trace))*d.timeToRise(p, steepest*size, 0.001, 0.001))
	return c
}

// drawTrouble has a pod, or the host, take the node across its threshold.
func (d *drawing) drawTrouble() {
	p := d.takePod()
	if p == nil || d.chance(0.2) && d.Pods[0].Curve.Shape == Steady {
		p = &d.Pods[0]
	}
	depth := d.spread(0.02, 3)
	if !p.Evictable() {
		depth = d.spread(0.02, 0.4)
	}
	c := Curve{Shape: pick(d.Rand, Ramp, Ramp, SlowLeak, SlowLeak, FastLeak, FastLeak, Stairs, Burst, Burst, Steady), Size: d.headroom + depth*d.Threshold}
	switch c.Shape {
	case Ramp:
		c.Rise = d.timeToRise(p, c.Size, 0.1, 60)
	case SlowLeak:
		c.Size, c.Rise = d.headroom, d.seconds(10, (d.Length-leadIn).Seconds()/2)
	case FastLeak:
		c.Size = d.Threshold
		c.Rise = d.timeToRise(p, c.Size, 0.1, 20)
		p.Replaced = p.Evictable() && d.chance(0.3)
	case Stairs:
		c.Size, c.Period = d.headroom*d.spread(0.2, 0.6), d.seconds(0.5, 15)
		c.Rise = min(d.timeToRise(p, c.Size, 0.05, 0.5), c.Period)
	case Burst:
		c.Rise, c.Hold = d.timeToRise(p, c.Size, 0.1, 5), d.seconds(0.1, 30)
	default:
		c = d.trace(p, c.Size)
	}
	// What cannot be evicted either never stops, or fits and is the only trouble. Nothing but luck could
	// tell a host process that will stop just past exhaustion from one that leaks.
	alone := !p.Evictable() && !c.Endless()
	if d.Troubles > 0 && (alone || d.alone) {
		return
	}
	d.Troubles, d.alone = d.Troubles+1, alone
	c.Onset = leadIn + time.Duration(d.Int64N(int64(10*time.Second)))
	// Data that stays is on a disk, or in a tmpfs.
	kept := map[Resource]float64{Disk: 0.35, Memory: 0.05}[d.Resource]
	p.Curve, p.KeptGrowth = c, c.Shape != Burst && !p.Replaced && d.chance(kept)
	if p.Request > p.Base && d.chance(0.3) {
		p.Request += c.Size
	}
}

func (d *drawing) drawMishaps() {
	if p := d.takePod(); p != nil && d.chance(0.2) {
		p.DeletedAt = leadIn + d.seconds(1, 60)
		p.EndsAt = p.DeletedAt + d.seconds(2, 300)
	}
	if p := d.takePod(); p != nil && d.chance(0.1) {
		p.Unreadable = true
	}
}
