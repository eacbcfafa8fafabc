package crew

import "testing"

func TestEveryPartIsDoneOnceBeforeRunReturns(t *testing.T) {
	var c Crew
	defer c.Close()
	var done, want [4]int
	for i := range 200 {
		n := 1 + i%len(done)
		c.StandBy(i%3 == 0)
		c.Run(n, func(part int) { done[part]++ })
		for part := range n {
			want[part]++
		}
		if done != want {
			t.Fatalf("after job %d, the parts have run %v times, and not %v", i, done, want)
		}
	}
}
