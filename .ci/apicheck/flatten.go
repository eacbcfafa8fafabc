package main

import (
	"go/token"
	"go/types"
	"strings"

	"golang.org/x/tools/go/packages"
	"golang.org/x/tools/go/types/typeutil"
)

// exportMark starts the name of each public object, so that a qualified name such as
// "peer.Join" counts as exported.
const exportMark = "API:"

// A flattener copies a module's public objects, and the types that they reach, into
// one package. There an internal type is an unexported one, which apidiff lets have
// any name but holds to its fields and methods.
type flattener struct {
	module string
	flat   *types.Package
	copies typeutil.Map
}

func flatten(module string, public []*packages.Package) *types.Package {
	f := flattener{module: module, flat: types.NewPackage("api", "api")}
	for _, p := range public {
		scope := p.Types.Scope()
		for _, name := range scope.Names() {
			if token.IsExported(name) {
				f.flat.Scope().Insert(f.object(scope.Lookup(name)))
			}
		}
	}
	return f.flat
}

func (f *flattener) owns(p *types.Package) bool {
	return p != nil && strings.HasPrefix(p.Path()+"/", f.module+"/")
}

func (f *flattener) name(obj types.Object) string {
	if obj.Exported() && f.owns(obj.Pkg()) && !isInternal(obj.Pkg().Path()) {
		return exportMark + strings.TrimPrefix(obj.Pkg().Path(), f.module+"/") + "." + obj.Name()
	}
	return obj.Pkg().Name() + "." + obj.Name()
}

func (f *flattener) object(obj types.Object) types.Object {
	name, t := f.name(obj), f.copy(obj.Type())
	switch obj := obj.(type) {
	case *types.Const:
		return types.NewConst(token.NoPos, f.flat, name, t, obj.Val())
	case *types.Func:
		return types.NewFunc(token.NoPos, f.flat, name, t.(*types.Signature))
	case *types.TypeName:
		if obj.IsAlias() {
			return types.NewTypeName(token.NoPos, f.flat, name, t)
		}
		return t.(*types.Named).Obj()
	}
	return types.NewVar(token.NoPos, f.flat, name, t)
}

func (f *flattener) copy(t types.Type) types.Type {
	switch t := types.Unalias(t).(type) {
	case *types.Named:
		return f.named(t)
	case *types.Pointer:
		return types.NewPointer(f.copy(t.Elem()))
	case *types.Slice:
		return types.NewSlice(f.copy(t.Elem()))
	case *types.Array:
		return types.NewArray(f.copy(t.Elem()), t.Len())
	case *types.Map:
		return types.NewMap(f.copy(t.Key()), f.copy(t.Elem()))
	case *types.Chan:
		return types.NewChan(t.Dir(), f.copy(t.Elem()))
	case *types.Signature:
		return f.signature(nil, t)
	case *types.Struct:
		return f.structure(t)
	case *types.Interface:
		var methods []*types.Func
		for m := range t.Methods() {
			methods = append(methods, types.NewFunc(token.NoPos, f.flat, m.Name(), f.signature(nil, m.Signature())))
		}
		return types.NewInterfaceType(methods, nil).Complete()
	default:
		return t
	}
}

// named also copies other modules' instantiated types, such as iter.Seq[Entity],
// whose arguments apidiff would otherwise ignore.
func (f *flattener) named(t *types.Named) types.Type {
	if !f.owns(t.Obj().Pkg()) && t.TypeArgs().Len() == 0 {
		return t
	}
	if done, ok := f.copies.At(t).(types.Type); ok {
		return done
	}
	name := f.name(t.Obj())
	if t.TypeArgs().Len() > 0 {
		name = types.TypeString(t, (*types.Package).Name)
	}
	named := types.NewNamed(types.NewTypeName(token.NoPos, f.flat, name, nil), nil, nil)
	f.copies.Set(t, named)
	named.SetUnderlying(f.copy(t.Underlying()))
	for m := range t.Methods() {
		if m.Exported() {
			receiver := types.NewParam(token.NoPos, f.flat, "", named)
			if _, ok := m.Signature().Recv().Type().(*types.Pointer); ok {
				receiver = types.NewParam(token.NoPos, f.flat, "", types.NewPointer(named))
			}
			named.AddMethod(types.NewFunc(token.NoPos, f.flat, m.Name(), f.signature(receiver, m.Signature())))
		}
	}
	return named
}

func (f *flattener) signature(receiver *types.Var, s *types.Signature) *types.Signature {
	return types.NewSignatureType(receiver, nil, nil, f.tuple(s.Params()), f.tuple(s.Results()), s.Variadic())
}

func (f *flattener) tuple(t *types.Tuple) *types.Tuple {
	var vars []*types.Var
	for v := range t.Variables() {
		vars = append(vars, types.NewParam(token.NoPos, f.flat, "", f.copy(v.Type())))
	}
	return types.NewTuple(vars...)
}

func (f *flattener) structure(s *types.Struct) *types.Struct {
	var fields []*types.Var
	for v := range s.Fields() {
		// A private field's type matters only for being comparable, so it needs no copy.
		t := v.Type()
		if v.Exported() || v.Embedded() {
			t = f.copy(t)
		}
		fields = append(fields, types.NewField(token.NoPos, f.flat, v.Name(), t, v.Embedded()))
	}
	return types.NewStruct(fields, nil)
}
