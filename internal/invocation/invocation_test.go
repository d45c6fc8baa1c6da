package invocation

import "testing"

func TestACommandKeepsItsArgumentsButNoSecret(t *testing.T) {
	for arg, want := range map[string]string{
		"python gen.py --max-tokens 50 --top-k 3":       `'python gen.py --max-tokens 50 --top-k 3'`,
		"HF_TOKEN=hf_abc OMP_NUM_THREADS=2 ./serve":     `'HF_TOKEN=… OMP_NUM_THREADS=2 ./serve'`,
		`./serve --api-key "a b" --password=x -n 3`:     `'./serve --api-key … --password=… -n 3'`,
		"go:env.AWS_SECRET_ACCESS_KEY=abc,threads=2":    `'go:env.AWS_SECRET_ACCESS_KEY=…,threads=2'`,
		`curl -H "Authorization: Bearer abc" u://a:b@c`: `'curl -H "Authorization: Bearer …" u://a:…@c'`,
	} {
		if got := Command([]string{"compare", arg}); got != "tracegap compare "+want {
			t.Errorf("got  %s\nwant tracegap compare %s", got, want)
		}
	}
}
