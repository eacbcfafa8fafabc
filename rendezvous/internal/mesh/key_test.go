package mesh

import (
	"bytes"
	"testing"

	"github.com/throngnet/throng/internal/keys"
)

func TestAPlayersKeyFollowsTheFieldsOfTheFirstRelease(t *testing.T) {
	key := keys.Public{1, 31: 2}
	body := bodyOf(&Player{ID: 1, Key: key})
	if want := append(bodyOf(&Player{ID: 1}), key[:]...); !bytes.Equal(body, want) {
		t.Errorf("got %x, want %x", body, want)
	}
	if got := new(Player); !Read(body, got) || got.Key != key {
		t.Errorf("read %v, want %v", got.Key, key)
	}
}
