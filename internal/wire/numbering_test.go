package wire

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// Record types are declared beside their codecs, so only this keeps two from sharing a number.
func TestEveryRecordTypeIsUniqueAndInTheProtocol(t *testing.T) {
	protocol, err := os.ReadFile("../../docs/protocol.md")
	if err != nil {
		t.Fatal(err)
	}
	files, _ := filepath.Glob("*.go")
	declaration, names := regexp.MustCompile(`\b(Type\w+) +Type = (\d+)`), map[string]string{}
	for _, file := range files {
		source, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		for _, match := range declaration.FindAllStringSubmatch(string(source), -1) {
			name, number := match[1], match[2]
			if other, taken := names[number]; taken {
				t.Errorf("%s and %s are both %s", name, other, number)
			}
			if names[number] = name; !strings.Contains(string(protocol), "\n| "+number+" | ") {
				t.Errorf("docs/protocol.md has no row for %s, which is %s", name, number)
			}
		}
	}
	if names["34"] != "TypeAdd" {
		t.Errorf("the declarations were not found: %v", names)
	}
}
