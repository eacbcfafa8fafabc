//go:build cgo && (amd64 || arm64)

package main

import (
	"fmt"
	"reflect"
	"strings"
	"testing"
)

// Games are built against these offsets. A struct may only gain fields at its end.
func TestLayoutIsKept(t *testing.T) {
	released := strings.ReplaceAll(read(t, "testdata/layout.txt"), "\r", "")
	today := map[string]string{}
	var describe func(reflect.Type)
	describe = func(t reflect.Type) {
		if t.Kind() == reflect.Pointer {
			t = t.Elem()
		}
		if t.Kind() != reflect.Struct {
			return
		}
		name := strings.TrimPrefix(t.Name(), "_Ctype_struct_")
		line := name + ":"
		for f := range t.Fields() {
			line += fmt.Sprintf(" %s@%d+%d", f.Name, f.Offset, f.Type.Size())
			describe(f.Type)
		}
		today[name] = line
	}
	for _, f := range []any{throng_join, throng_get_self, throng_set_camera, throng_players, throng_entities, throng_roster,
		throng_fields, throng_next_event, throng_get_link, throng_get_stats} {
		for in := range reflect.TypeOf(f).Ins() {
			describe(in)
		}
	}
	for line := range strings.Lines(released) {
		name, _, _ := strings.Cut(line, ":")
		if !strings.HasPrefix(today[name], strings.TrimSpace(line)) {
			t.Errorf("was %snow %s", line, today[name])
		}
		delete(today, name)
	}
	for _, line := range today {
		t.Errorf("add to layout.txt:\n%s", line)
	}
}
