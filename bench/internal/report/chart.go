package report

import (
	"fmt"
	"image/color"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/text"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/vgsvg"

	"github.com/oncrpc/oncrpc/bench/internal/result"
)

// palette stays distinct under the common kinds of color blindness.
var palette = []color.Color{
	color.RGBA{0x00, 0x72, 0xb2, 0xff}, color.RGBA{0x56, 0xb4, 0xe9, 0xff},
	color.RGBA{0x00, 0x9e, 0x73, 0xff}, color.RGBA{0xe6, 0x9f, 0x00, 0xff},
}

var titles = map[string]string{
	"codec":  "Specialized codecs",
	"wide":   "Specialized codecs on other shapes",
	"corpus": "Specialized codecs on published protocols",
	"rpc":    "Calls",
}

func sans(size vg.Length) font.Font {
	return font.Font{Typeface: "Liberation", Variant: "Sans", Size: size}
}

// Charts writes GROUP.svg in dir for each group that has a peer to compare with,
// and returns the names of the files.
func Charts(dir string, rows []*result.Row) (names []string, err error) {
	rows = where(rows, func(r *result.Row) bool { return !math.IsNaN(headline(r)) && !strings.HasPrefix(r.Variant, "alias") })
	for _, group := range distinct(rows, func(r *result.Row) string { return r.Group }) {
		if err := os.MkdirAll(dir, 0o777); err != nil {
			return nil, err
		}
		names = append(names, group+".svg")
		if err := chart(filepath.Join(dir, group+".svg"), where(rows, func(r *result.Row) bool { return r.Group == group })); err != nil {
			return nil, err
		}
	}
	return names, nil
}

// chart draws each row as a bar from 1 to its ratio, on a logarithmic scale.
func chart(path string, rows []*result.Row) error {
	p := plot.New()
	p.Title.Text, p.Title.TextStyle.Font, p.Title.Padding = titles[rows[0].Group], sans(13), 8
	p.X.Label.Text, p.X.Label.TextStyle.Font = "times as fast as the fastest peer of the row (log scale)", sans(10)
	p.X.Tick.Label.Font, p.Y.Tick.Label.Font, p.Legend.TextStyle.Font = sans(9), sans(10), sans(10)
	p.Y.Tick.Length, p.Y.Width = 0, 0

	variants := distinct(rows, func(r *result.Row) string { return r.Variant })
	series := make([]bars, len(variants))
	var labels, marks plot.ConstantTicks
	y, low, high := 0.0, 1.0, 2.0
	for _, subject := range distinct(rows, func(r *result.Row) string { return r.Subject }) {
		top := y
		for _, r := range where(rows, func(r *result.Row) bool { return r.Subject == subject }) {
			s, ratio := &series[slices.Index(variants, r.Variant)], headline(r)
			s.ends = append(s.ends, plotter.XY{X: ratio, Y: y})
			y, low, high = y-1, min(low, ratio), max(high, ratio)
		}
		labels = append(labels, plot.Tick{Value: (top + y + 1) / 2, Label: subject + "  "})
		y -= 0.8
	}
	ticks := []float64{0.1, 0.2, 0.5, 1, 2, 5, 10, 20, 50, 100}
	if high/low > 200 {
		ticks = []float64{0.01, 0.03, 0.1, 0.3, 1, 3, 10, 30, 100}
	}
	for _, x := range ticks {
		marks = append(marks, plot.Tick{Value: x, Label: fmt.Sprint(x, "x")})
	}
	grid := plotter.NewGrid()
	grid.Horizontal.Color, grid.Vertical.Color = nil, color.Gray{0xdd}
	p.Add(grid)
	for i, s := range series {
		s.color = palette[i%len(palette)]
		p.Add(s)
		p.Legend.Add(variants[i]+"   ", s)
	}
	// The scale leaves room for the bars' labels.
	span := high / low
	p.X.Min, p.X.Max, p.X.Scale, p.X.Tick.Marker = low/math.Pow(span, 0.09), high*math.Pow(span, 0.12), plot.LogScale{}, marks
	p.Y.Min, p.Y.Max, p.Y.Tick.Marker = y+0.8, 1, labels
	return save(path, p, 95+vg.Length(-y)*9.5)
}

// save draws p on white, with its legend beside it. The margins allow for a
// viewer that has only a wider font.
func save(path string, p *plot.Plot, height vg.Length) error {
	const width, margin, legendWidth = 620, 10, 90
	canvas := vgsvg.New(width, height)
	page := draw.New(canvas)
	bars{color: color.White}.Thumbnail(&page)
	legend := p.Legend
	legend.Top, legend.Padding, p.Legend = true, 3, plot.NewLegend()
	p.Draw(draw.Crop(page, 2*margin, -margin-legendWidth, margin, -margin))
	legend.Draw(draw.Crop(page, 0, -margin, 0, -4*margin))

	var svg strings.Builder
	if _, err := canvas.WriteTo(&svg); err != nil {
		return err
	}
	withFallbacks := strings.ReplaceAll(svg.String(), "Liberation Sans", "Liberation Sans,Arial,sans-serif")
	return os.WriteFile(path, []byte(withFallbacks), 0o666)
}

// bars is a [plot.Plotter] of labelled bars that start at 1.
type bars struct {
	ends  plotter.XYs
	color color.Color
}

func (b bars) fill(c *draw.Canvas, r vg.Rectangle) {
	c.FillPolygon(b.color, []vg.Point{r.Min, {X: r.Min.X, Y: r.Max.Y}, r.Max, {X: r.Max.X, Y: r.Min.Y}})
}

func (b bars) Thumbnail(c *draw.Canvas) { b.fill(c, c.Rectangle) }

func (b bars) Plot(c draw.Canvas, p *plot.Plot) {
	x, y := p.Transforms(&c)
	for _, end := range b.ends {
		b.fill(&c, vg.Rectangle{Min: vg.Point{X: x(1), Y: y(end.Y - 0.45)}, Max: vg.Point{X: x(end.X), Y: y(end.Y + 0.45)}})
		style := text.Style{Color: color.Black, Font: sans(8), YAlign: text.YCenter, Handler: p.TextHandler}
		at := vg.Point{X: x(end.X) + 3, Y: y(end.Y)}
		if end.X < 1 {
			style.XAlign, at.X = text.XRight, x(end.X)-3
		}
		c.FillText(style, at, result.Number(end.X))
	}
	c.StrokeLine2(draw.LineStyle{Color: color.Black, Width: 0.7}, x(1), c.Min.Y, x(1), c.Max.Y)
}
