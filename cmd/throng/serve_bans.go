package main

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"strings"
	"time"
	"unicode"

	"github.com/throngnet/throng/internal/textfile"
	"github.com/throngnet/throng/rendezvous"
)

const (
	banFilePoll    = time.Second
	maxBanFileSize = 256 * textfile.MiB
)

// bans gives the reason for each banned player, which may be empty.
type bans map[rendezvous.ID]string

// readBans reads lines of an id and an optional reason. A # starts a comment.
func readBans(path string) (bans, error) {
	text, err := textfile.Read(path, maxBanFileSize)
	if err != nil {
		return nil, fmt.Errorf("ban file: %w", err)
	}
	list, err := parseBans(text)
	if err != nil {
		return nil, fmt.Errorf("ban file %s: %w", path, err)
	}
	return list, nil
}

func parseBans(text string) (bans, error) {
	list := bans{}
	number := 0
	for line := range strings.Lines(text) {
		number++
		line, _, _ = strings.Cut(line, "#")
		word, reason := strings.TrimSpace(line), ""
		if word == "" {
			continue
		}
		if end := strings.IndexFunc(word, unicode.IsSpace); end >= 0 {
			word, reason = word[:end], strings.TrimSpace(word[end:])
		}
		id, err := parsePlayerID(word)
		if err != nil {
			return nil, fmt.Errorf("line %d: %w", number, err)
		}
		list[id] = strings.ToValidUTF8(reason, "\ufffd") // the wire carries UTF-8
	}
	return list, nil
}

// banFile keeps a server's bans in step with a file.
type banFile struct {
	path    string
	server  *rendezvous.Server
	log     *slog.Logger
	applied bans
	seen    string // the file's size and time at the last poll
	read    string // and when it was last read
}

func (b *banFile) watch(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(banFilePoll):
			b.poll()
		}
	}
}

// poll reads a changed file only once it is the same at two polls in a row, so
// that a half-written file lifts no bans.
func (b *banFile) poll() {
	stamp := "missing"
	if info, err := os.Stat(b.path); err == nil {
		stamp = fmt.Sprint(info.Size(), info.ModTime().UnixNano())
	}
	if stamp != b.seen || stamp == b.read {
		b.seen = stamp
		return
	}
	b.read = stamp
	list, err := readBans(b.path)
	if err != nil {
		b.log.Error("keeping the bans as they were", "error", err)
		return
	}
	for id := range b.applied {
		if _, still := list[id]; !still {
			b.server.Unban(id)
		}
	}
	for id, reason := range list {
		if old, was := b.applied[id]; !was || old != reason {
			b.server.Ban(id, reason)
		}
	}
	b.applied = list
}
