// What stands above and below each panel's text, and the tooltip.

function panelHead(panel, view) {
  const head = element("section", "head", element("div", "title", element("h3", "", panel.title)));
  head.dataset.panel = panel.id;
  const { layer } = panel;
  if (!layer) {
    head.append(element("p", "", panel.model), element("p", "quiet", "Working…"));
    return head;
  }
  if (panel.layers.length > 1) head.firstChild.append(layerSwitch(panel, view));
  const notes = element("p", "quiet", layer.signed ? `${panel.question} ` : "", layer.meaning, panel.diagnostics ? `. ${panel.diagnostics}` : "");
  if (panel.unread) notes.append(". ", element("span", "unread", `${counted(panel.unread, "word")} never read`));
  if (panel.unknown) notes.append(". ", element("span", "unknown", counted(panel.unknown, "unknown word")));
  const doubts = panel.notices.map((notice) => element("p", "doubt", notice));
  head.append(element("p", "", panel.prediction), notes, ...doubts, legend(layer), overview(layer, view));
  return head;
}

function layerSwitch(panel, view) {
  const buttons = panel.layers.map((layer) => {
    const choice = button("", () => view.showLayer(panel, layer), layer.name);
    choice.ariaPressed = String(layer === panel.layer);
    return choice;
  });
  return Object.assign(element("div", "switch", ...buttons), { role: "group", ariaLabel: `${panel.title} shows` });
}

function legend(layer) {
  const top = layer.fullAt;
  const scale = element("span", "scale");
  const stops = layer.signed ? [-top, -top / 1e3, 0, top] : [0, top];
  const at = layer.signed ? [0, 50, 50, 100] : [0, 100];
  scale.style.background = `linear-gradient(90deg, ${stops.map((stop, i) => `${layer.colour(stop)} ${at[i]}%`)})`;
  const [low, high] = layer.signed
    ? [`against ${layer.format(-top, 2)}`, `${layer.format(top, 2)} for`]
    : ["0", layer.format(top, 2)];
  return element("div", "legend", element("span", "", low), scale, element("span", "", high));
}

/** Sentence weights from the document's start to its end. A column that covers several shows the heaviest. */
function overview(layer, view) {
  const count = layer.sentences.length;
  const columns = Math.min(count, 120);
  const strip = element("div", "overview");
  for (let column = 0; column < columns; column++) {
    const [first, stop] = [column, column + 1].map((edge) => Math.floor((edge * count) / columns));
    let heaviest = first;
    for (let sentence = first; sentence < stop; sentence++) {
      if (Math.abs(layer.sentences[sentence]) > Math.abs(layer.sentences[heaviest])) heaviest = sentence;
    }
    const weight = layer.sentences[heaviest];
    const fill = element("i");
    fill.style.height = `${(100 * Math.abs(weight)) / layer.widest}%`;
    fill.style.background = layer.colour(weight, 1);
    const slot = element("span", "", fill);
    slot.title = `Go to sentence ${heaviest + 1}: ${layer.format(weight)}`;
    slot.onclick = () => view.text.jump(heaviest);
    strip.append(slot);
  }
  strip.append(element("b", "window"));
  return strip;
}

function panelTops({ layer }, view) {
  if (!layer) return element("section", "tops");
  const { doc } = view;
  const chipOf = ([word, weight]) => {
    const label = [element("bdi", "", doc.word(word).slice(0, 40)), element("small", "", layer.format(weight, 2))];
    const chip = button("chip", () => view.text.jump(doc.sentenceOf(word)), ...label);
    chip.style.background = layer.colour(weight);
    return chip;
  };
  const words = layer.topWords.map((word) => chipOf([word, layer.words[word]]));
  const terms = [element("h4", "", "With all their uses added up"), element("div", "chips", ...layer.topTerms.map(chipOf))];
  const sentences = layer.topSentences.map((sentence) => {
    const weight = element("small", "", layer.format(layer.sentences[sentence], 2));
    return button("line", () => view.text.jump(sentence), weight, element("bdi", "", doc.sentence(sentence).slice(0, 200)));
  });
  return element(
    "section",
    "tops",
    element("h4", "", "Top words"),
    element("div", "chips", ...(words.length ? words : ["None has any weight."])),
    ...(layer.topTerms.length ? terms : []),
    element("h4", "", "Top sentences"),
    ...sentences,
  );
}

/** Every method's numbers for one word, or for a whole sentence if `word` is undefined. */
function numbers(view, sentence, word) {
  const whole = word === undefined;
  const row = (tag, ...cells) => element("tr", "", ...cells.map((cell) => element(tag, "", cell)));
  const table = element("table", "", whole ? row("th", "", "sentence") : row("th", "", "word", "within sentence", "sentence"));
  for (const panel of view.panels) {
    const name = view.panels.some((other) => other !== panel && other.title === panel.title)
      ? `${panel.title} (${panel.model})`
      : panel.title;
    if (!panel.layer) table.append(row("td", name, "working…"));
    for (const layer of panel.layers) {
      const label = panel.layers.length > 1 ? `${name}: ${layer.name}` : name;
      const ofSentence = layer.sentences[sentence];
      if (whole) {
        table.append(row("td", label, layer.format(ofSentence)));
        continue;
      }
      const status = panel.status[word];
      const weight = status === UNREAD ? "never read" : layer.format(layer.words[word]);
      const within = layer.sharesSentence && ofSentence ? layer.format(layer.words[word] / ofSentence) : "";
      table.append(row("td", label, status === UNKNOWN ? `${weight} (unknown)` : weight, within, layer.format(ofSentence)));
    }
  }
  return [element("strong", "", whole ? `Sentence ${sentence + 1}` : view.doc.word(word).slice(0, 60)), table];
}
