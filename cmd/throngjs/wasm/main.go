//go:build js

// Command wasm is package peer, as the JavaScript package calls it. Only throng.js
// uses this interface, and it checks the types of what a page gives.
package main

import (
	"context"
	"errors"
	"syscall/js"

	"github.com/throngnet/throng/peer"
	"github.com/throngnet/throng/predict"
	"github.com/throngnet/throng/tiers"
)

// object is what js.ValueOf turns into a JavaScript object.
type object = map[string]any

func main() {
	js.Global().Call("throngStarted", object{
		"join": js.FuncOf(func(_ js.Value, args []js.Value) any {
			go join(configOf(args[0]), args[1], args[2])
			return nil
		}),
		"newIdentity": js.FuncOf(func(js.Value, []js.Value) any {
			identity, err := peer.NewIdentity()
			return result(string(identity), err)
		}),
		"describeIdentity": js.FuncOf(func(_ js.Value, args []js.Value) any {
			key, err := peer.PublicKeyOf([]byte(args[0].String()))
			return result(object{"id": key.ID().String(), "publicKey": key.String()}, err)
		}),
	})
	select {}
}

func configOf(o js.Value) peer.Config {
	return peer.Config{
		URL: o.Get("url").String(), Identity: []byte(o.Get("identity").String()), Token: o.Get("token").String(),
		GameVersion: o.Get("gameVersion").String(), Profile: goBytes(o.Get("profile")),
		Space:  predict.Space{Axes: predict.Axes(o.Get("axes").Int()), Unit: o.Get("unit").Float()},
		Budget: tiers.Budget{Packets: o.Get("packets").Int(), Bytes: o.Get("bytes").Int()},
		Policy: tiers.Policy(o.Get("policy").Int()), Predictor: predict.Builtin(o.Get("predictor").Int()),
		DownloadLimit: o.Get("downloadLimit").Int(), MessageShare: o.Get("messageShare").Float(),
		Spectator: o.Get("spectator").Bool(), QuickCorrections: o.Get("quickCorrections").Bool(),
		ViewRadius: o.Get("viewRadius").Float(), Size: o.Get("size").Float(), Horizon: o.Get("horizon").Int(),
	}
}

// join calls done with the methods of a peer, or with an error. The signal, an
// AbortSignal or undefined, calls it off.
func join(cfg peer.Config, signal, done js.Value) {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	if signal.Truthy() {
		abort := js.FuncOf(func(js.Value, []js.Value) any {
			cancel()
			return nil
		})
		defer abort.Release()
		signal.Call("addEventListener", "abort", abort)
		defer signal.Call("removeEventListener", "abort", abort)
		if signal.Get("aborted").Bool() {
			cancel()
		}
	}
	if p, err := peer.Join(ctx, cfg); err != nil {
		done.Invoke(result(nil, err))
	} else {
		done.Invoke(bind(p))
	}
}

var errorCodes = []struct {
	err  error
	code string
}{
	{peer.ErrClosed, "closed"}, {context.Canceled, "aborted"}, {peer.ErrUnreachable, "unreachable"}, {peer.ErrTooLarge, "too-large"},
	{peer.ErrQueueFull, "queue-full"}, {peer.ErrNoSuchPlayer, "no-such-player"}, {peer.ErrReadOnly, "read-only"},
}

// result is a value, or an Error for throng.js to throw.
func result(value any, err error) any {
	if err == nil {
		return value
	}
	thrown, code := js.Global().Get("Error").New(err.Error()), "invalid"
	if refused, ok := errors.AsType[*peer.RefusedError](err); ok {
		code = "refused"
		thrown.Set("reason", refused.Reason.String())
	}
	for _, known := range errorCodes {
		if errors.Is(err, known.err) {
			code = known.code
			break
		}
	}
	thrown.Set("code", code)
	return thrown
}

// goBytes copies a Uint8Array. Null gives nil.
func goBytes(array js.Value) []byte {
	if array.IsNull() {
		return nil
	}
	b := make([]byte, array.Length())
	js.CopyBytesToGo(b, array)
	return b
}

func jsBytes(b []byte) js.Value {
	array := js.Global().Get("Uint8Array").New(len(b))
	js.CopyBytesToJS(array, b)
	return array
}
