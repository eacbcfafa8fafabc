package main

import (
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/throngnet/throng/internal/fields"
	"github.com/throngnet/throng/peer"
	"github.com/throngnet/throng/predict"
	"github.com/throngnet/throng/tiers"
)

// These tests read the sources as text, so they need no C compiler.

func read(t *testing.T, pattern string) string {
	t.Helper()
	paths, _ := filepath.Glob(pattern)
	var all strings.Builder
	for _, path := range paths {
		if data, err := os.ReadFile(path); err != nil {
			t.Fatal(err)
		} else if !strings.HasSuffix(path, "_test.go") {
			all.Write(data)
		}
	}
	if all.Len() == 0 {
		t.Fatalf("nothing matches %s", pattern)
	}
	return all.String()
}

func TestAllOfPeerIsCovered(t *testing.T) {
	source := read(t, "*.go")
	used := func(pattern string) bool { return regexp.MustCompile(pattern).MatchString(source) }
	for method := range reflect.TypeFor[*peer.Peer]().Methods() {
		if !used(`\b(p|peer)\.` + method.Name + `\(`) {
			t.Errorf("nothing calls Peer.%s", method.Name)
		}
	}
	for _, v := range []any{peer.Config{}, peer.Camera{}, peer.Player{}, peer.Entity{}, peer.Member{}, peer.Field{}, peer.Event{},
		peer.Link{}, peer.Stats{}, peer.SocketStats{}, peer.Traffic{}, peer.Drops{}, predict.State{}, predict.Space{}, tiers.Budget{}} {
		for field := range reflect.TypeOf(v).Fields() {
			// A constraint is a callback, and the library makes none.
			if field.Name != "Constrain" && !used(`\.`+field.Name+`\b|\b`+field.Name+`:`) {
				t.Errorf("nothing uses %T.%s", v, field.Name)
			}
		}
	}
	for _, m := range regexp.MustCompile(`(?m)^\t(Err\w+) += `).FindAllStringSubmatch(read(t, "../../peer/*.go"), -1) {
		if !used(`peer\.` + m[1] + `\b`) {
			t.Errorf("peer.%s has no status", m[1])
		}
	}
}

func TestEveryFunctionIsExportedAndTested(t *testing.T) {
	source, test := read(t, "*.go"), read(t, "testdata/api.c")
	declared := regexp.MustCompile(`(?m)^\w+ (throng_\w+)\(`).FindAllStringSubmatch(read(t, "throng.h"), -1)
	for _, m := range declared {
		if !strings.Contains(source, "//export "+m[1]) || !strings.Contains(test, m[1]+"(") {
			t.Errorf("%s is not exported, or api.c does not call it", m[1])
		}
	}
	if n := strings.Count(source, "//export "); n != len(declared) {
		t.Errorf("%d functions are exported, and %d declared", n, len(declared))
	}
}

// Numbers cross the boundary as they are, so the header's must be Go's.
func TestConstantsAgree(t *testing.T) {
	header := map[string]int{}
	for _, m := range regexp.MustCompile(`THRONG_(\w+) = (-?\d+)`).FindAllStringSubmatch(read(t, "throng.h"), -1) {
		header[m[1]], _ = strconv.Atoi(m[2])
	}
	refusal := func(r peer.Refusal) int { return header["ERR_REFUSED"] - int(r) }
	want := map[string]any{
		"MAX_TARGETS": peer.MaxTargets, "MAX_HORIZON": peer.MaxHorizon, "MAX_EXTRA": predict.MaxExtra, "MAX_ACTION": peer.MaxAction,
		"MAX_UNRELIABLE": peer.MaxUnreliable,
		"MAX_NAME":       fields.MaxName, "MAX_PROFILE": peer.MaxProfile, "MAX_MESSAGE": peer.MaxMessage, "CHANNELS": peer.Channels,
		"AXES_Z_UP": predict.ZUp, "AXES_Z_UP_LEFT": predict.ZUpLeft, "AXES_Y_UP": predict.YUp, "AXES_Y_UP_LEFT": predict.YUpLeft, "AXES_SCREEN": predict.Screen,
		"POLICY_ADAPTIVE": tiers.Adaptive, "POLICY_LADDER": tiers.Ladder, "POLICY_UNIFORM": tiers.Uniform,
		"PREDICTOR_AUTO": predict.Auto, "PREDICTOR_LINEAR": predict.Linear, "PREDICTOR_HOLD": predict.Hold,
		"TRANSPORT_AUTO": peer.TransportAuto, "TRANSPORT_UDP": peer.TransportUDP, "TRANSPORT_WEBSOCKET": peer.TransportWebSocket,
		"PATH_FEED": peer.PathFeed, "PATH_DIRECT": peer.PathDirect,
		"REASON_DIRECT": peer.ReasonDirect, "REASON_NOT_LINKED": peer.ReasonNotLinked, "REASON_PUNCHING": peer.ReasonPunching,
		"REASON_OVERDUE": peer.ReasonOverdue, "REASON_FAILED": peer.ReasonFailed, "REASON_HARD_NAT": peer.ReasonHardNAT,
		"REASON_NO_ROUTE": peer.ReasonNoRoute, "REASON_PRIVATE": peer.ReasonPrivate, "REASON_MAX_DIRECT": peer.ReasonMaxDirect,
		"REASON_BUSY": peer.ReasonBusy, "REASON_FAR": peer.ReasonFar, "REASON_DISTRUSTED": peer.ReasonDistrusted,
		"ERR_WRONG_KEY": refusal(peer.RefusedWrongKey), "ERR_PROTOCOL": refusal(peer.RefusedProtocol),
		"ERR_GAME_VERSION": refusal(peer.RefusedGameVersion), "ERR_SERVER_FULL": refusal(peer.RefusedServerFull),
		"ERR_ROOM_FULL": refusal(peer.RefusedRoomFull), "ERR_TOKEN": refusal(peer.RefusedToken), "ERR_BANNED": refusal(peer.RefusedBanned),
		"ERR_TOO_MANY": refusal(peer.RefusedTooMany), "ERR_BY_GAME": refusal(peer.RefusedByGame),
		"ERR_KICKED": refusal(peer.RefusedKicked), "ERR_REPLACED": refusal(peer.RefusedReplaced), "ERR_OTHER_REFUSAL": refusal(peer.RefusedOther),
		"ERR_ADDRESS_RATE": refusal(peer.RefusedAddressRate), "ERR_IDENTITY_RATE": refusal(peer.RefusedIdentityRate),
		"ERR_ID_TAKEN": refusal(peer.RefusedIDTaken), "KEY_SIZE": len(peer.PublicKey{}.String()) + 1,
	}
	for kind := peer.EventKind(1); !strings.Contains(kind.String(), "("); kind++ {
		want["EVENT_"+strings.ToUpper(kind.String())] = kind
	}
	for name, v := range want {
		if got, ok := header[name]; !ok || int64(got) != reflect.ValueOf(v).Convert(reflect.TypeFor[int64]()).Int() {
			t.Errorf("THRONG_%s is %d (declared: %v), and Go has %d", name, got, ok, v)
		}
	}
	if next := peer.RefusedIDTaken + 1; next.String() != "unknown" {
		t.Errorf("the header lacks the refusal %q", next)
	}
	if next := peer.ReasonDistrusted + 1; next.String() != "unknown" {
		t.Errorf("the header lacks the reason %q", next)
	}
}
