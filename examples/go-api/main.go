// Go-api classifies an image in a loop, and records where each step's time goes.
//
// Usage: go-api MODEL BUNDLE, where MODEL takes one float32 image of 224×224×3.
package main

import (
	"context"
	"fmt"
	"image"
	"log"
	"os"
	"slices"

	"github.com/tracegap/tracegap/capture"
)

const side = 224

func main() {
	if len(os.Args) != 3 {
		log.Fatal("usage: go-api MODEL BUNDLE")
	}
	if err := run(os.Args[1], os.Args[2]); err != nil {
		log.Fatal(err)
	}
}

func run(model, bundle string) error {
	session, err := capture.Load(context.Background(), model, capture.SessionConfig{})
	if err != nil {
		return err
	}
	defer session.Close()

	photo := image.NewRGBA(image.Rect(0, 0, side, side))
	var class int
	for range 40 {
		session.Begin() // from here to Run is the prepare phase
		outputs, err := session.Run(capture.Tensor{Shape: []int64{1, side, side, 3}, Data: pixels(photo)})
		if err != nil {
			return err
		}
		scores := outputs[0].Data.([]float32)
		class = slices.Index(scores, slices.Max(scores))
		session.End() // and from Run to here, the fetch phase
	}
	fmt.Println("class", class)
	return session.WriteBundle(bundle)
}

func pixels(photo image.Image) (values []float32) {
	for y := range side {
		for x := range side {
			r, g, b, _ := photo.At(x, y).RGBA()
			values = append(values, float32(r)/0xffff, float32(g)/0xffff, float32(b)/0xffff)
		}
	}
	return values
}
