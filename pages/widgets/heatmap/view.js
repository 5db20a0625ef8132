// The component: keeps its place and its switches while Python sends new weights.

class View {
  constructor(parent) {
    this.heads = element("div", "row heads");
    this.tops = element("div", "row feet");
    this.tooltip = Object.assign(element("div", "tooltip"), { role: "tooltip", hidden: true });
    this.text = new TextView(this);
    this.root = element("div", "heatmap", element("div", "frame", this.heads, this.text.node, this.tops), this.tooltip);
    this.chosenLayers = new Map();
    parent.append(this.root);
    const { node } = this.text;
    node.onmousemove = (event) => this.hover(event.target, event.clientX, event.clientY);
    node.onmouseleave = () => this.hover(node);
    node.onclick = (event) => this.click(event.target);
    node.onscroll = () => this.markWindow();
  }

  update(data, send) {
    this.send = send;
    const isNew = this.doc?.id !== data.document;
    // Only a change on Python's side counts, or a redraw for some other reason would take back a fresh click.
    if (isNew || this.lastRemoved !== String(data.removed)) this.removed = new Set(data.removed);
    this.lastRemoved = String(data.removed);
    const panels = JSON.stringify(data.panels);
    if (!isNew && panels === this.lastPanels) return this.text.strike();
    this.lastPanels = panels;
    this.panels = data.panels.map((each) => unpackPanel(each, data.palette));
    for (const panel of this.panels) {
      panel.layer = panel.layers.find(({ name }) => name === this.chosenLayers.get(panel.id)) ?? panel.layer;
    }
    this.root.style.setProperty("--panels", this.panels.length);
    if (isNew) {
      this.doc = new Doc(data);
      this.hover(this.text.node);
      this.text.reset();
    } else {
      this.text.redraw();
    }
    this.drawPanels();
  }

  drawPanels() {
    this.heads.replaceChildren(...this.panels.map((panel) => panelHead(panel, this)));
    this.tops.replaceChildren(...this.panels.map((panel) => panelTops(panel, this)));
    this.markWindow();
    // A resting pointer sends no event, and its numbers would be those of the old panels.
    const under = this.pointer && this.root.getRootNode().elementFromPoint(...this.pointer);
    if (under) this.hover(under, ...this.pointer);
  }

  showLayer(panel, layer) {
    this.chosenLayers.set(panel.id, layer.name);
    panel.layer = layer;
    this.text.redraw();
    this.drawPanels();
    this.heads.children[this.panels.indexOf(panel)].querySelector('[aria-pressed="true"]').focus();
  }

  markWindow() {
    const [first, stop] = this.text.inView().map((sentence) => (100 * sentence) / this.doc.sentences);
    for (const mark of this.heads.querySelectorAll(".window")) {
      Object.assign(mark.style, { left: `${first}%`, width: `${stop - first}%` });
    }
  }

  /** The sentence and word under a node; a sentence's bar has no word. */
  locate(node) {
    const target = node.closest(".word, .bar");
    if (!target) return null;
    const row = target.closest(".row");
    return { row, sentence: Number(row.dataset.sentence), word: target.dataset.word && Number(target.dataset.word) };
  }

  hover(node, x, y) {
    const found = this.locate(node);
    this.text.node.querySelectorAll(".hovered").forEach((twin) => twin.classList.remove("hovered"));
    this.tooltip.hidden = !found;
    this.pointer = found && [x, y];
    if (!found) return;
    found.row.querySelectorAll(`[data-word="${found.word}"]`).forEach((twin) => twin.classList.add("hovered"));
    this.tooltip.replaceChildren(...numbers(this, found.sentence, found.word));
    const { offsetWidth: width, offsetHeight: height } = this.tooltip;
    this.tooltip.style.left = `${Math.max(Math.min(x + 14, innerWidth - width - 14), 0)}px`;
    this.tooltip.style.top = `${y + height + 30 > innerHeight ? y - height - 18 : y + 20}px`;
  }

  click(node) {
    const found = this.locate(node);
    if (!found || (found.word !== undefined && String(getSelection()))) return; // selecting text removes nothing
    const words = found.word === undefined ? this.doc.wordsOf(found.sentence) : [found.word];
    const restore = words.every((word) => this.removed.has(word));
    for (const word of words) restore ? this.removed.delete(word) : this.removed.add(word);
    this.text.strike(found.row);
    // The whole set, so that nothing is lost when Streamlit merges quick clicks into one rerun.
    this.send("strike", { document: this.doc.id, words: [...this.removed] });
  }
}

const views = new WeakMap();

export default function ({ parentElement, data, setTriggerValue }) {
  if (!views.has(parentElement)) views.set(parentElement, new View(parentElement));
  const view = views.get(parentElement);
  view.update(data, setTriggerValue);
  return () => view.text.observer.disconnect();
}
