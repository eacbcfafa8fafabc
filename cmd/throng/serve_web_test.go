package main

import (
	"encoding/json"
	"net"
	"strings"
	"testing"

	"github.com/throngnet/throng/internal/keys"
	"github.com/throngnet/throng/peer"
)

func TestTheURLThatServePrintsLetsABotFallBack(t *testing.T) {
	url, err := keys.ParseURL(startServe(t, "--web-listen", "127.0.0.1:0").url)
	if err != nil {
		t.Fatal(err)
	}
	// A socket that never answers stands for a network that drops UDP.
	silent, err := net.ListenPacket("udp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer silent.Close()
	url.Hosts = []string{silent.LocalAddr().String()}

	var report botReport
	status, stdout, stderr := call(t, "bot --json --listen 127.0.0.1:0 --duration 1ms", url.String())
	if err := json.Unmarshal([]byte(stdout), &report); err != nil || report.Transport != peer.TransportWebSocket {
		t.Errorf("status %d: %s%s", status, stdout, stderr)
	}
}

func TestServeExplainsBadWebFlags(t *testing.T) {
	const listen = "--web-listen 127.0.0.1:0 "
	for flags, words := range map[string]string{
		"--web-listen 7778":                        "7778",
		"--web-origin *":                           "--web-listen",
		listen + "--web-cert alone.pem":            "key",
		listen + "--web-cert no.pem --web-key key": "no.pem",
		listen + "--web-advertise http://host/":    "ws://",
		listen + "--web-proxy nobody":              "nobody",
		listen + "--web-origin [":                  "[",
		listen + "--web-max-connections -1":        "-1",
	} {
		status, stdout, stderr := call(t, "serve --listen 127.0.0.1:0 "+flags)
		if status == exitOK || stdout != "" || !strings.Contains(stderr, words) {
			t.Errorf("%s: status %d: %s%s", flags, status, stdout, stderr)
		}
	}
}
