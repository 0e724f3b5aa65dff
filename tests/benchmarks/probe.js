// Times a page from inside, for latency.py and static_site.py, by watching the plot of the forest's map.
// `loadTime` is the time of its first paint, and `latency` is a promise of the time from the last keydown
// to the next paint of a new image. Both are in milliseconds.
window.probe = {loadTime: null, latency: null};

function findLabPlot(root = document) {
  const view = root.querySelector("[data-chart=forest]")?.chart?.view;
  if (view) return view;
  const shadowRoots = [...root.querySelectorAll("*")].map(({shadowRoot}) => shadowRoot).filter(Boolean);
  return shadowRoots.map((shadowRoot) => findLabPlot(shadowRoot)).find(Boolean);
}

function findBaselinePlot() {
  const bokehDocument = window.Bokeh?.documents?.[0];
  const plot = bokehDocument?.get_model_by_name("forest");
  return plot && bokehDocument.views_manager?.find_one(plot);
}

(function attachProbe() {
  const view = findLabPlot() ?? findBaselinePlot();
  const renderer = view?.model.renderers.find(({glyph}) => glyph.type === "Image");
  const image = renderer && view.views.find_one(renderer);
  if (!view?.has_finished() || !image?.glyph.image_data?.length) return setTimeout(attachProbe, 10);
  requestAnimationFrame(() => (probe.loadTime = performance.now()));
  probe.getPixels = () => view.canvas_view.primary.canvas.toDataURL();

  // Bokeh turns new data into a bitmap in `_set_data`; only a paint after that shows it.
  let hasNewImage = false;
  let resolveLatency = null;
  const setData = image.glyph._set_data;
  image.glyph._set_data = function (...args) {
    hasNewImage = true;
    return setData.apply(this, args);
  };
  view.repainted.connect(() => {
    if (hasNewImage && resolveLatency) requestAnimationFrame(resolveLatency);
  });
  addEventListener("keydown", ({timeStamp}) => {
    hasNewImage = false;
    probe.latency = new Promise((resolve, reject) => {
      resolveLatency = () => resolve(performance.now() - timeStamp);
      setTimeout(() => reject(new Error("The map was not repainted within 20 s.")), 20000);
    });
  }, true);
})();
