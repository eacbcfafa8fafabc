//go:build linux

package main

import (
	"errors"
	"fmt"
	"io"
	"text/tabwriter"
	"time"
)

// result is what one library cost. An update is a state that arrived, at the hub
// or at an endpoint. CPU and memory are the hub's alone; packets and bytes are
// all that passed its port in either direction, with IP and UDP headers.
type result struct {
	Library          string  `json:"library"`
	Encrypted        bool    `json:"encrypted"`
	UpdatesPerSecond float64 `json:"updates_per_s"`
	CPUPerUpdate     float64 `json:"cpu_us_per_update"`
	CPUCores         float64 `json:"cpu_cores"`
	BytesPerUpdate   float64 `json:"bytes_per_update"`
	PacketsPerUpdate float64 `json:"packets_per_update"`
	MemoryPerLink    float64 `json:"memory_bytes_per_link"`
	ConnectSeconds   float64 `json:"connect_s"`
	ConnectBytes     uint64  `json:"connect_bytes"`
}

// reading is the state of every meter at one instant.
type reading struct {
	at      time.Time
	updates uint64
	cpu     time.Duration
	traffic traffic
}

type trial struct {
	hub, endpoints *child
	capture        *capture
}

func measure(lib library, opt options) (r result, err error) {
	var t trial
	if t.capture, err = startCapture(hubAddr.Port()); err != nil {
		return r, err
	}
	defer t.capture.close()
	if t.endpoints, err = startChild(roleEndpoints); err != nil {
		return r, err
	}
	defer t.endpoints.stop()
	if t.hub, err = startChild(roleHub); err != nil {
		return r, err
	}
	defer t.hub.stop()

	far, err := t.endpoints.call(request{Op: opPrepare, Library: lib.name, Links: opt.links})
	if err != nil {
		return r, err
	}
	empty, err := t.hub.call(request{Op: opMemory})
	if err != nil {
		return r, err
	}
	if _, err := t.hub.call(request{Op: opPrepare, Library: lib.name, Links: opt.links, Secret: far.Secret}); err != nil {
		return r, err
	}

	start := time.Now()
	if err := t.both(opConnect); err != nil {
		return r, err
	}
	connected, err := t.read()
	if err != nil {
		return r, err
	}
	if err := t.both(opPlay); err != nil {
		return r, err
	}
	time.Sleep(opt.warmup)
	first, err := t.read()
	if err != nil {
		return r, err
	}
	time.Sleep(opt.duration)
	last, err := t.read()
	if err != nil {
		return r, err
	}
	full, err := t.hub.call(request{Op: opMemory})
	if err != nil {
		return r, err
	}

	updates, seconds := float64(last.updates-first.updates), last.at.Sub(first.at).Seconds()
	if last.updates <= first.updates {
		return r, errors.New("no state arrived")
	}
	cpu := (last.cpu - first.cpu).Seconds()
	return result{
		Library:          lib.title,
		Encrypted:        lib.encrypted,
		UpdatesPerSecond: updates / seconds,
		CPUPerUpdate:     1e6 * cpu / updates,
		CPUCores:         cpu / seconds,
		BytesPerUpdate:   float64(last.traffic.bytes-first.traffic.bytes) / updates,
		PacketsPerUpdate: float64(last.traffic.packets-first.traffic.packets) / updates,
		MemoryPerLink:    max(0, float64(full.Memory-empty.Memory)/float64(opt.links)),
		ConnectSeconds:   connected.at.Sub(start).Seconds(),
		ConnectBytes:     connected.traffic.bytes,
	}, nil
}

// both has the two sides do op at once.
func (t *trial) both(op operation) error {
	done := make(chan error)
	for _, c := range []*child{t.hub, t.endpoints} {
		go func() {
			_, err := c.call(request{Op: op})
			done <- err
		}()
	}
	return errors.Join(<-done, <-done)
}

func (t *trial) read() (reading, error) {
	hub, hubErr := t.hub.call(request{Op: opRead})
	at := time.Now()
	traffic, captureErr := t.capture.read()
	far, farErr := t.endpoints.call(request{Op: opRead})
	return reading{at, hub.Updates + far.Updates, hub.CPU, traffic}, errors.Join(hubErr, captureErr, farErr)
}

func printTable(w io.Writer, results []result) error {
	tw := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(tw, "library\tencrypted\tupdates/s\tCPU µs/update\t% of a core\tbytes/update\tpackets/update\tkB/link\tconnect s\tconnect kB")
	for _, r := range results {
		encrypted := "no"
		if r.Encrypted {
			encrypted = "yes"
		}
		fmt.Fprintf(tw, "%s\t%s\t%.0f\t%.1f\t%.2f\t%.1f\t%.2f\t%.1f\t%.2f\t%.0f\n", r.Library, encrypted, r.UpdatesPerSecond,
			r.CPUPerUpdate, 100*r.CPUCores, r.BytesPerUpdate, r.PacketsPerUpdate, r.MemoryPerLink/1000, r.ConnectSeconds, float64(r.ConnectBytes)/1000)
	}
	return tw.Flush()
}
