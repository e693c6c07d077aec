//go:build ignore

// Screenshot takes a picture of an HTML report, in 256 colours so that it is small:
//
//	go run docs/images/screenshot.go [-width N] [-height N] REPORT.html[#FRAGMENT] PICTURE.png
//
// FRAGMENT is the URL fragment of one of the report's links. The picture shows the top of the page.
package main

import (
	"bytes"
	"cmp"
	"context"
	"flag"
	"image"
	"image/color"
	"image/draw"
	"image/png"
	"log"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/chromedp/chromedp"
)

func main() {
	width, height := flag.Int64("width", 1280, "in pixels"), flag.Int64("height", 940, "in pixels")
	if flag.Parse(); flag.NArg() != 2 {
		log.Fatal("name a report, and the picture to write")
	}
	picture, err := capture(flag.Arg(0), *width, *height)
	if err != nil {
		log.Fatalf("showing %s: %v", flag.Arg(0), err)
	}
	var b bytes.Buffer
	encoder := png.Encoder{CompressionLevel: png.BestCompression}
	if err := cmp.Or(encoder.Encode(&b, paletted(picture)), os.WriteFile(flag.Arg(1), b.Bytes(), 0o666)); err != nil {
		log.Fatal(err)
	}
}

func capture(report string, width, height int64) (image.Image, error) {
	path, err := filepath.Abs(report)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	ctx, stop := chromedp.NewContext(ctx, chromedp.WithAllocatorOptions(
		chromedp.ExecPath(cmp.Or(os.Getenv("TOWTANK_CHROMIUM"), "chromium")), chromedp.DisableGPU,
		chromedp.Flag("disable-component-update", true), chromedp.Flag("disable-quic", true), chromedp.Flag("disable-lcd-text", true)))
	defer stop()
	if err := chromedp.Do(ctx, chromedp.EmulateViewport(width, height), chromedp.Navigate("file://"+path)); err != nil {
		return nil, err
	}
	const drawn = `(!document.querySelector("[data-packed]") || extent.textContent !== "") && (document.activeElement.blur(), scrollTo(0, 0), true)`
	if _, err := chromedp.Run(ctx, chromedp.Poll[bool](drawn)); err != nil {
		return nil, err
	}
	data, err := chromedp.Run(ctx, chromedp.CaptureScreenshot())
	if err != nil {
		return nil, err
	}
	return png.Decode(bytes.NewReader(data))
}

// paletted keeps the most common colours. Similar colours count as one, which leaves room for the edges of letters.
func paletted(picture image.Image) *image.Paletted {
	bounds, counts := picture.Bounds(), map[color.RGBA]int{}
	for y := range bounds.Dy() {
		for x := range bounds.Dx() {
			counts[color.RGBAModel.Convert(picture.At(x, y)).(color.RGBA)]++
		}
	}
	var palette color.Palette
	taken := map[color.RGBA]bool{}
	for _, c := range slices.SortedFunc(maps.Keys(counts), func(a, b color.RGBA) int {
		return cmp.Or(counts[b]-counts[a], slices.Compare([]byte{a.R, a.G, a.B}, []byte{b.R, b.G, b.B}))
	}) {
		if like := (color.RGBA{R: c.R / 16, G: c.G / 16, B: c.B / 16}); len(palette) < 256 && (len(palette) < 32 || !taken[like]) {
			palette, taken[like] = append(palette, c), true
		}
	}
	small := image.NewPaletted(bounds, palette)
	draw.Draw(small, bounds, picture, bounds.Min, draw.Src)
	return small
}
