package report

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"html/template"
	"image"
	"image/color"
	"image/png"
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/rankscope/rankscope/internal/analysis/overview"
	"github.com/rankscope/rankscope/internal/analysis/profile"
	"github.com/rankscope/rankscope/internal/trace"
	"github.com/rankscope/rankscope/internal/units"
)

const (
	mostTimelineRows = 256
	timelineColumns  = 900
	shareSteps       = 10
)

// The picture is the same in both themes. From work to MPI it gets steadily lighter, so it also reads in grey.
// html.css has these three colours too.
var (
	workColour      = color.NRGBA{0x35, 0x6c, 0xa8, 0xff}
	mpiColour       = color.NRGBA{0xf5, 0x9a, 0x3a, 0xff}
	lifecycleColour = color.NRGBA{0xb4, 0xbc, 0xc9, 0xff}
	// regionColours has no orange, which means MPI.
	regionColours = [overview.MostRegions + 1]color.NRGBA{workColour, {0x86, 0xc8, 0xee, 0xff}, {0x1a, 0x96, 0x78, 0xff},
		{0xe6, 0xd8, 0x5c, 0xff}, {0x8a, 0x2c, 0x5e, 0xff}, lifecycleColour}
)

// TimelineOf lays out the overview picture of a profile's ranks and range, if there can be one.
func TimelineOf(p *profile.Profile) (c overview.Choice, possible bool) {
	c = overview.Choice{Range: trace.Range{Until: p.End}, Columns: timelineColumns}
	if p.Range != nil {
		c.Range = trace.Range{From: p.Range.From, Until: min(p.Range.Until, p.End)}
	}
	for _, ranks := range groupsOf(chosenRanks(p), mostTimelineRows) {
		c.Rows = append(c.Rows, slices.DeleteFunc(ranks, func(rank trace.Rank) bool { return isMissing(p, rank) }))
	}
	if p.WithoutMPI() {
		for _, f := range bySelfTime(p)[:min(len(p.Functions), overview.MostRegions)] {
			c.Regions = append(c.Regions, f.Region)
		}
	}
	return c, len(p.Trace.Traced) > 0 && !p.Untimed && !p.Empty() && c.Range.From < c.Range.Until
}

type timelinePlot struct {
	Picture     template.URL
	Rows        int
	Height      int // in pixels
	Ranks, Time []tick
	Regions     []swatch // in place of the scale from work to MPI
	Gaps        bool
	Notes       []string
}

type swatch struct{ Label, Colour string }

func drawTimeline(p *profile.Profile, grid *overview.Grid) (*timelinePlot, error) {
	g := groupsOf(chosenRanks(p), mostTimelineRows)
	t := &timelinePlot{Rows: len(g), Height: len(g) * min(40, max(2, 400/len(g))), Time: timeTicks(grid),
		Notes: append([]string{fmt.Sprintf("Each column is %s.", units.Duration(grid.Step))}, g.note("Each row sums %s.")...)}
	t.Ranks = g.ticks(t.Height / 20)
	picture := image.NewPaletted(image.Rect(0, 0, grid.Columns, len(g)), color.Palette{color.NRGBA{}})
	indexes := map[color.NRGBA]uint8{{}: 0}
	for y, row := range grid.Cells {
		for x, cell := range row {
			column := grid.Column(x)
			c := colourOf(cell, len(grid.Regions) > 0, column.Until.Sub(column.From)*time.Duration(len(g[y])))
			if _, known := indexes[c]; !known {
				indexes[c], picture.Palette = uint8(len(picture.Palette)), append(picture.Palette, c)
			}
			picture.SetColorIndex(x, y, indexes[c])
			t.Gaps = t.Gaps || c.A < 0xff
		}
	}
	for i, region := range grid.Regions {
		t.Regions = append(t.Regions, swatch{shorten(units.Printable(p.Regions[region].Name), 48), hex(regionColours[i])})
	}
	if len(t.Regions) > 0 {
		t.Regions = append(t.Regions, swatch{"another region, or none", hex(regionColours[overview.MostRegions])})
		t.Notes = append(t.Notes, "Its colour is the region with the most self time: on a device if one runs for most of it, or else on the host.")
	}
	t.Notes = append(t.Notes, "A report with --from and --until shows a part in more detail.")
	var file bytes.Buffer
	err := png.Encode(&file, picture)
	t.Picture = template.URL("data:image/png;base64," + base64.StdEncoding.EncodeToString(file.Bytes()))
	return t, err
}

// colourOf is clear where nothing is known, and half clear where less than half of the cell's whole time is.
func colourOf(cell overview.Cell, byRegion bool, whole time.Duration) (c color.NRGBA) {
	self := cell.OnHost[:]
	if slices.Max(cell.OnDevices[:]) > cell.Recorded/2 { // or the host's wait for a kernel would hide it
		self = cell.OnDevices[:]
	}
	switch most := slices.Max(self); {
	case cell.Recorded == 0:
		return c
	case byRegion && most == 0:
		c = regionColours[overview.MostRegions]
	case byRegion:
		c = regionColours[slices.Index(self, most)]
	case cell.Lifecycle > cell.Recorded/2:
		c = lifecycleColour
	default:
		share := math.Round(shareSteps*profile.Share(cell.InMPI+cell.Lifecycle, cell.Recorded)) / shareSteps
		mix := func(a, b uint8) uint8 { return uint8(math.Round(float64(a)*(1-share) + float64(b)*share)) }
		c = color.NRGBA{mix(workColour.R, mpiColour.R), mix(workColour.G, mpiColour.G), mix(workColour.B, mpiColour.B), 0xff}
	}
	if cell.Recorded < whole/2 {
		c.A = 0x80
	}
	return c
}

func hex(c color.NRGBA) string { return fmt.Sprintf("#%02x%02x%02x", c.R, c.G, c.B) }

// timeTicks marks round times. Their labels are exact, since in a narrow range they differ only in late digits.
func timeTicks(grid *overview.Grid) (ticks []tick) {
	const most = 8
	from, until := int64(grid.Range.From), int64(grid.Range.Until)
	step := int64(1)
	for i := 0; (until-from)/step >= most; i++ {
		step = step * [...]int64{4, 5, 4}[i%3] / 2 // 1, 2, 5, 10, …
	}
	unit, size := 0, int64(1)
	for ; unit < 3 && until/size >= 1000; unit++ {
		size *= 1000
	}
	for n := from / step; n <= until/step; n++ {
		if at := n * step; at >= from {
			label := strconv.FormatFloat(float64(at)/float64(size), 'f', -1, 64) + " " + [...]string{"ns", "µs", "ms", "s"}[unit]
			ticks = append(ticks, tick{label, percent(float64(at-from) / (float64(grid.Step) * float64(grid.Columns)))})
		}
	}
	return ticks
}
