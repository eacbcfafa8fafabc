package ratelimit

import (
	"testing"
	"time"
)

func TestAllowGivesABurstAndThenTheRate(t *testing.T) {
	var b Bucket
	allowed := 0
	for now := time.Hour; now < time.Hour+10*time.Second; now += time.Millisecond {
		if b.Allow(now, time.Second, 5) {
			allowed++
		}
	}
	if allowed != 5+9 {
		t.Errorf("allowed %d", allowed)
	}
}

func TestDebtIsPaidOffAndNeverSavedUp(t *testing.T) {
	var b Bucket
	b.Spend(time.Hour, Cost(3000, 1000))
	if debt := b.Debt(time.Hour + time.Second); debt != 2*time.Second || b.ReadyAt(time.Second) != time.Hour+2*time.Second {
		t.Errorf("debt %v, ready at %v", debt, b.ReadyAt(time.Second))
	}
	b.Spend(2*time.Hour, time.Second)
	if b.Ready(2*time.Hour, 0) || !b.Ready(2*time.Hour, time.Second) {
		t.Errorf("a long rest left a debt of %v", b.Debt(2*time.Hour))
	}
}

func TestARefundUndoesASpend(t *testing.T) {
	var b Bucket
	b.Spend(time.Hour, 3*time.Second)
	if b.Refund(time.Second); b.Debt(time.Hour) != 2*time.Second {
		t.Errorf("debt %v", b.Debt(time.Hour))
	}
}
