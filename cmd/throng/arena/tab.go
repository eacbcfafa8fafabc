package arena

import (
	"context"
	"time"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"
)

const (
	tabFrame = time.Second / 60
	// scenesAhead is how many scenes a tab may have been sent and not yet drawn. One
	// that stalls or is hidden gets no more, so it has no backlog when it wakes.
	scenesAhead = 3
	// After stallTime without a word from the tab, its keys count as released and
	// the effects that it has missed are dropped.
	stallTime = time.Second
	// tabPatience is how long one message to a tab may take.
	tabPatience = 10 * time.Second
)

// toTab is a message to the browser. page/messages.d.ts describes it there.
type toTab struct {
	Welcome *welcome `json:",omitempty"`
	Level   *level   `json:",omitempty"` // whenever it changes
	Scene   *display `json:",omitempty"`
	Error   string   `json:",omitempty"`
	Retry   bool     `json:",omitempty"` // the error may pass
}

type welcome struct {
	Name, Invite, Identity string
	*level                 // for the title screen
}

// fromTab is what the browser sends after the player's name.
type fromTab struct {
	input
	Drawn int // how many scenes it has had
}

// tab is one browser tab, which is one player.
type tab struct {
	ws    *websocket.Conn
	level *level // the last that it was sent
	sent  int    // scenes
}

func (t *tab) send(ctx context.Context, message toTab) error {
	ctx, cancel := context.WithTimeout(ctx, tabPatience)
	defer cancel()
	return wsjson.Write(ctx, t.ws, message)
}

// run plays the game for the tab until either ends.
func (t *tab) run(ctx context.Context, c *client) error {
	messages, failed, done := make(chan fromTab), make(chan error, 1), make(chan struct{})
	defer close(done)
	go func() { failed <- t.read(ctx, messages, done) }()

	ticker := time.NewTicker(tabFrame)
	defer ticker.Stop()
	var (
		held    fromTab
		next    input
		heardAt = time.Now()
	)
	for {
		select {
		case err := <-failed:
			return err
		case held = <-messages:
			// A tap between two frames still counts.
			next, heardAt = input{held.X, held.Y, held.Aim, held.Fire || next.Fire, held.Dash || next.Dash}, time.Now()
		case <-ticker.C:
			s, err := c.frame(next)
			if err != nil {
				return err
			}
			if next = held.input; time.Since(heardAt) > stallTime {
				next, s.Effects = input{Aim: held.Aim}, s.Effects[:0]
			}
			// Until it has drawn its first scene, a tab's pace is unknown.
			if held.Drawn == 0 || t.sent-held.Drawn < scenesAhead {
				if err := t.show(ctx, c); err != nil {
					return err
				}
			}
		}
	}
}

func (t *tab) read(ctx context.Context, messages chan<- fromTab, done <-chan struct{}) error {
	for {
		var m fromTab
		if err := wsjson.Read(ctx, t.ws, &m); err != nil {
			return err
		}
		select {
		case messages <- m:
		case <-done:
			return nil
		}
	}
}

func (t *tab) show(ctx context.Context, c *client) error {
	message := toTab{Scene: c.display()}
	if t.level != c.level {
		t.level, message.Level = c.level, c.level
	}
	t.sent++
	err := t.send(ctx, message)
	c.scene.Effects = c.scene.Effects[:0]
	return err
}
