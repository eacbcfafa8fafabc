package keys

import (
	"bytes"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/throngnet/throng/internal/textfile"
)

// ErrDamaged is wrapped by errors about a stored secret that cannot be read.
var ErrDamaged = errors.New("damaged")

// seed is the random part of every stored secret.
type seed [32]byte

// kind is the first word of a stored secret, so that one is never taken for another.
type kind string

const (
	kindServer   kind = "throng-server-key"
	kindIdentity kind = "throng-identity"
	kindSigner   kind = "throng-signing-key"

	formatVersion = "v1"
	checksumSize  = 4
)

var base64URL = base64.RawURLEncoding.Strict()

func newSeed(rand io.Reader) (seed, error) {
	var s seed
	if _, err := io.ReadFull(rand, s[:]); err != nil {
		return s, fmt.Errorf("drawing a key: %w", err)
	}
	return s, nil
}

// format gives the line "KIND VERSION BASE64", whose last bytes are a checksum.
func (k kind) format(s seed) string {
	sum := sha256.Sum256(append([]byte(k), s[:]...))
	return fmt.Sprintf("%s %s %s", k, formatVersion, base64URL.EncodeToString(append(s[:], sum[:checksumSize]...)))
}

// parse reads what format wrote. Its errors never quote the text, which may be secret.
func (k kind) parse(text []byte) (seed, error) {
	words := strings.Fields(string(bytes.TrimPrefix(text, []byte("\ufeff"))))
	if len(words) == 0 {
		return seed{}, fmt.Errorf("%w: it is empty", ErrDamaged)
	}
	switch got := kind(words[0]); got {
	case k:
	case kindServer, kindIdentity, kindSigner:
		return seed{}, fmt.Errorf("it holds a %s, not a %s", got, k)
	default:
		return seed{}, fmt.Errorf("%w: it does not start with %q", ErrDamaged, k)
	}
	if len(words) > 1 && words[1] != formatVersion && len(words[1]) <= 4 {
		return seed{}, fmt.Errorf("its format is %q, and this release reads %s", words[1], formatVersion)
	}
	if len(words) != 3 {
		return seed{}, fmt.Errorf("%w: it has %d words, not 3", ErrDamaged, len(words))
	}
	raw, err := base64URL.DecodeString(words[2])
	if err != nil || len(raw) != len(seed{})+checksumSize || k.format(seed(raw)) != strings.Join(words, " ") {
		return seed{}, fmt.Errorf("%w: its checksum does not match", ErrDamaged)
	}
	return seed(raw), nil
}

func (k kind) load(path string) (seed, error) {
	text, err := textfile.Read(path, textfile.MiB)
	if errors.Is(err, textfile.ErrNotText) {
		return seed{}, fmt.Errorf("%w: %w", ErrDamaged, err)
	} else if err != nil {
		return seed{}, err
	}
	s, err := k.parse([]byte(text))
	if err != nil {
		return seed{}, fmt.Errorf("%s: %w", path, err)
	}
	return s, nil
}

// loadOrCreate never changes a file that exists. Processes that race to create
// one all end up with the winner's.
func (k kind) loadOrCreate(path string, rand io.Reader) (seed, error) {
	s, err := k.load(path)
	if !errors.Is(err, fs.ErrNotExist) {
		return s, err
	}
	if s, err = newSeed(rand); err != nil {
		return s, err
	}
	if err := createFile(path, k.format(s)+"\n"); err != nil && !errors.Is(err, fs.ErrExist) {
		return seed{}, fmt.Errorf("creating %s: %w", path, err)
	}
	return k.load(path)
}

// createFile makes path appear whole with mode 0600, or fails with fs.ErrExist.
func createFile(path, text string) error {
	dir := filepath.Dir(path)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	tmp, err := os.CreateTemp(dir, "."+filepath.Base(path)+"-*")
	if err != nil {
		return err
	}
	defer os.Remove(tmp.Name())
	if err := writeAndClose(tmp, text); err != nil {
		return err
	}
	// Unlike a rename, a link refuses to replace what another process put there.
	if err = os.Link(tmp.Name(), path); err != nil && !errors.Is(err, fs.ErrExist) {
		err = createInPlace(path, text)
	}
	if d, openErr := os.Open(dir); openErr == nil {
		_ = d.Sync() // Windows cannot sync a directory, and need not
		d.Close()
	}
	return err
}

// createInPlace serves file systems without hard links, such as FAT.
func createInPlace(path, text string) error {
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	if err = writeAndClose(f, text); err != nil {
		os.Remove(path)
	}
	return err
}

func writeAndClose(f *os.File, text string) error {
	_, err := f.WriteString(text)
	return errors.Join(err, f.Sync(), f.Close())
}
