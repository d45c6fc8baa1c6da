package capture

import (
	"maps"
	"slices"

	"github.com/tracegap/tracegap/internal/choices"
)

func init() {
	choices.Runners = func() map[string]map[string][]string {
		runners := map[string]map[string][]string{}
		for _, k := range kinds {
			options := map[string][]string{}
			for _, name := range slices.Concat(commonOptions, k.counts, k.files) {
				options[name] = nil
			}
			options["timer"] = []string{"result", "call"}
			maps.Copy(options, k.options)
			runners[k.name] = options
		}
		return runners
	}
}
