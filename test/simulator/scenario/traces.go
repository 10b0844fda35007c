package scenario

import (
	"embed"
	"encoding/csv"
	"slices"
	"strconv"
	"time"
)

const traceStep = 50 * time.Millisecond

//go:embed traces/*.csv
var traceFiles embed.FS

// recorded has each resource's traces, as curves of size 1.
var recorded = readTraces("postgres", "jvm", "build")

func readTraces(programs ...Shape) map[Resource][]Curve {
	curves := map[Resource][]Curve{}
	for _, program := range programs {
		rows := must(csv.NewReader(must(traceFiles.Open("traces/" + string(program) + ".csv"))).ReadAll())
		for _, resource := range resources {
			column := slices.Index(rows[0], string(resource))
			var samples []float64
			for _, row := range rows[1:] {
				samples = append(samples, must(strconv.ParseFloat(row[column], 64)))
			}
			if peak := slices.Max(samples); peak > 0 {
				for i := range samples {
					samples[i] /= peak
				}
				curves[resource] = append(curves[resource], Curve{Shape: program, Size: 1, Rise: time.Duration(len(samples)) * traceStep, trace: samples})
			}
		}
	}
	return curves
}

// must is for the embedded files, in which an error is a fault of the build.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
