package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tracegap/tracegap/internal/bundle"
)

// withCounters copies a fixture, and gives each of its timed calls a turn of one second on two
// cores. The runner always has more threads than it can run, and other work takes a share of the cores.
func withCounters(t *testing.T, fixture string, othersPercent int64) string {
	t.Helper()
	return withManifest(t, strings.TrimSuffix(fixture, ".tgap"), func(c *bundle.Capture) {
		for i := range c.Iterations {
			if it := &c.Iterations[i]; it.Role == bundle.Timed {
				it.Contention = &bundle.Contention{Elapsed: 1e9, Cores: 2, Running: 2e7 * (100 - othersPercent), Waiting: new(int64(3e9)), Busy: new(int64(2e9))}
			}
		}
	})
}

func TestReportsOpenWithABusyMachine(t *testing.T) {
	quiet, busy := withCounters(t, "resnet18-go.tgap", 1), withCounters(t, "resnet18-go.tgap", 60)
	quietAgain, busyAgain := withCounters(t, "resnet18-go-again.tgap", 1), withCounters(t, "resnet18-go-again.tgap", 70)
	output := func(want int, args ...string) string {
		t.Helper()
		var stdout, stderr strings.Builder
		if code := run(t.Context(), args, &stdout, &stderr); code != want {
			t.Fatalf("%v: exit code %d, want %d\n%s", args, code, want, &stderr)
		}
		return strings.Join(strings.Fields(stdout.String()), " ")
	}

	const claim = " timings are unreliable: the machine was busy, and the calls waited for a CPU for "
	for lead, command := range map[string][]string{
		"The run's" + claim + "60% of the time; stop the other work":           {"analyze", busy},
		"resnet18-go-again's" + claim + "70% of the time; stop the other work": {"diff", quiet, busyAgain},
		"Both sides'" + claim + "60% to 70% of the time; stop the other work":  {"diff", busy, busyAgain},
	} {
		for _, format := range []string{"text", "markdown"} {
			got := output(0, append(command, "--format", format)...)
			if title, _, _ := strings.Cut(got, lead); format == "markdown" && strings.HasPrefix(title, "## ") && !strings.Contains(title, ". ") {
				got = got[len(title):]
			}
			if !strings.HasPrefix(got, lead) || strings.Count(got, claim) != 1 || strings.Count(got, "busy-machine") != 1 {
				t.Errorf("%v as %s does not open with %q, or repeats it:\n%s", command, format, lead, got)
			}
		}
		page := filepath.Join(t.TempDir(), "report.html")
		output(0, append(command, "--format", "html", "-o", page)...)
		html, _ := os.ReadFile(page)
		if !strings.Contains(strings.ReplaceAll(string(html), "&#39;", "'"), `<p class="answer"><strong>`+lead) {
			t.Errorf("%v: the web page does not open with %q", command, lead)
		}
		var result struct{ Findings []struct{ ID string } }
		if err := json.Unmarshal([]byte(output(0, append(command, "--format", "json")...)), &result); err != nil {
			t.Fatal(err)
		}
		if len(result.Findings) == 0 || result.Findings[0].ID != "busy-machine" {
			t.Errorf("%v: the findings are %v", command, result.Findings)
		}
	}

	output(exitDoubtful, "diff", busy, busyAgain, "--fail-over", "100%", "--strict")
	if got := output(0, "diff", quiet, quietAgain, "--fail-over", "100%", "--strict"); strings.Contains(got, "busy") {
		t.Errorf("the report of a quiet machine calls it busy:\n%s", got)
	}
}
