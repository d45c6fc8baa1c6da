package savedmodel

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func write(t *testing.T, path, content string) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(content), 0o666); err != nil {
		t.Fatal(err)
	}
}

func graph(signatures ...string) string {
	text := `meta_graphs { meta_info_def { tags: "train" } } meta_graphs { meta_info_def { tags: "serve" }`
	for _, name := range signatures {
		text += fmt.Sprintf(`signature_def { key: %q value { outputs { key: "y" value { name: "%[1]s_out" } } } }`, name)
	}
	return text + "}"
}

func TestOpen(t *testing.T) {
	for _, test := range []struct{ file, content, signature, want string }{
		{textGraph, graph("other", "serving_default"), "", "serving_default_out:0"},
		{textGraph, graph("other", "serving_default"), "other", "other_out:0"},
		{textGraph, graph("__saved_model_init_op", "only"), "", "only_out:0"},
		{textGraph, graph("a", "b"), "", "choose with --signature from: a, b"},
		{textGraph, graph("only"), "typo", "no signature typo"},
		{textGraph, graph(), "", "no signature to call"},
		{binaryGraph, "", "", "empty, cut short or damaged"},
		{binaryGraph, "\x12\x7f\x0a", "", "empty, cut short or damaged"},
		{"3/" + binaryGraph, "", "", "its subfolder 3 is"},
		{"model.keras", "", "", "holds no saved_model.pb"},
	} {
		dir := t.TempDir()
		write(t, filepath.Join(dir, test.file), test.content)
		m, err := Open(dir, test.signature)
		if err == nil && m.Outputs[0].Tensor != test.want || err != nil && (!strings.HasPrefix(err.Error(), dir) || !strings.Contains(err.Error(), test.want)) {
			t.Errorf("got %+v, %v; want %s", m, err, test.want)
		}
	}
}

func TestHashCoversWeights(t *testing.T) {
	dir := t.TempDir()
	write(t, filepath.Join(dir, textGraph), graph("a"))
	var sums []string
	for _, weights := range []string{"1", "2", "1"} {
		write(t, filepath.Join(dir, "variables", "variables.data-00000-of-00001"), weights)
		m, err := Open(dir, "")
		if err != nil {
			t.Fatal(err)
		}
		sums = append(sums, m.SHA256)
	}
	if sums[0] == sums[1] || sums[0] != sums[2] {
		t.Errorf("hashes for weights 1, 2, 1: %v", sums)
	}
}
