package main

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/throngnet/throng/internal/lab/battle"
	"github.com/throngnet/throng/peer/peertest"
	"github.com/throngnet/throng/tiers"
)

// threshold is a limit on one figure of the report.
type threshold struct {
	key   string
	limit float64
	isMax bool
}

// figures gives a report's numbers under their JSON keys, such as
// "tiers[0].got_hz". True is 1. Sections that the JSON leaves out are left out,
// unless all is set.
func figures(r *peertest.Report, all bool) map[string]float64 {
	found := map[string]float64{}
	var walk func(key string, v reflect.Value)
	walk = func(key string, v reflect.Value) {
		switch v.Kind() {
		case reflect.Struct:
			for field, value := range v.Fields() {
				name, option, _ := strings.Cut(field.Tag.Get("json"), ",")
				if name != "" && name != "-" && name != "settings" && (all || option != "omitzero" || !value.IsZero()) {
					walk(strings.TrimPrefix(key+"."+name, "."), value)
				}
			}
		case reflect.Slice:
			for i := range v.Len() {
				walk(fmt.Sprintf("%s[%d]", key, i), v.Index(i))
			}
		case reflect.Bool:
			if found[key] = 0; v.Bool() {
				found[key] = 1
			}
		case reflect.Int:
			found[key] = float64(v.Int())
		case reflect.Float64:
			found[key] = v.Float()
		}
	}
	walk("", reflect.ValueOf(*r))
	return found
}

func figureKeys() []string {
	whole := peertest.Report{Tiers: make([]peertest.TierReport, tiers.Count), Hits: make([]peertest.HitReport, len(battle.Ranges))}
	return slices.Sorted(maps.Keys(figures(&whole, true)))
}

func completeFigures(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
	keys := figureKeys()
	for i := range keys {
		keys[i] += "="
	}
	return keys, cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveNoSpace
}

func parseThresholds(atLeast, atMost []string) ([]threshold, error) {
	var list []threshold
	for i, text := range slices.Concat(atLeast, atMost) {
		t, flag := threshold{isMax: i >= len(atLeast)}, "--min"
		if t.isMax {
			flag = "--max"
		}
		if err := t.parse(text); err != nil {
			return nil, fmt.Errorf("%s %s: %w", flag, text, err)
		}
		list = append(list, t)
	}
	return list, nil
}

func (t *threshold) parse(text string) (err error) {
	key, value, ok := strings.Cut(strings.ToLower(strings.ReplaceAll(text, " ", "")), "=")
	if !ok {
		return errors.New("write KEY=VALUE, such as recall=0.95")
	}
	// "tiers.0.got_hz" needs no quoting in any shell.
	if parts := strings.Split(key, "."); len(parts) == 3 && (parts[0] == "tiers" || parts[0] == "hits") {
		key = fmt.Sprintf("%s[%s].%s", parts[0], parts[1], parts[2])
	}
	if keys := figureKeys(); !slices.Contains(keys, key) {
		near := slices.DeleteFunc(keys, func(k string) bool { return !strings.HasPrefix(k, key+".") })
		if len(near) > 0 {
			return fmt.Errorf("%s is not one figure: choose from %s", key, strings.Join(near, ", "))
		}
		return fmt.Errorf("the report has no figure %q: its keys are those of --json, such as error_deg.mean or tiers[0].got_hz", key)
	}
	if t.key = key; value == "true" {
		value = "1"
	} else if value == "false" {
		value = "0"
	}
	if t.limit, err = strconv.ParseFloat(value, 64); err != nil || math.IsNaN(t.limit) {
		return fmt.Errorf("%q is not a number", value)
	}
	return nil
}

func checkThresholds(list []threshold, r *peertest.Report) error {
	var missed []error
	measured := figures(r, false)
	for _, t := range list {
		switch v, ok := measured[t.key]; {
		case !ok:
			missed = append(missed, fmt.Errorf("%s was not measured in this scenario", t.key))
		case slices.Contains(r.Unmeasured, t.key):
			missed = append(missed, fmt.Errorf("%s was not measured: the run had no samples of it", t.key))
		case t.isMax && v > t.limit:
			missed = append(missed, fmt.Errorf("%s is %.6g, over the maximum of %v", t.key, v, t.limit))
		case !t.isMax && v < t.limit:
			missed = append(missed, fmt.Errorf("%s is %.6g, under the minimum of %v", t.key, v, t.limit))
		}
	}
	return errors.Join(missed...)
}
