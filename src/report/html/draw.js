// Building blocks that know nothing of TLA+. A string child always becomes a text node.

function build(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name, value);
    else element.setAttribute(name, value);
  }
  for (const child of children.flat(3)) if (child || child === 0) element.append(child);
  return element;
}
const html = (tag, attributes, ...children) => build(document.createElement(tag), attributes, children);
const svg = (tag, attributes, ...children) =>
  build(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

const number = (value) => value.toLocaleString("en-US");
const largest = (values) => values.reduce((most, value) => Math.max(most, value), 1);
const colour = (index) => `oklch(0.6 0.14 ${(255 + index * 137.5) % 360})`;
const arrowhead = (id, fill) =>
  svg("marker", { id, viewBox: "0 0 10 10", refX: 9, refY: 5, markerWidth: 9, markerHeight: 9, markerUnits: "userSpaceOnUse", orient: "auto" },
    svg("path", { d: "M0 0L10 5L0 10z", style: `fill: ${fill}` }));

// `text`, with the stretch in which it differs from `other` marked.
function marked(text, other) {
  const [own, others] = [text, other].map((whole) => whole.match(/"(?:\\.|[^"])*"|\w+|<<|>>|./gsu) ?? []);
  const limit = Math.min(own.length, others.length);
  let [start, end] = [0, 0];
  while (start < limit && own[start] === others[start]) start++;
  while (start + end < limit && own.at(-1 - end) === others.at(-1 - end)) end++;
  const part = (from, to) => own.slice(from, to).join("");
  return [part(0, start), html("mark", {}, part(start, own.length - end)), part(own.length - end)];
}

// A column for each of `values`, numbered from 1, in front of a faint one for each of `totals`.
function columns(values, describe, totals = values) {
  const [left, top, width, height] = [64, 10, 460, 150];
  const group = Math.ceil(values.length / width);
  const [most, step] = [largest(totals), Math.min((width * group) / values.length, 48)];
  const shapes = [];
  for (let index = 0; index < values.length; index += group) {
    for (const [series, kind] of totals === values ? [[values, ""]] : [[totals, "rest"], [values, ""]]) {
      const size = (height * Math.max(...series.slice(index, index + group))) / most;
      const place = { x: left + (index / group) * step, y: top + height - size, width: step > 4 ? step - 2 : step, height: size };
      shapes.push(svg("rect", { class: `column ${kind}`, ...place }, svg("title", {}, describe(index))));
    }
  }
  const label = (x, y, anchor, value) => svg("text", { class: "faint", x, y, "text-anchor": anchor }, number(value));
  return svg("svg", { viewBox: `0 0 ${left + width + 24} ${top + height + 22}`, role: "img", style: "max-width: 560px" },
    svg("path", { class: "axis", d: `M${left} ${top}h${width}M${left} ${top + height}h${width}` }),
    shapes,
    label(left - 6, top + 4, "end", most),
    label(left - 6, top + height + 4, "end", 0),
    label(left + step / 2, top + height + 16, "middle", 1),
    values.length > 1 && label(left + (Math.ceil(values.length / group) - 0.5) * step, top + height + 16, "middle", values.length));
}

// Rows by distance from the `roots`, each ordered by where its nodes' neighbours stand.
function layers(count, roots, links) {
  const [after, near] = [0, 1].map(() => Array.from({ length: count }, () => []));
  for (const [from, to] of links) after[from].push(to), near[from].push(to), near[to].push(from);
  const [rows, rowOf, across] = [[], [], []];
  for (const starts of [roots, ...after.map((_, node) => [node])]) {
    const queue = starts.filter((node) => rowOf[node] === undefined);
    for (const node of queue) rowOf[node] = 0;
    for (const node of queue) {
      (rows[rowOf[node]] ??= []).push(node);
      for (const next of after[node]) if (rowOf[next] === undefined) (rowOf[next] = rowOf[node] + 1), queue.push(next);
    }
  }
  const spread = (row) => row.forEach((node, index) => (across[node] = index - (row.length - 1) / 2));
  rows.forEach(spread);
  for (let sweep = 0; sweep < 6; sweep++) {
    for (const row of rows) {
      const pull = (node) => {
        const others = near[node].filter((other) => rowOf[other] !== rowOf[node]);
        return others.length ? others.reduce((sum, other) => sum + across[other], 0) / others.length : across[node];
      };
      const pulls = new Map(row.map((node) => [node, pull(node)]));
      spread(row.sort((a, b) => pulls.get(a) - pulls.get(b)));
    }
  }
  return { rowOf, across, depth: rows.length, breadth: largest(rows.map((row) => row.length)) };
}

// A directed graph. A node has `label`, `title` and `kind`; an edge has `from`, `to`, `title`, `tint` and `strong`.
// `links` decide the layout, and `choose` is told which node is picked, starting with `first`.
function diagram(nodes, edges, roots, links, choose, first = 0) {
  const { rowOf, across, depth, breadth } = layers(nodes.length, roots, links);
  const half = { x: Math.max(14, 6 + 3.8 * largest(nodes.map((node) => node.label.length))), y: 13 };
  const pitch = { x: Math.max(2 * half.x + 12, Math.min(2 * half.x + 70, 660 / breadth)), y: Math.max(66, Math.min(4 * breadth, 3000 / depth)) };
  const size = { x: breadth * pitch.x + 80, y: depth * pitch.y + 20 };
  const centre = (node) => ({ x: size.x / 2 + across[node] * pitch.x, y: 10 + (rowOf[node] + 0.5) * pitch.y });
  const border = (at, towards) => {
    const [x, y] = [towards.x - at.x, towards.y - at.y];
    const scale = 1 / Math.max(Math.abs(x) / (half.x + 1), Math.abs(y) / (half.y + 1));
    return `${at.x + x * scale} ${at.y + y * scale}`;
  };
  const joined = new Set(edges.map(({ from, to }) => `${from} ${to}`));
  const curve = ({ from, to }) => {
    const [a, b] = [centre(from), centre(to)];
    if (from === to) return `M${a.x + half.x} ${a.y - 5}c20 -16 20 26 0 10`;
    // An edge between neighbouring rows runs straight unless it has a way back. Others bend, each to its own right.
    const length = Math.hypot(b.x - a.x, b.y - a.y);
    const bend = Math.abs(rowOf[to] - rowOf[from]) === 1 && !joined.has(`${to} ${from}`) ? 0 : Math.min(10 + length / 4, 90) / length;
    const middle = { x: (a.x + b.x) / 2 - (b.y - a.y) * bend, y: (a.y + b.y) / 2 + (b.x - a.x) * bend };
    return `M${border(a, middle)}Q${middle.x} ${middle.y} ${border(b, middle)}`;
  };
  const pick = (index) => {
    shapes.forEach((shape, other) => shape.classList.toggle("chosen", other === index));
    choose(index);
  };
  const shapes = nodes.map((node, index) => {
    const { x, y } = centre(index);
    return svg("g", { class: `node ${node.kind}`, tabindex: 0, click: () => pick(index), focus: () => pick(index) },
      svg("title", {}, node.title),
      svg("rect", { x: x - half.x, y: y - half.y, width: 2 * half.x, height: 2 * half.y, rx: half.y }),
      svg("text", { x, y }, node.label));
  });
  const line = (edge) =>
    svg("path", { class: edge.strong ? "edge strong" : "edge", d: curve(edge), style: `stroke: ${colour(edge.tint)}`, "marker-end": `url(#tint${edge.tint})` },
      svg("title", {}, edge.title));
  const heads = [...new Set(edges.map((edge) => edge.tint))].map((tint) => arrowhead(`tint${tint}`, colour(tint)));
  pick(first);
  const picture = svg("svg", { width: size.x, height: size.y, viewBox: `0 0 ${size.x} ${size.y}` }, svg("defs", {}, heads), edges.map(line), shapes);
  const frame = html("div", { class: "scroll frame fitted" }, picture);
  const zoom = () => {
    frame.classList.toggle("fitted");
    frame.querySelector(".chosen").scrollIntoView({ block: "nearest", inline: "center" });
  };
  return html("div", {}, size.x > 760 && html("label", {}, html("input", { type: "checkbox", change: zoom }), " Actual size"), frame);
}
