package rtt

import (
	"testing"
	"time"
)

const ms = time.Millisecond

func TestSamplesAreSmoothedWithTheGainsOfRFC6298(t *testing.T) {
	var e Estimator
	for _, step := range []struct{ sample, smoothed, deviation, timeout time.Duration }{
		{128 * ms, 128 * ms, 16 * ms, 192 * ms},
		{192 * ms, 136 * ms, 28 * ms, 248 * ms},
		{56 * ms, 126 * ms, 41 * ms, 290 * ms},
	} {
		e.Add(step.sample)
		if e.Smoothed() != step.smoothed || e.Deviation() != step.deviation || e.Timeout() != step.timeout {
			t.Fatalf("got %+v and a timeout of %v, want %+v", e, e.Timeout(), step)
		}
	}
}

func TestAGuessLastsUntilTheNextSample(t *testing.T) {
	var e Estimator
	e.Add(time.Second)
	if e.Assume(200*ms, 50*ms); e.Smoothed() != 200*ms || e.Timeout() != 400*ms {
		t.Errorf("the guess gave %+v", e)
	}
	if e.Add(40 * ms); e.Smoothed() != 40*ms || e.Deviation() != 5*ms {
		t.Errorf("the sample gave %+v", e)
	}
}
