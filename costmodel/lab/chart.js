// Each plotly widget would carry its own 5 MB copy of plotly.js, and a second one can freeze while loading it.
// Here one hidden widget holds the library for the whole page.
async function loadPlotly(model) {
  const library = await model.widget_manager.get_model(model.get("library"));
  await import(URL.createObjectURL(new Blob([library.get("script")], { type: "text/javascript" })));
}

function element(tag, className, parent) {
  return parent.appendChild(Object.assign(document.createElement(tag), { className }));
}

function save(message, buffers) {
  const link = Object.assign(document.createElement("a"), { download: message.name });
  link.href = URL.createObjectURL(new Blob(buffers));
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60000);
}

function renderButton(model, parent, className) {
  const button = element("button", className, parent);
  button.textContent = model.get("label");
  button.onclick = () => {
    button.disabled = true;
    model.send({ view: button.id });
  };
  button.id = `save-${Math.random()}`;
  model.on("msg:custom", (message, buffers) => {
    if (message.view !== button.id) return;
    button.disabled = false;
    if (message.name) save(message, buffers);
  });
}

function renderChart(model, el) {
  el.classList.add("pcl-chart");
  const head = element("div", "pcl-chart-head", el);
  const title = element("span", "", head);
  renderButton(model, head, "pcl-link");
  const plot = element("div", "", el);
  plot.style.height = `${model.get("height")}px`;
  plot.setAttribute("role", "img");
  let timer;

  async function draw() {
    if (!model.get("spec") || !plot.offsetWidth) return;
    const { data, layout } = JSON.parse(model.get("spec"));
    layout.font.color = getComputedStyle(el).color;
    layout.width = plot.offsetWidth;
    layout.height = model.get("height");
    title.textContent = model.get("title");
    plot.setAttribute("aria-label", model.get("title"));
    await window.Plotly.react(plot, data, layout, { displayModeBar: false });
    plot.dispatchEvent(new Event("pcl-drawn", { bubbles: true }));
  }

  // A chart out of sight waits for the slider to rest, so that those in sight keep up with it.
  async function schedule() {
    await (window.pclPlotly ??= loadPlotly(model));
    const box = plot.getBoundingClientRect();
    clearTimeout(timer);
    if (box.top < innerHeight && box.bottom > 0) draw();
    else timer = setTimeout(draw, 300);
  }

  const size = new ResizeObserver(schedule);
  size.observe(plot);
  model.on("change:spec", schedule);
  return () => size.disconnect();
}

export default {
  render({ model, el }) {
    return model.get("library") ? renderChart(model, el) : renderButton(model, el, "jupyter-button pcl-save");
  },
};
