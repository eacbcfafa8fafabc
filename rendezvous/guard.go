package rendezvous

import (
	"context"
	"errors"

	"github.com/throngnet/throng/rendezvous/internal/admission"
	"github.com/throngnet/throng/rendezvous/internal/hook"
)

// guardHooks replaces each of the game's functions with one that calls it under g. The
// rest of the server calls only these, but for CanSee, which [sight] guards.
// A hook that decides has refused if it panics.
func (c *Config) guardHooks(g *hook.Guard) {
	h := &c.Hooks
	h.Opened, h.Closed = guard1(g, "Opened", h.Opened), guard1(g, "Closed", h.Closed)
	h.Joined, h.Resumed = guard1(g, "Joined", h.Joined), guard1(g, "Resumed", h.Resumed)
	h.Dropped, h.Left = guard1(g, "Dropped", h.Dropped), guard2(g, "Left", h.Left)
	h.Tick, h.Misbehaved = guard2(g, "Tick", h.Tick), guard2(g, "Misbehaved", h.Misbehaved)
	h.Message, h.Unconfirmed = guard3(g, "Message", h.Message), guard3(g, "Unconfirmed", h.Unconfirmed)
	h.Action, h.Unreliable = guard3(g, "Action", h.Action), guard3(g, "Unreliable", h.Unreliable)
	h.CheckMove = guardCheck(g, "CheckMove", h.CheckMove)
	c.Cluster.TookOver = guard1(g, "TookOver", c.Cluster.TookOver)
	if f := h.CheckAction; f != nil {
		h.CheckAction = func(from *Player, radius float64, data []byte) bool {
			defer g.Enter().Recover("CheckAction")
			return f(from, radius, data)
		}
	}
	if f := h.Configure; f != nil {
		h.Configure = func(room string, cfg *RoomConfig) {
			defer g.Enter().Recover("Configure")
			changed := *cfg // A panic must not leave half of the changes.
			f(room, &changed)
			*cfg = changed
		}
	}
	if f := h.Admit; f != nil {
		h.Admit = func(r Request) (err error) {
			defer g.Enter().Recover("Admit")
			err = admission.ErrUndecided //nolint:wastedassign // This stands if f panics.
			return plainError(f(r))
		}
	}
	if f := c.Admission.Authorize; f != nil {
		c.Admission.Authorize = func(ctx context.Context, r Request) (data any, err error) {
			defer g.Recover("Authorize") // It runs without the lock.
			err = admission.ErrUndecided
			data, refusal := f(ctx, r)
			if errors.Is(refusal, context.DeadlineExceeded) || refusal != nil && ctx.Err() != nil {
				return nil, err
			}
			return data, plainError(refusal)
		}
	}
}

// plainError keeps only the text of the game's error, whose methods may panic too.
func plainError(err error) error {
	if err == nil {
		return nil
	}
	return errors.New(err.Error())
}

func guard1[A any](g *hook.Guard, name string, f func(A)) func(A) {
	if f == nil {
		return nil
	}
	return func(a A) {
		defer g.Enter().Recover(name)
		f(a)
	}
}

func guard2[A, B any](g *hook.Guard, name string, f func(A, B)) func(A, B) {
	if f == nil {
		return nil
	}
	return func(a A, b B) {
		defer g.Enter().Recover(name)
		f(a, b)
	}
}

func guard3[A, B, C any](g *hook.Guard, name string, f func(A, B, C)) func(A, B, C) {
	if f == nil {
		return nil
	}
	return func(a A, b B, c C) {
		defer g.Enter().Recover(name)
		f(a, b, c)
	}
}

func guardCheck[A, B any](g *hook.Guard, name string, f func(A, B) bool) func(A, B) bool {
	if f == nil {
		return nil
	}
	return func(a A, b B) bool {
		defer g.Enter().Recover(name)
		return f(a, b)
	}
}
