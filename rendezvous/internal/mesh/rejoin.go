package mesh

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"
)

const (
	// Memberlist forgets a dead node for good, so a long partition heals only
	// because each side keeps knocking.
	rejoinPeriod = 2 * time.Second
	// Besides the configured addresses, it knocks where nodes used to be.
	lostMemory = 24 * time.Hour
	maxLost    = 64
)

// ErrWrongKey is wrapped by the error about a node that has another secret.
var ErrWrongKey = errors.New("the nodes of a cluster must share one key file")

// Memberlist has no error value for this.
func wrongKey(text string) bool {
	return strings.Contains(strings.ToLower(text), "no installed keys could decrypt")
}

// remember needs g.mu.
func (g *Gossip) remember(addr string) {
	g.lost[addr] = time.Now()
	if len(g.lost) > maxLost {
		delete(g.lost, slices.MinFunc(slices.Collect(maps.Keys(g.lost)), func(a, b string) int {
			return g.lost[a].Compare(g.lost[b])
		}))
	}
}

func (g *Gossip) rejoin() {
	for {
		select {
		case <-g.ctx.Done():
			return
		case <-time.After(rejoinPeriod):
		}
		g.mu.Lock()
		maps.DeleteFunc(g.lost, func(_ string, since time.Time) bool { return time.Since(since) > lostMemory })
		targets := slices.AppendSeq(slices.Clone(g.cfg.Join), maps.Keys(g.lost))
		g.mu.Unlock()
		if err := g.join(g.ctx, targets); err != nil {
			g.cfg.Logger.Debug("cluster nodes still out of reach", "error", err)
		}
	}
}

// join tries, all at once, each address of targets at which no member is known.
func (g *Gossip) join(ctx context.Context, targets []string) error {
	ctx, cancel := context.WithTimeout(ctx, streamTimeout)
	defer cancel()
	skip := map[string]bool{g.addr: true}
	g.mu.Lock()
	for _, m := range g.members {
		skip[m.addr] = true
	}
	g.mu.Unlock()

	var errs []error
	var addrs []string
	for _, target := range targets {
		found, err := resolve(ctx, target)
		errs = append(errs, err)
		for _, addr := range found {
			if !skip[addr.String()] {
				skip[addr.String()], addrs = true, append(addrs, addr.String())
			}
		}
	}
	results := make([]error, len(addrs))
	var joins sync.WaitGroup
	for i, addr := range addrs {
		joins.Go(func() { results[i] = g.joinOne(addr) })
	}
	joins.Wait()
	return errors.Join(append(errs, results...)...)
}

func (g *Gossip) joinOne(addr string) error {
	_, err := g.list.Join([]string{addr})
	switch {
	case err == nil:
		return nil
	case wrongKey(err.Error()):
		return fmt.Errorf("the node at %s has another key: %w", addr, ErrWrongKey)
	case errors.Unwrap(err) != nil:
		return errors.Unwrap(err) // out of its list of one, which prints on three lines
	}
	return err
}
