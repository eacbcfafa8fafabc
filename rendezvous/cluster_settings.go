package rendezvous

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/throngnet/throng/rendezvous/internal/mesh"
)

// sharedSettings lists what should be the same on all the nodes of a cluster. It goes by
// reflection, so that a new room setting or hook is compared too.
func (c *Config) sharedSettings() mesh.Settings {
	s := mesh.Settings{GameVersion: c.GameVersion, RequireToken: c.Admission.RequireToken}
	add := func(name string, v reflect.Value) {
		s.Others = append(s.Others, mesh.Setting{Name: name, Value: describe(v)})
	}
	add("Grace", reflect.ValueOf(c.Grace))
	add("Space", reflect.ValueOf(c.Space))
	add("Admission.Authorize", reflect.ValueOf(c.Admission.Authorize))
	add("Cluster.TookOver", reflect.ValueOf(c.Cluster.TookOver))
	for field, v := range reflect.ValueOf(c.Room).Fields() {
		add("Room."+field.Name, v)
	}
	for field, v := range reflect.ValueOf(c.Hooks).Fields() {
		add("Hooks."+field.Name, v)
	}
	return s
}

// describe leaves out a struct's zero fields, so that a release that adds one says the same.
func describe(v reflect.Value) string {
	var parts []string
	switch v.Kind() {
	case reflect.Func:
		if v.IsNil() {
			return "none"
		}
		return "set"
	case reflect.Struct:
		for field, value := range v.Fields() {
			if !value.IsZero() {
				parts = append(parts, field.Name+":"+describe(value))
			}
		}
	case reflect.Map:
		for key, value := range v.Seq2() {
			parts = append(parts, describe(key)+":"+describe(value))
		}
	default:
		return fmt.Sprint(v)
	}
	slices.Sort(parts)
	return "{" + strings.Join(parts, " ") + "}"
}
