//! Draws how each figure compares with its reference, as bars on a logarithmic scale.

const WIDTH: f64 = 900.0;
const LINE_HEIGHT: f64 = 19.0;

/// The x coordinates of the labels' right edge and of a ratio of 1.
const LABEL_END: f64 = 250.0;
const ORIGIN: f64 = 430.0;

/// The width of a factor of two, and the most such factors that a bar spans.
const OCTAVE_WIDTH: f64 = 40.0;
const MAX_OCTAVES: f64 = 4.0;

/// One bar of a chart.
pub struct Bar {
    /// The text on its left.
    pub label: String,
    /// gpu-rt's cost, as a multiple of the reference's.
    pub ratio: f64,
    /// The text on its right.
    pub note: String,
}

/// Returns an SVG document with `heading` above `bars`.
pub fn render_chart(heading: &str, bars: &[Bar]) -> String {
    let (mut body, mut y) = (String::new(), 0.0);
    for line in heading.lines() {
        y += LINE_HEIGHT;
        body += &render_text(10.0, y, "start", line);
    }
    y += 1.5 * LINE_HEIGHT;
    let get_x = |ratio: f64| ORIGIN + OCTAVE_WIDTH * ratio.log2().clamp(-MAX_OCTAVES, MAX_OCTAVES);
    let (top, bottom) = (y + 4.0, y + LINE_HEIGHT * (bars.len() as f64 + 0.5));
    for (ratio, tick) in [(0.0625, "1/16"), (0.25, "1/4"), (1.0, "1"), (4.0, "4"), (16.0, "16")] {
        let x = get_x(ratio);
        body += &render_text(x, y, "middle", &format!("× {tick}"));
        body += &format!("<path d=\"M{x} {top}V{bottom}\" stroke=\"#bbb\"/>\n");
    }
    for Bar { label, ratio, note } in bars {
        y += LINE_HEIGHT;
        let (end, middle) = (get_x(*ratio), y - 4.0);
        let colour = if *ratio <= 1.0 { "#2166ac" } else { "#d6604d" };
        body += &format!(
            "<path d=\"M{ORIGIN} {middle}H{end:.1}\" stroke=\"{colour}\" stroke-width=\"12\"/>\n"
        );
        body += &render_text(LABEL_END, y, "end", label);
        body += &render_text(get_x(f64::MAX) + 20.0, y, "start", note);
    }
    format!(
        "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{WIDTH}\" height=\"{}\" \
         font-family=\"sans-serif\" font-size=\"13\">\n\
         <rect width=\"100%\" height=\"100%\" fill=\"white\"/>\n{body}</svg>\n",
        y + LINE_HEIGHT
    )
}

fn render_text(x: f64, y: f64, anchor: &str, text: &str) -> String {
    let text = text.replace('&', "&amp;").replace('<', "&lt;");
    format!("<text x=\"{x}\" y=\"{y}\" text-anchor=\"{anchor}\">{text}</text>\n")
}
