package keys

import (
	cryptorand "crypto/rand"
	"errors"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func seeded(n byte) *Server { return must(NewServer(rand.NewChaCha8([32]byte{n}))) }

func TestRacingNodesShareOneKeyFile(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "new")
	path := filepath.Join(dir, "server.key")
	var got [8]Public
	var nodes sync.WaitGroup
	for i := range got {
		nodes.Go(func() { got[i] = must(LoadOrCreateServer(path, cryptorand.Reader)).Public() })
	}
	nodes.Wait()
	for _, key := range got {
		if want := must(LoadServer(path)).Public(); key != want {
			t.Errorf("a node has key %v, and the file %v", key, want)
		}
	}
	if mode := must(os.Stat(path)).Mode(); runtime.GOOS != "windows" && mode != 0o600 {
		t.Errorf("mode %v", mode)
	}
	if files := must(os.ReadDir(dir)); len(files) != 1 {
		t.Errorf("left behind: %v", files)
	}
}

func TestBadKeyFileIsExplainedAndKept(t *testing.T) {
	good := kindServer.format(seed{1})
	for text, want := range map[string]string{
		"":                                     "damaged: it is empty",
		"hello":                                "does not start with",
		good[:len(good)-3]:                     "checksum",
		strings.Replace(good, "AAA", "ABA", 1): "checksum",
		good + " " + good:                      "6 words",
		strings.Replace(good, "v1", "v2", 1):   `format is "v2"`,
		kindIdentity.format(seed{1}):           "holds a throng-identity",
	} {
		path := filepath.Join(t.TempDir(), "key")
		must(0, os.WriteFile(path, []byte(text), 0o600))
		_, err := LoadOrCreateServer(path, cryptorand.Reader)
		if err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), path) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
		if string(must(os.ReadFile(path))) != text {
			t.Errorf("%q was overwritten", text)
		}
	}
}

func TestKeySurvivesAnEditor(t *testing.T) {
	if s, err := kindServer.parse([]byte("\ufeff" + kindServer.format(seed{1}) + " \r\n\r\n")); err != nil || s != (seed{1}) {
		t.Fatal(s, err)
	}
}

func TestPairKeys(t *testing.T) {
	server, id := seeded(1), Public{1}
	a := server.PlayerToken("room", id, 1)
	pairer := server.NewPairer()
	seen := map[PairKey]bool{}
	for _, b := range []PlayerToken{
		server.PlayerToken("room", id, 2), server.PlayerToken("other", id, 1),
		server.PlayerToken("room", Public{2}, 1), seeded(2).PlayerToken("room", id, 1), a,
	} {
		key := pairer.Key(a, b)
		if seen[key] || key != seeded(1).NewPairer().Key(b, a) || key == seeded(2).NewPairer().Key(a, b) {
			t.Errorf("the key for %x and %x is repeated, or depends on the wrong things", a, b)
		}
		seen[key] = true
	}
	if n := testing.AllocsPerRun(100, func() { pairer.Key(1, 2) }); n != 0 {
		t.Errorf("%v allocations", n)
	}
}

func TestTokens(t *testing.T) {
	now := time.Unix(1_800_000_000, 0)
	signer := seeded(1).Signer()
	backend := must(ParseSigner(signer.Export()))
	token := must(backend.Sign(Public{7}.ID(), "arena", now.Add(time.Minute)))
	for want, got := range map[error]error{
		nil:              signer.Check(token, Public{7}, "arena", now),
		ErrTokenMissing:  signer.Check("", Public{7}, "arena", now),
		ErrTokenExpired:  signer.Check(token, Public{7}, "arena", now.Add(time.Minute)),
		ErrTokenRoom:     signer.Check(token, Public{7}, "lobby", now),
		ErrTokenIdentity: signer.Check(token, Public{8}, "arena", now),
		ErrTokenInvalid:  seeded(2).Signer().Check(token, Public{7}, "arena", now),
	} {
		if !errors.Is(got, want) {
			t.Errorf("got %v, want %v", got, want)
		}
	}
	for i := range token {
		altered := []byte(token)
		altered[i] ^= 1
		for _, bad := range []string{string(altered), token[:i+1][1:]} {
			if signer.Check(bad, Public{7}, "arena", now) == nil {
				t.Errorf("took %q for %q", bad, token)
			}
		}
	}
	if longest := must(signer.Sign(Public{7}.ID(), strings.Repeat("r", MaxRoom), now)); len(longest) != MaxToken {
		t.Errorf("the longest token has %d characters, and MaxToken is %d", len(longest), MaxToken)
	}
}

var testKey = "?key=" + Public{1}.String()

func TestURLErrorsNameTheCause(t *testing.T) {
	for text, want := range map[string]string{
		"":                                              "empty",
		"http://a:1/r" + testKey:                        "throng://",
		"throng://a/r" + testKey:                        "missing port",
		"throng://a:0/r" + testKey:                      "1 to 65535",
		"throng://a:1,/r" + testKey:                     "host is missing",
		"throng://::1:7/r" + testKey:                    "[IPV6]:PORT",
		"throng://u@a:1/r" + testKey:                    "DNS name",
		"throng://a:1" + testKey:                        "room has no name",
		"throng://a:1/%0a" + testKey:                    "printable",
		"throng://a:1/r":                                "no ?key=",
		"throng://a:1/r?key=abc":                        "3 characters",
		"throng://a:1/r" + testKey + "&key=":            "more than once",
		"throng://a:1/r?key=" + strings.Repeat("!", 43): "base64",
	} {
		if _, err := ParseURL(text); !errors.Is(err, ErrURL) || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

func TestURLWithSeveralHosts(t *testing.T) {
	got := must(ParseURL("throng://a.example:1,[::1]:2/big%20room" + testKey + "&token=t&later=1\r\n"))
	if want := (URL{[]string{"a.example:1", "[::1]:2"}, "big room", Public{1}, "t", nil}); !reflect.DeepEqual(got, want) {
		t.Fatalf("got %+v", got)
	}
}

func FuzzParseURL(f *testing.F) {
	f.Add("throng://a.example:1,[fe80::1%eth0]:2/a%2Fb" + testKey + "&token=t")
	f.Fuzz(func(t *testing.T, text string) {
		if u, err := ParseURL(text); err == nil {
			if again, err := ParseURL(u.String()); err != nil || !reflect.DeepEqual(again, u) {
				t.Fatalf("%+v came back as %+v, %v", u, again, err)
			}
		}
	})
}

func FuzzKeyFile(f *testing.F) {
	f.Add([]byte(kindServer.format(seed{1})))
	f.Fuzz(func(t *testing.T, text []byte) {
		if s, err := kindServer.parse(text); err == nil && !strings.Contains(string(text), strings.Fields(kindServer.format(s))[2]) {
			t.Fatalf("read %x from %q", s, text)
		}
	})
}

func FuzzToken(f *testing.F) {
	signer, now := seeded(1).Signer(), time.Unix(1, 0)
	good := must(signer.Sign(Public{7}.ID(), "arena", now.Add(time.Second)))
	bound := must(signer.SignKey(Public{7}, "arena", now.Add(time.Second)))
	f.Add(good)
	f.Add(bound)
	f.Fuzz(func(t *testing.T, token string) {
		// Base64 skips line breaks.
		bare := strings.NewReplacer("\r", "", "\n", "").Replace(token)
		same := bare == good || bare == bound
		if err := signer.Check(token, Public{7}, "arena", now); (err == nil) != same {
			t.Fatalf("%q: %v", token, err)
		}
	})
}
