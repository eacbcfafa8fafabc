// Command apicheck fails if the public Go API of the module in one directory is
// incompatible with that in another:
//
//	apicheck OLD NEW
//
// The rules are those of golang.org/x/exp/apidiff. Its own command knows a type from
// another package only by its path, so it would object when an aliased internal type
// moves, and miss it when one loses a method. Here both sides are flattened first.
package main

import (
	"errors"
	"fmt"
	"go/types"
	"log"
	"os"
	"slices"
	"strings"

	"golang.org/x/exp/apidiff"
	"golang.org/x/tools/go/packages"
)

func main() {
	log.SetFlags(0)
	if len(os.Args) != 3 {
		log.Fatal("usage: apicheck OLD NEW")
	}
	found, err := breaks(os.Args[1], os.Args[2])
	if err != nil {
		log.Fatal(err)
	}
	if len(found) > 0 {
		log.Fatalf("Incompatible changes:\n%s", strings.Join(found, "\n"))
	}
}

// breaks describes each incompatible change from one directory's module to another's.
func breaks(oldDir, newDir string) ([]string, error) {
	before, err := load(oldDir)
	if err != nil {
		return nil, err
	}
	after, err := load(newDir)
	if err != nil {
		return nil, err
	}
	var found []string
	for _, change := range apidiff.Changes(before, after).Changes {
		if !change.Compatible {
			found = append(found, strings.ReplaceAll(change.Message, exportMark, ""))
		}
	}
	return found, nil
}

// load returns all that another module could import from the one in dir, as one package.
func load(dir string) (*types.Package, error) {
	all, err := packages.Load(&packages.Config{Dir: dir, Mode: packages.NeedName | packages.NeedModule}, "./...")
	if err != nil {
		return nil, err
	}
	var paths []string
	for _, p := range all {
		if p.Name != "main" && !isInternal(p.PkgPath) {
			paths = append(paths, p.PkgPath)
		}
	}
	if len(paths) == 0 || all[0].Module == nil {
		return nil, fmt.Errorf("%s has no module with public packages", dir)
	}
	public, err := packages.Load(&packages.Config{Dir: dir, Mode: packages.NeedName | packages.NeedTypes}, paths...)
	if err != nil {
		return nil, err
	}
	if packages.PrintErrors(public) > 0 {
		return nil, errors.New(dir + " does not compile")
	}
	return flatten(all[0].Module.Path, public), nil
}

func isInternal(path string) bool { return slices.Contains(strings.Split(path, "/"), "internal") }
