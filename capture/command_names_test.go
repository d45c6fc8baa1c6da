package capture

import (
	"slices"
	"testing"

	"github.com/tracegap/tracegap/internal/lists"
)

func TestSideNames(t *testing.T) {
	for _, c := range []struct{ commands, want []string }{
		{[]string{"python embed.py", "./embedd -n 200"}, []string{"python embed.py", "./embedd -n 200"}},
		{[]string{"./a", "./a", "./b"}, []string{"./a #1", "./a #2", "./b"}},
		{[]string{"TOKEN=secret ./a", "TOKEN=secret THREADS=1 ./a"}, []string{"./a", "THREADS=1 ./a"}},
		{[]string{"./a", "TOKEN=secret ./a"}, []string{"./a", "TOKEN=… ./a"}},
		{[]string{"./a --api-key  first", "./b --password='se cond'"}, []string{"./a --api-key …", "./b --password=…"}},
		{[]string{"TOKEN=abc ./a", "TOKEN=xyz ./a"}, []string{"./a #1", "./a #2"}},
		{
			[]string{"cd /srv/app && . venv/bin/activate; python old.py >/dev/null", "cd /srv/app && python new.py > out.log 2>&1"},
			[]string{"python old.py", "python new.py"},
		},
		{[]string{"cd old && ./serve", "cd new && ./serve"}, []string{"cd old && ./serve", "cd new && ./serve"}},
		{[]string{"./serve < small.txt", "./serve < large.txt"}, []string{"./serve < small.txt", "./serve < large.txt"}},
		{[]string{"/opt/environments/serving/bin/python src/old.py", "/opt/environments/serving/bin/python src/new.py"}, []string{"python old.py", "python new.py"}},
		{[]string{"old/server --model models/encoder.onnx --batch 8", "new/server --model models/encoder.onnx --batch 8"}, []string{"old/server", "new/server"}},
		{
			[]string{"./server --model encoder-base-uncased.onnx --batch 8", "./server --model encoder-base-uncased.onnx --batch 16"},
			[]string{"server --batch 8", "server --batch 16"},
		},
	} {
		if got := sideNames(lists.Map(c.commands, func(line string) Job { return Job{Runner: Command(line)} })); !slices.Equal(got, c.want) {
			t.Errorf("%q: got %q, want %q", c.commands, got, c.want)
		}
	}
}
