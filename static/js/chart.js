// A BokehJS plot that is built once and then updated with figure parts. plotting/serialization.py defines them.
// The annotation level lets text extend beyond the frame.
const RENDER_LEVEL_BY_GLYPH = {Image: "image", VArea: "underlay", Text: "annotation"};
const BASE_FONT_SIZE_PX = 13; // the font size that figures assume
// BokehJS's default is Helvetica alone, for which Firefox on Linux substitutes a serif font.
const FONT_FAMILY = "Helvetica, Arial, sans-serif";
const AXES_RIGHT_BORDER_PX = 12;
const AXES_TOP_BORDER_PX = 6;

function createModel(name, attributes = {}) {
  const Model = Bokeh.Models.get(name);
  return new Model(attributes);
}

// Bokeh parses $$…$$, \(…\) and \[…\] in a label as TeX. A zero-width space keeps a user's column name as text.
function escapeTex(text) {
  return text.replace(/\$(?=\$)|\\(?=[(\[])/g, "$&\u200b");
}

function decodePart([json, offset], data) {
  if (!json.includes('"dtype":')) return JSON.parse(json);
  const {ndarray} = Bokeh.require("core/util/ndarray");
  return JSON.parse(json, (_key, value) => {
    if (!value?.dtype) return value;
    const {dtype, shape, at: [start, end]} = value;
    return ndarray(data.slice(offset + start, offset + end), {dtype, shape});
  });
}

// `dimension` is 0 for x and 1 for y.
function createAxis(dimension, {textColor, lineColor}) {
  const ticker = createModel("FixedTicker");
  const axis = createModel("LinearAxis", {
    ticker,
    axis_line_color: lineColor,
    axis_label_text_color: textColor,
    axis_label_text_font: FONT_FAMILY,
    axis_label_text_font_style: "normal",
    major_tick_line_color: lineColor,
    major_tick_in: 0,
    major_label_text_color: textColor,
    major_label_text_font: FONT_FAMILY,
    major_label_policy: dimension === 0 ? createModel("NoOverlap", {min_distance: 4}) : createModel("AllLabels"),
  });
  const grid = createModel("Grid", {dimension, ticker, grid_line_color: lineColor, level: "image"});
  return {ticker, range: createModel("Range1d"), axis, grid};
}

function updateAxis({ticker, range, axis, grid}, {span, label, ticks, grid: hasGrid}, {textScale, hasAxes}) {
  const tickLabels = ticks ?? [];
  const fontSize = `${textScale * BASE_FONT_SIZE_PX}px`;
  range.setv({start: span[0], end: span[1]});
  ticker.ticks = tickLabels.map(([position]) => position);
  axis.setv({
    visible: hasAxes && ticks !== null,
    axis_label: escapeTex(label),
    axis_label_text_font_size: fontSize,
    major_label_overrides: new Map(tickLabels.map(([position, text]) => [position, escapeTex(text)])),
    major_label_text_font_size: fontSize,
  });
  grid.visible = hasGrid;
}

// Scales the glyph properties that are in pixels. Each is a number or an array of numbers.
function scaleProperties(properties, {textScale, markerScale}) {
  if (textScale === 1 && markerScale === 1) return properties;
  const scaled = {...properties};
  const factors = {size: markerScale, line_width: markerScale, x_offset: textScale, y_offset: textScale};
  for (const [name, factor] of Object.entries(factors)) {
    if (!(name in properties)) continue;
    const value = properties[name];
    scaled[name] = value.map ? Float64Array.from(value, (item) => item * factor) : value * factor;
  }
  if (properties.text_font_size) scaled.text_font_size = `${textScale * parseFloat(properties.text_font_size)}px`;
  return scaled;
}

// Sets each property of `style` to a constant, and binds each property of `columns` to its column.
function updateGlyph(glyph, columns, {palette, ...style}, options) {
  if (palette) glyph.color_mapper.setv({palette, low: -0.5, high: palette.length - 0.5});
  const {VectorSpec} = Bokeh.require("core/properties");
  const properties = {};
  for (const [name, value] of Object.entries(style)) {
    properties[name] = glyph.properties[name] instanceof VectorSpec ? {value} : value;
  }
  for (const field of Object.keys(columns)) properties[field] = {field};
  glyph.setv(properties, options);
}

function createRenderer(name, glyphType, palette) {
  const glyph = createModel(glyphType, palette ? {color_mapper: createModel("LinearColorMapper", {palette})} : {});
  if (glyphType === "Text") glyph.text_font = {value: FONT_FAMILY};
  return createModel("GlyphRenderer", {
    name,
    glyph,
    data_source: createModel("ColumnDataSource"),
    level: RENDER_LEVEL_BY_GLYPH[glyphType] ?? "glyph",
    selection_glyph: null,
    nonselection_glyph: null,
    muted_glyph: null,
  });
}

export class Chart {
  view = null; // the BokehJS view, once the plot is embedded
  #element = Object.assign(document.createElement("div"), {inert: true}); // inert keeps it out of the tab order
  #parts = {};
  #changedParts = new Set();
  #layers = new Map();
  #plot = null;
  #xAxis = null;
  #yAxis = null;
  #appearance = {textScale: 1, markerScale: 1, hasAxes: true};
  #resizeObserver = new ResizeObserver(() => this.#updateAppearance());

  // Stores changed parts. They are drawn at the next `renderIn`.
  updateParts(encodedParts, data) {
    for (const [name, encodedPart] of Object.entries(encodedParts)) {
      this.#parts[name] = decodePart(encodedPart, data);
      this.#changedParts.add(name);
    }
  }

  renderIn(container) {
    if (this.#element.parentNode !== container) container.replaceChildren(this.#element);
    container.chart = this;
    const isFirstRender = !this.#plot;
    if (isFirstRender) this.#createPlot();
    if (this.#changedParts.size) this.#updatePlot();
    if (isFirstRender) this.#embedPlot();
  }

  destroy() {
    this.#resizeObserver.disconnect();
    this.view?.remove();
    const index = Bokeh.documents.indexOf(this.#plot?.document);
    if (index >= 0) Bokeh.documents.splice(index, 1);
  }

  // Returns the plot's frame in viewport coordinates, or null before its first layout.
  getFrameBox() {
    const frame = this.view?.frame.bbox;
    if (!frame?.width) return null;
    const {left, top} = this.#element.getBoundingClientRect();
    return new DOMRect(left + frame.left, top + frame.top, frame.width, frame.height);
  }

  // Returns the tooltip text that Python supplied for this position, given as fractions of the frame.
  getReadout({x, y}) {
    const {readout: texts, outline} = this.#parts;
    const imageLayer = outline.layers.find(([, glyphType]) => glyphType === "Image");
    if (!imageLayer) return texts[Math.floor(x * texts.length)];
    const [layerName] = imageLayer;
    const [image] = this.#parts[`columns ${layerName}`].image;
    const [height, width] = image.shape;
    const row = Math.floor(y * height);
    const column = Math.floor(x * width);
    return texts[image[row * width + column]];
  }

  // The style sheet sets the size of text and markers: larger in presentation mode, smaller on a phone.
  #updateAppearance() {
    if (!this.#element.isConnected) return;
    const style = getComputedStyle(this.#element);
    const appearance = {
      textScale: parseFloat(style.fontSize) / BASE_FONT_SIZE_PX,
      markerScale: Number(style.getPropertyValue("--marks")) || 1,
      hasAxes: style.getPropertyValue("--axes") !== "none",
    };
    if (JSON.stringify(appearance) === JSON.stringify(this.#appearance)) return;
    this.#appearance = appearance;
    this.#changedParts.add("outline");
    this.#updatePlot();
  }

  // Every plot gets axes, even hidden ones, because BokehJS cannot add an axis to an embedded plot.
  #createPlot() {
    const style = getComputedStyle(this.#element);
    const colors = {textColor: style.getPropertyValue("--muted"), lineColor: style.getPropertyValue("--rule")};
    this.#xAxis = createAxis(0, colors);
    this.#yAxis = createAxis(1, colors);
    this.#plot = createModel("Plot", {
      x_range: this.#xAxis.range,
      y_range: this.#yAxis.range,
      below: [this.#xAxis.axis],
      left: [this.#yAxis.axis],
      center: [this.#xAxis.grid, this.#yAxis.grid],
      sizing_mode: "stretch_both",
      toolbar_location: null,
      title: null,
      outline_line_color: null,
      min_border: 0,
    });
  }

  async #embedPlot() {
    this.#resizeObserver.observe(this.#element);
    const {Document} = Bokeh.require("document");
    const bokehDocument = new Document({roots: [this.#plot]});
    bokehDocument.config.notifications = null;
    const views = await Bokeh.embed.add_document_standalone(bokehDocument, this.#element);
    this.view = views.get(this.#plot);
  }

  #updatePlot() {
    const plot = this.#plot;
    // A layout change repaints synchronously, so it precedes the layers, whose data BokehJS applies asynchronously.
    if (this.#changedParts.has("outline")) this.#updateLayout();
    const visibleRenderers = this.#parts.outline.layers.map(([name, glyphType]) => this.#updateLayer(name, glyphType));
    // The paint order must be this figure's own, so that it does not depend on the figures shown before.
    const currentOrder = plot.renderers.filter((renderer) => visibleRenderers.includes(renderer));
    if (visibleRenderers.some((renderer, index) => renderer !== currentOrder[index])) {
      plot.renderers = [...new Set([...visibleRenderers, ...plot.renderers])];
    }
    for (const renderer of plot.renderers) renderer.visible = visibleRenderers.includes(renderer);
    this.#changedParts.clear();
  }

  #updateLayout() {
    const {x, y, label_room: labelWidth} = this.#parts.outline;
    const {textScale, hasAxes} = this.#appearance;
    const hasVisibleAxis = hasAxes && (x.ticks !== null || y.ticks !== null);
    const rightBorder = Math.max(labelWidth, hasVisibleAxis ? AXES_RIGHT_BORDER_PX : 0);
    const topBorder = hasVisibleAxis ? AXES_TOP_BORDER_PX : 0;
    this.#plot.setv({
      min_border_right: Math.round(textScale * rightBorder),
      min_border_top: Math.round(textScale * topBorder),
    });
    updateAxis(this.#xAxis, x, this.#appearance);
    updateAxis(this.#yAxis, y, this.#appearance);
  }

  // Returns the layer's renderer.
  #updateLayer(name, glyphType) {
    const columns = this.#parts[`columns ${name}`];
    const style = this.#parts[`style ${name}`];
    const appearance = this.#appearance;
    // A renderer is reused only for the same set of properties, since an omitted one would keep its old value.
    const key = `${glyphType} ${name} ${Object.keys(columns)} ${Object.keys(style)}`;
    const previous = this.#layers.get(key) ?? {renderer: createRenderer(name, glyphType, style.palette)};
    const {renderer} = previous;
    const hasNewData = previous.columns !== columns || previous.appearance !== appearance;
    const hasNewStyle = previous.style !== style || previous.appearance !== appearance;
    // Two consecutive updates race inside BokehJS, so the style changes silently when a data update follows.
    if (hasNewStyle) updateGlyph(renderer.glyph, columns, scaleProperties(style, appearance), {silent: hasNewData});
    if (hasNewData) renderer.data_source.setv({data: scaleProperties(columns, appearance)}, {check_eq: false});
    this.#layers.set(key, {renderer, columns, style, appearance});
    return renderer;
  }
}
