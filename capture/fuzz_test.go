package capture

import "testing"

func FuzzRunner(f *testing.F) {
	for _, k := range kinds {
		f.Add(k.name + ":threads=1,batch=8,warmup=0,timer=call,model=resnet18")
		for option, values := range k.options {
			for _, value := range values {
				f.Add(k.name + ":" + option + "=" + value)
			}
		}
	}
	f.Fuzz(func(t *testing.T, spec string) {
		r, err := ParseRunner(spec)
		if err != nil {
			return
		}
		if r.String() != spec || r.measures() == "" || min(r.threads, r.batch) < 0 || max(r.threads, r.batch) > maxCount {
			t.Errorf("%q was read as %+v", spec, r)
		}
	})
}
