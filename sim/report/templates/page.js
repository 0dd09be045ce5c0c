const AXIS = { gridcolor: "#e8ebef", linecolor: "#aab2bc", zeroline: false, automargin: true, title: { standoff: 8 } };
const TEMPLATE = {
  layout: {
    colorway: COLOURS,
    font: { family: getComputedStyle(document.body).fontFamily, size: 12, color: "#1c2430" },
    margin: { l: 56, r: 12, t: 30, b: 42 },
    legend: { orientation: "h", x: 0, y: 1, yanchor: "bottom" },
    hoverlabel: { namelength: -1 },
    xaxis: AXIS,
    yaxis: AXIS,
  },
};
// The buttons are listed, so that none which sends data to a server can appear.
const CONFIG = {
  displaylogo: false,
  responsive: true,
  typesetMath: false,
  modeBarButtons: [["zoom2d", "pan2d", "zoomIn2d", "zoomOut2d", "autoScale2d", "resetScale2d", "toImage"]],
};
const LETTER_PX = 7;

function unpack(key, value) {
  if (value?.bdata === undefined) return value;
  const text = atob(value.bdata);
  const bytes = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
  return new (value.dtype === "f4" ? Float32Array : Float64Array)(bytes.buffer);
}

// A long trace, whose points stay here. The result gives those of a range: all of them if they are few, and otherwise
// the lowest and the highest of each bucket, so that no peak is lost.
function longTrace({ x, y, meta, mode }) {
  const buckets = mode === "markers" ? 500 : 1200; // each marker is an element of its own, and slow to draw
  const at = x ? (i) => x[i] : (i) => meta.start + i * meta.step;
  function firstFrom(time) {
    let [low, high] = [0, y.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if (at(middle) < time) low = middle + 1;
      else high = middle;
    }
    return low;
  }
  return (from, to) => {
    const first = Math.max(firstFrom(from) - 1, 0);
    const end = Math.min(firstFrom(to) + 1, y.length);
    const size = Math.ceil((end - first) / buckets);
    const kept = [];
    for (let start = first; start < end; start += size) {
      let [low, high] = [start, start];
      for (let i = start; i < Math.min(start + size, end); i++) {
        if (y[i] < y[low] || Number.isNaN(y[low])) low = i;
        if (y[i] > y[high] || Number.isNaN(y[high])) high = i;
      }
      kept.push(Math.min(low, high));
      if (low !== high) kept.push(Math.max(low, high));
    }
    return { x: kept.map(at), y: kept.map((i) => y[i]) };
  };
}

// A mark for each span, at its start or at the left edge. It shows its text while there is room before the next.
function spanLabels({ x, text, meta }, plot) {
  return (from, to) => {
    const at = x.map((start, i) => (meta.ends[i] > from ? Math.max(start, from) : start));
    const letter = (LETTER_PX * (to - from)) / plot.clientWidth;
    const fits = (label, i) => at[i] + (label.length + 2) * letter < Math.min(at[i + 1] ?? to, to);
    return { x: at, text: text.map((label, i) => (fits(label, i) ? label : "")) };
  };
}

function view(trace, plot) {
  if (trace.meta?.ends) return spanLabels(trace, plot);
  return trace.meta?.thin || trace.meta?.step ? longTrace(trace) : null;
}

async function draw(plot) {
  const { data, layout } = JSON.parse(plot.nextElementSibling.textContent, unpack);
  const views = data.map((trace) => view(trace, plot));
  const whole = [layout.xaxis?.minallowed ?? -Infinity, layout.xaxis?.maxallowed ?? Infinity];
  const visible = ({ xaxis }) => (xaxis?.range && !xaxis.autorange ? xaxis.range : whole);
  const show = (traces, range) => traces.map((trace, i) => ({ ...trace, ...views[i]?.(...range) }));
  await Plotly.newPlot(plot, show(data, visible(layout)), { template: TEMPLATE, ...layout }, CONFIG);
  if (!views.some(Boolean)) return;
  plot.on("plotly_relayout", () => Plotly.react(plot, show(plot.data, visible(plot.layout)), plot.layout));
}

const plots = [...document.querySelectorAll(".plot")];
Promise.all(plots.map(draw)).then(() => document.body.classList.add("drawn"));

function fit(printing) {
  document.body.classList.toggle("printing", printing);
  for (const plot of plots) Plotly.relayout(plot, { width: printing ? plot.clientWidth : null, autosize: !printing });
}
addEventListener("beforeprint", () => fit(true));
addEventListener("afterprint", () => fit(false));
