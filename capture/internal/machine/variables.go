package machine

import "slices"

// Variables names the environment variables that Describe records.
func Variables() []string { return slices.Clone(recordedEnv) }
