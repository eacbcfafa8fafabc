package keys

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"
)

func TestABoundTokenRefusesAnotherKeyWithItsID(t *testing.T) {
	signer, now := seeded(1).Signer(), time.Unix(1, 0)
	holder, impostor := Public{1}, Public{2}
	// This is the holder's token as it would be if the two keys had one ID.
	token := must(signer.sign(tokenByKey, impostor.ID(), holder[:], "arena", now.Add(time.Minute)))
	if err := signer.Check(token, impostor, "arena", now); !errors.Is(err, ErrTokenInvalid) {
		t.Errorf("got %v", err)
	}
}

func TestTokenVectors(t *testing.T) {
	signer := must(ParseSigner(string(must(os.ReadFile("../../testdata/keys/signing-v1.txt")))))
	key := must(LoadOrCreateIdentity("../../testdata/keys/identity-v1.txt", bytes.NewReader(nil))).Public()
	expiry := time.Unix(1_800_000_000, 0)
	bound, decomposed := must(signer.SignKey(key, "arena", expiry)), must(signer.Sign(key.ID(), "cafe\u0301 ", expiry))
	got := fmt.Sprintf("# The tokens of docs/protocol/handshake.md: a name, then its bytes.\nbound %x\ndecomposed %x\n", bound, decomposed)
	if want := strings.ReplaceAll(string(must(os.ReadFile("../../testdata/wire/tokens.txt"))), "\r", ""); got != want {
		t.Errorf("the tokens have changed:\n%s", got)
	}
	if err := errors.Join(signer.Check(bound, key, "arena", time.Unix(1, 0)), signer.Check(decomposed, key, "caf\u00e9", time.Unix(1, 0))); err != nil {
		t.Error(err)
	}
}
