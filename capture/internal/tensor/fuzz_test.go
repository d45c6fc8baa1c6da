package tensor

import (
	"encoding/binary"
	"fmt"
	"testing"
)

func FuzzNPY(f *testing.F) {
	for _, d := range dtypes {
		header := fmt.Sprintf("{'descr': '<%s', 'fortran_order': False, 'shape': (2, 3), }\n", d.npy)
		body := append([]byte(header), make([]byte, 6*d.Size())...)
		f.Add(append(binary.LittleEndian.AppendUint16([]byte("\x93NUMPY\x01\x00"), uint16(len(header))), body...))
		f.Add(append(binary.LittleEndian.AppendUint32([]byte("\x93NUMPY\x02\x00"), uint32(len(header))), body...))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		got, err := ParseNPY(data)
		if err != nil {
			return
		}
		elements := int64(1)
		for _, n := range got.Shape {
			elements *= n
		}
		if elements*int64(got.DType.Size()) != int64(len(got.Data)) {
			t.Errorf("%d bytes for %s of shape %v", len(got.Data), got.DType.Name, got.Shape)
		}
		if n := len(got.Sample(16)); int64(n) != min(16, elements) {
			t.Errorf("a sample of %d, from %d elements", n, elements)
		}
	})
}
