package route

import (
	"testing"

	"github.com/throngnet/throng/internal/wire"
	"github.com/throngnet/throng/tiers"
)

func TestChoose(t *testing.T) {
	direct := Choice{Direct: true, Want: wire.Direct}
	for name, c := range map[string]struct {
		change func(*Inputs)
		want   Choice
	}{
		"a link that works":               {func(*Inputs) {}, direct},
		"a link that does not":            {func(in *Inputs) { in.LinkWorks = false }, Choice{Want: wire.Fed(6)}},
		"a busy sender":                   {func(in *Inputs) { in.Referred = true }, Choice{Muted: true, Want: wire.Fed(6)}},
		"a speeder":                       {func(in *Inputs) { in.Distrusted = true }, Choice{Muted: true, Want: wire.Fed(6)}},
		"a busy sender and no server":     {func(in *Inputs) { in.Referred, in.CanFeed = true, false }, direct},
		"a far player who is fed":         {func(in *Inputs) { in.FarFeed = 3 }, Choice{Muted: true, Want: wire.Fed(3)}},
		"the same under a download limit": {func(in *Inputs) { in.FarFeed, in.Slowdown = 3, 2 }, Choice{Muted: true, Want: wire.Fed(5)}},
		"never slower than the floor":     {func(in *Inputs) { in.FarFeed, in.Slowdown = 3, 9 }, Choice{Muted: true, Want: wire.Fed(7)}},
		"a near player in that room":      {func(in *Inputs) { in.FarFeed, in.Tier = 3, 4 }, direct},
		"a passenger":                     {func(in *Inputs) { in.Riding, in.Tier = true, 0 }, Choice{Direct: true, Muted: true, Want: wire.Direct}},
		"a fed passenger":                 {func(in *Inputs) { in.Riding, in.LinkWorks = true, false }, Choice{Muted: true, Want: wire.Fed(7)}},
		"a near passenger who aims":       {func(in *Inputs) { in.Riding, in.Looking, in.Tier = true, true, 2 }, direct},
		"an important player":             {func(in *Inputs) { in.Important, in.Tier = true, 2 }, Choice{Muted: true, Want: wire.Fed(2)}},
		"the same in a fast tier":         {func(in *Inputs) { in.Important, in.Tier = true, 1 }, direct},
		"an audit":                        {func(in *Inputs) { in.Audited = true }, Choice{Direct: true, Want: wire.DefaultWant}},
		"a player who only watches us":    {func(in *Inputs) { in.Shown = false }, Choice{Muted: true, Want: wire.Fed(6)}},
	} {
		in := Inputs{Shown: true, Tier: 6, FarFeed: tiers.Distant, LinkWorks: true, CanFeed: true}
		if c.change(&in); Choose(in) != c.want {
			t.Errorf("%s: got %+v, want %+v", name, Choose(in), c.want)
		}
	}
}
