package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"
)

// module writes a small module, with pairs of old and new text replaced in its
// files' names and contents.
func module(t *testing.T, edits ...string) string {
	edit := strings.NewReplacer(edits...)
	files := fstest.MapFS{}
	for name, text := range map[string]string{
		"go.mod": "module example.com/m\ngo 1.26",
		"internal/game/game.go": `package game
			type Key uint64
			func (Key) IsEntity() bool { return false }
			func Helper() {}`,
		"peer/peer.go": `package peer
			import ("iter"; "example.com/m/internal/game")
			type ID = game.Key
			type Config struct{ Owner ID; Size int; hidden bool }
			const Limit = 8
			func All() iter.Seq[ID] { return nil }`,
		"server/server.go": `package server
			import "example.com/m/internal/game"
			var _ game.Key
			type Player = game.Key`,
	} {
		files[edit.Replace(name)] = &fstest.MapFile{Data: []byte(edit.Replace(text))}
	}
	dir := filepath.Join(t.TempDir(), "m")
	if err := os.CopyFS(dir, files); err != nil {
		t.Fatal(err)
	}
	return dir
}

func TestBreaks(t *testing.T) {
	old := module(t)
	for _, c := range []struct {
		name  string
		edits []string
		want  string // in the report, which is otherwise empty
	}{
		{"an internal type moves", []string{"internal/game", "internal/base/ids", "game", "ids", "Key", "Number"}, ""},
		{"an internal function goes", []string{"Helper", "other"}, ""},
		{"a field is added", []string{"Size int", "Size, Weight int"}, ""},
		{"an aliased type loses a method", []string{"IsEntity", "isEntity"}, "IsEntity: removed"},
		{"a method changes as its type moves", []string{"game", "ids", "IsEntity()", "IsEntity(int)"}, "IsEntity: changed"},
		{"an aliased type shrinks", []string{"uint64", "uint32"}, "uint32"},
		{"two aliases part", []string{"Player = game.Key", "Player game.Key"}, "server.Player: changed"},
		{"a field goes", []string{"Size int;", ""}, "peer.Config.Size: removed"},
		{"a struct stops being comparable", []string{"hidden bool", "hidden []bool"}, "comparable"},
		{"a constant changes", []string{"= 8", "= 9"}, "peer.Limit: value changed"},
		{"a type argument changes", []string{"Seq[ID]", "Seq[int]"}, "iter.Seq"},
		{"a package goes", []string{"server/", "internal/server/"}, "server.Player: removed"},
	} {
		t.Run(c.name, func(t *testing.T) {
			found, err := breaks(old, module(t, c.edits...))
			if err != nil {
				t.Fatal(err)
			}
			if report := strings.Join(found, "\n"); !strings.Contains(report, c.want) || c.want == "" && report != "" {
				t.Errorf("the report is %q, want %q", report, c.want)
			}
		})
	}
}
