package report_test

import (
	"bytes"
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/tracegap/tracegap/analyze"
	tt "github.com/tracegap/tracegap/internal/tracetest"
	"github.com/tracegap/tracegap/report"
)

const schemaAdvice = "A new field goes in docs/schema.json, under its type's \"properties\" but not in \"required\" " +
	"(older output lacks it), and in the tables of docs/json.md. An existing field may not go or change its type."

type object = map[string]any

func decode(t *testing.T, data []byte) object {
	t.Helper()
	v, err := jsonschema.UnmarshalJSON(bytes.NewReader(data))
	if err != nil {
		t.Fatal(err)
	}
	return v.(object)
}

func schemaFile(t *testing.T) object { return decode(t, tt.ReadFile(t, "../docs/schema.json")) }

// compile returns a part of the schema. A closed one refuses fields that it does not list.
func compile(t *testing.T, fragment string, closed bool) *jsonschema.Schema {
	t.Helper()
	doc := schemaFile(t)
	for _, def := range doc["$defs"].(object) {
		if def := def.(object); closed && def["properties"] != nil {
			def["additionalProperties"] = false
		}
	}
	c := jsonschema.NewCompiler()
	if err := c.AddResource("schema.json", doc); err != nil {
		t.Fatal(err)
	}
	return c.MustCompile("schema.json" + fragment)
}

func TestOutputFitsSchema(t *testing.T) {
	check := func(s *jsonschema.Schema, what string, output []byte) {
		t.Helper()
		if err := s.Validate(decode(t, output)); err != nil {
			t.Fatalf("%s: %.2000v\n%s", what, err, schemaAdvice)
		}
	}
	analysis, gap, comparison := compile(t, "#/$defs/Analysis", true), compile(t, "#/$defs/Gap", true), compile(t, "#/$defs/Comparison", true)
	eager, python, golang := bundle(t, "eager-async"), bundle(t, "python-between"), bundle(t, "java-as-written")
	last := python
	for _, path := range traces(t, tt.Fixture(t, "")) {
		a := tt.Analyze(t, tt.Open(t, path), analyze.Options{})
		check(analysis, path, render(t, report.JSON, a))
		g := analyze.Diff(last, a)
		check(gap, "the gap to "+path, render(t, report.JSON, g))
		last = a
	}
	c := analyze.Compare(eager, golang, python)
	if err := c.Diffs[0].Through(python); err != nil {
		t.Fatal(err)
	}
	check(comparison, "a comparison", render(t, report.JSON, c))
	check(comparison, "a lone run", render(t, report.JSON, analyze.Compare(last)))
}

// Fields that no fixture fills in are held to the schema by their declarations.
func TestSchemaListsEveryField(t *testing.T) {
	defs, seen := schemaFile(t)["$defs"].(object), map[reflect.Type]bool{}
	var walk func(reflect.Type)
	walk = func(typ reflect.Type) {
		for slices.Contains([]reflect.Kind{reflect.Pointer, reflect.Slice, reflect.Map}, typ.Kind()) {
			typ = typ.Elem()
		}
		if typ.Kind() != reflect.Struct || seen[typ] {
			return
		}
		seen[typ] = true
		var fields []string
		for _, f := range reflect.VisibleFields(typ) {
			if name, _, _ := strings.Cut(f.Tag.Get("json"), ","); f.IsExported() && !f.Anonymous && name != "-" {
				fields = append(fields, name)
				walk(f.Type)
			}
		}
		if slices.Contains([]string{"Analysis", "Gap", "Comparison"}, typ.Name()) {
			fields = append(fields, "headline") // Package report adds it.
		}
		slices.Sort(fields)
		def, _ := defs[typ.Name()].(object)
		properties, _ := def["properties"].(object)
		if listed := slices.Sorted(maps.Keys(properties)); !slices.Equal(listed, fields) {
			t.Errorf("%v has the fields\n%v, and $defs/%s lists\n%v.\n%s", typ, fields, typ.Name(), listed, schemaAdvice)
		}
	}
	walk(reflect.TypeFor[analyze.Comparison]())
}

func TestSchemaIsOpenButStrict(t *testing.T) {
	published, closed := compile(t, "", false), compile(t, "", true)
	output := render(t, report.JSON, diff(t, steady(10, 2000, 0), steady(10, 2000, 1000)))
	for name, test := range map[string]struct {
		change            func(gap object)
		published, closed bool
	}{
		"unchanged":        {func(object) {}, true, true},
		"a later field":    {func(g object) { g["a"].(object)["later"] = 1 }, true, false},
		"a missing field":  {func(g object) { delete(g["gap"].(object), "wall_ns") }, false, false},
		"a missing bucket": {func(g object) { delete(g["gap"].(object)["buckets"].(object), "idle") }, false, false},
		"a fraction":       {func(g object) { g["gap"].(object)["wall_ns"] = 1.5 }, false, false},
		"null for a list":  {func(g object) { g["findings"] = nil }, false, false},
		"another verdict":  {func(g object) { g["verdict"] = "equal" }, false, false},
	} {
		g := decode(t, output)
		test.change(g)
		tt.Equal(t, name, [2]bool{published.Validate(g) == nil, closed.Validate(g) == nil}, [2]bool{test.published, test.closed})
	}
}
